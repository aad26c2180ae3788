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


class Others(NamedTuple):
    """What people other than each event's user had done with its thing in the last MEMORY_DAYS."""

    people: np.ndarray
    people_lately: np.ndarray
    days: np.ndarray  # person-days
    owner: np.ndarray  # the key of the thing's usual user, if that is one of them
    owner_minute: np.ndarray  # when that person last used it


class Usage(KeyedRows):
    """Each thing keeps a sample of its users: their keys, their last minutes, and a bit for each day before those."""

    def __init__(self, name: str, sample_size: int, entries: Mapping[str, bytes]) -> None:
        fields = [("person", "<i8", sample_size), ("days", "<i8", sample_size), ("minute", "<i4", sample_size)]
        super().__init__(name, fields, entries)

    def record(self, things: np.ndarray, people: np.ndarray, minutes: np.ndarray) -> Others:
        """Record the uses, which are in time order. A thing of 0 is none."""
        used = np.flatnonzero(things)
        places = np.full(len(things), -1)
        places[used] = self.places(things[used], minutes[used] // MINUTES_A_DAY)
        others = Others(*(np.zeros(len(things), np.int64) for _ in Others._fields))
        rows = self.rows
        _record(rows["person"], rows["days"], rows["minute"], self.changed, places, people, minutes, others)
        return others


@njit(cache=True, nogil=True)
def _record(
    users: np.ndarray,
    days: np.ndarray,
    last_minutes: np.ndarray,
    changed: np.ndarray,
    places: np.ndarray,
    people: np.ndarray,
    minutes: np.ndarray,
    others: Others,
) -> None:
    for event, row in enumerate(places):
        if row < 0:
            continue
        today = minutes[event] // MINUTES_A_DAY
        own = -1
        count = lately = person_days = most_days = second_most_days = heaviest = 0
        for entry in range(users.shape[1]):
            if users[row, entry] == 0:
                break
            idle = max(today - last_minutes[row, entry] // MINUTES_A_DAY, 0)
            used = count_ones(days[row, entry] << idle) if idle < MEMORY_DAYS else 0
            if users[row, entry] == people[event]:
                own = entry
            elif used:
                count += 1
                lately += idle < LATELY_DAYS
                person_days += used
            if used > most_days:
                second_most_days, most_days, heaviest = most_days, used, entry
            else:
                second_most_days = max(second_most_days, used)
        others.people[event] = count
        others.people_lately[event] = lately
        others.days[event] = person_days
        if heaviest != own and most_days >= max(OWNER_DAYS, 2 * second_most_days):
            others.owner[event] = users[row, heaviest]
            others.owner_minute[event] = last_minutes[row, heaviest]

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
