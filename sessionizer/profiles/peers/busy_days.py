"""How much a team's members do on their busiest days, for each kind of activity."""

from collections.abc import Mapping

import numpy as np
from numba import njit

from conro.sessionizer.profiles.peers.keyed_rows import MEMORY_DAYS, KeyedRows
from conro.sessionizer.profiles.peers.usage import IDLE_DAYS, vacancy

SAMPLE_SIZE = 48
#: A member's peak is that of the current period and of the one before.
PERIOD_DAYS = MEMORY_DAYS // 2
_TODAY, _THIS_PERIOD, _LAST_PERIOD = range(3)


class BusyDays(KeyedRows):
    """A row belongs to one team and one signal. It holds each member's totals of today, and their peaks."""

    def __init__(self, entries: Mapping[str, bytes]) -> None:
        fields = [("person", "<i8", SAMPLE_SIZE), ("day", "<i4", SAMPLE_SIZE), ("totals", "<f4", (SAMPLE_SIZE, 3, 2))]
        super().__init__("busy", fields, entries)

    def record(self, keys: np.ndarray, people: np.ndarray, days: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Add the events, which are in time order. Return the team's level before each: [event, (count, amount)].

        The level is the second highest peak among the user's teammates. One thief therefore cannot raise it, and a
        rush that the team shares raises it within the day.
        """
        places = self.places(keys, days)
        self.changed[places] = True
        return _record(self.rows["person"], self.rows["day"], self.rows["totals"], places, people, days, amounts)


@njit(cache=True, nogil=True)
def _record(
    members: np.ndarray,
    last_days: np.ndarray,
    totals: np.ndarray,
    places: np.ndarray,
    people: np.ndarray,
    days: np.ndarray,
    amounts: np.ndarray,
) -> np.ndarray:
    levels = np.zeros((len(places), 2), np.float32)
    highest = np.zeros(2, np.float32)
    for event, row in enumerate(places):
        today = days[event]
        own = -1
        highest[:] = 0
        for entry in range(members.shape[1]):
            if members[row, entry] == 0:
                break
            periods = today // PERIOD_DAYS - last_days[row, entry] // PERIOD_DAYS
            if members[row, entry] == people[event]:
                own = entry
            elif periods <= 1:
                for measure in range(2):
                    peak = totals[row, entry, _THIS_PERIOD, measure]
                    if periods <= 0:
                        peak = max(peak, totals[row, entry, _LAST_PERIOD, measure])
                    levels[event, measure] = max(levels[event, measure], min(peak, highest[measure]))
                    highest[measure] = max(highest[measure], peak)
        if own < 0:
            own = vacancy(members[row], last_days[row], today - IDLE_DAYS)
            if own < 0:
                continue
            members[row, own] = people[event]
            last_days[row, own] = today
            totals[row, own] = 0
        if today >= last_days[row, own]:  # The total of a day that has ended is gone, so a late event adds nothing.
            _add(totals[row, own], last_days[row, own], today, amounts[event])
            last_days[row, own] = today
    return levels


@njit(cache=True, nogil=True)
def _add(totals: np.ndarray, last_day: int, today: int, amount: float) -> None:
    periods = today // PERIOD_DAYS - last_day // PERIOD_DAYS
    for measure in range(2):
        if periods:
            totals[_LAST_PERIOD, measure] = totals[_THIS_PERIOD, measure] if periods == 1 else 0
            totals[_THIS_PERIOD, measure] = 0
        if today > last_day:
            totals[_TODAY, measure] = 0
        totals[_TODAY, measure] += amount if measure else 1
        totals[_THIS_PERIOD, measure] = max(totals[_THIS_PERIOD, measure], totals[_TODAY, measure])
