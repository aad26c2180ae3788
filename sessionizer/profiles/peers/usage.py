"""Who has used each thing lately, and on which days. A thing is a resource, a host, a country or a team's time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import njit

from conro.sessionizer.profiles.bits import count_ones
from conro.sessionizer.profiles.peers.keyed_rows import MEMORY_DAYS, KeyedRows

MINUTES_A_DAY = 24 * 60
#: "Lately" is today and the three days before, which spans a weekend.
LATELY_DAYS = 4
#: In a full sample, a person who has not used the thing for this long gives way to a new one.
IDLE_DAYS = 7
#: A thing's owner has used it on at least this many days, and on twice as many as anybody else.
OWNER_DAYS = 3
#: What a thing's whole sample adds up to on one day. It is worked out again only when the day or the sample changes.
_SUMS = np.dtype(
    [
        ("is_current", "?"),
        ("day", "<i4"),
        ("entries", "<i2"),
        ("people", "<i2"),
        ("people_lately", "<i2"),
        ("person_days", "<i2"),
        ("owner", "<i2"),  # the entry of the thing's usual user, or -1
    ],
    align=True,
)


class Others(NamedTuple):
    """What people other than each event's user had done with its thing in the last MEMORY_DAYS."""

    people: np.ndarray
    people_lately: np.ndarray
    days: np.ndarray  # person-days
    owner: np.ndarray  # the key of the thing's usual user, if that is one of them
    owner_minute: np.ndarray  # when that person last used it


_TYPES_OF_OTHERS = (np.int16, np.int16, np.int16, np.int64, np.int32)


class Usage(KeyedRows):
    """Each thing keeps a sample of its users: their keys, their last minutes, and a bit for each day before those."""

    def __init__(self, name: str, sample_size: int, entries: Mapping[str, bytes]) -> None:
        fields = [("person", "<i8", sample_size), ("days", "<i8", sample_size), ("minute", "<i4", sample_size)]
        super().__init__(name, fields, entries)

    def record(self, things: np.ndarray, people: np.ndarray, minutes: np.ndarray) -> Others:
        """Record the uses, which are in time order. A thing of 0 is none."""
        others = Others._make(np.zeros(len(things), kind) for kind in _TYPES_OF_OTHERS)
        used = np.flatnonzero(things != 0)
        if len(used) < len(things):
            things, people, minutes = things.take(used), people.take(used), minutes.take(used)
        places = self.places(things, minutes // MINUTES_A_DAY)
        rows = self.rows
        sums = np.zeros(len(rows), _SUMS)
        _record(rows["person"], rows["days"], rows["minute"], self.changed, sums, places, people, minutes, used, others)
        return others


@njit(cache=True, nogil=True)
def _record(
    users: np.ndarray,
    days: np.ndarray,
    last_minutes: np.ndarray,
    changed: np.ndarray,
    sums: np.ndarray,
    places: np.ndarray,
    people: np.ndarray,
    minutes: np.ndarray,
    outputs: np.ndarray,
    others: Others,
) -> None:
    """`outputs` gives each event's place in `others`."""
    for event, row in enumerate(places):
        output = outputs[event]
        today = minutes[event] // MINUTES_A_DAY
        total = sums[row]
        if not total.is_current or total.day != today:
            _add_up(users[row], days[row], last_minutes[row], today, total)
        own = -1
        for entry in range(total.entries):
            if users[row, entry] == people[event]:
                own = entry
        used, is_lately = _use(days[row, own], last_minutes[row, own], today) if own >= 0 else (0, False)
        others.people[output] = total.people - (used > 0)
        others.people_lately[output] = total.people_lately - is_lately
        others.days[output] = total.person_days - used
        if total.owner >= 0 and total.owner != own:
            others.owner[output] = users[row, total.owner]
            others.owner_minute[output] = last_minutes[row, total.owner]

        if own >= 0 and last_minutes[row, own] // MINUTES_A_DAY == today:  # Most uses are not the day's first.
            if minutes[event] > last_minutes[row, own]:
                last_minutes[row, own] = minutes[event]
                changed[row] = True
            continue
        if own < 0:
            own = vacancy(users[row], last_minutes[row], minutes[event] - IDLE_DAYS * MINUTES_A_DAY)
            if own < 0:
                continue
            users[row, own] = people[event]
            days[row, own] = 0
            last_minutes[row, own] = minutes[event]
        elapsed = today - last_minutes[row, own] // MINUTES_A_DAY
        marked = days[row, own]
        if elapsed >= MEMORY_DAYS:
            marked = 1
        elif elapsed >= 0:
            marked = marked << elapsed | 1
        elif elapsed > -MEMORY_DAYS:  # A late event marks its own day, and moves nothing back.
            marked |= 1 << -elapsed
        if marked != days[row, own] or minutes[event] > last_minutes[row, own]:
            days[row, own] = marked
            last_minutes[row, own] = max(minutes[event], last_minutes[row, own])
            changed[row] = True
            total.is_current = False


@njit(cache=True, nogil=True)
def _add_up(users: np.ndarray, days: np.ndarray, last_minutes: np.ndarray, today: int, total: np.record) -> None:
    """Fill in the _SUMS of one thing's sample."""
    entries = people = people_lately = person_days = most_days = second_most_days = heaviest = 0
    while entries < len(users) and users[entries] != 0:
        used, is_lately = _use(days[entries], last_minutes[entries], today)
        people += used > 0
        people_lately += is_lately
        person_days += used
        if used > most_days:
            second_most_days, most_days, heaviest = most_days, used, entries
        else:
            second_most_days = max(second_most_days, used)
        entries += 1
    total.is_current = True
    total.day = today
    total.entries = entries
    total.people = people
    total.people_lately = people_lately
    total.person_days = person_days
    total.owner = heaviest if most_days >= max(OWNER_DAYS, 2 * second_most_days) else -1


@njit(inline="always")
def _use(days: int, last_minute: int, today: int) -> tuple[int, bool]:
    """Return on how many of the remembered days one person used a thing, and whether they did lately."""
    idle = max(today - last_minute // MINUTES_A_DAY, 0)
    used = count_ones(days << idle) if idle < MEMORY_DAYS else 0
    return used, used > 0 and idle < LATELY_DAYS


@njit(cache=True, nogil=True)
def vacancy(users: np.ndarray, last_used: np.ndarray, idle_before: int) -> int:
    """Return the entry of a sample that a new person may take: an empty one or the longest idle. If none, return -1."""
    chosen = -1
    for entry in range(len(users)):
        if users[entry] == 0:
            return entry
        if last_used[entry] < idle_before and (
            chosen < 0 or (last_used[entry], users[entry]) < (last_used[chosen], users[chosen])
        ):
            chosen = entry
    return chosen
