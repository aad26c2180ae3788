"""On how many of their past working days a person used each thing, was at work at each hour, and on each weekday."""

from typing import NamedTuple

import numpy as np
from numba import njit

from conro.sessionizer.profiles.bits import count_ones
from conro.sessionizer.profiles.profile import (
    FORGOTTEN_DAYS,
    KEY,
    NEWER_DAYS,
    OLDER_DAYS,
    RECENT_DAYS,
    REMEMBERED_DAYS,
)

MOST_KEYS = 4096
ALL_HOURS = (1 << 24) - 1
RECENT, BASELINE, SINCE_FIRST = range(3)


class Timing(NamedTuple):
    """Where each session lies among its user's working days, which are numbered from the profile's first."""

    today: np.ndarray
    recent_days: np.ndarray  # with today
    baseline_days: np.ndarray  # those before the recent ones
    at_hour: np.ndarray  # [session, hour]: baseline days at work within an hour of it
    on_weekday: np.ndarray  # baseline days that fell on the session's day of the week
    marks: np.ndarray  # [session, 3]: the marks of today so far, and of the two working days before
    known_keys: np.ndarray  # how many subjects, hosts and countries the profile held before the session

    @classmethod
    def blank(cls, sessions: int) -> "Timing":
        return cls(*(np.zeros((sessions, *shape), np.int32) for shape in ((), (), (), (24,), (), (3,), ())))

    def part(self, sessions: slice) -> "Timing":
        return Timing._make(array[sessions] for array in self)


@njit(cache=True, nogil=True)
def recent_span(days: int) -> int:
    """Return how many of a person's working days are recent. A short history is shared evenly with the baseline."""
    return min(RECENT_DAYS, (days + 1) // 2)


@njit(cache=True, nogil=True)
def place_in_time(known: np.ndarray, sessions: np.ndarray, timing: Timing) -> np.ndarray:
    """Fill in the timing of one person's sessions, and return their days with the new ones.

    `known` and `sessions` are [row, (date, marks)]. A session that began before the latest day joins that day.
    """
    days = np.zeros((len(known) + len(sessions), 2), np.int32)
    days[: len(known)] = known
    today = len(known) - 1
    first = 0
    for session in range(len(sessions)):
        date = sessions[session, 0]
        if today < 0 or date > days[today, 0]:
            if today >= 0 and date - days[today, 0] > FORGOTTEN_DAYS:
                first = today + 1
            today += 1
            first = max(first, today + 1 - REMEMBERED_DAYS)
            days[today, 0] = date
        days[today, 1] |= sessions[session, 1]
        recent = recent_span(today + 1 - first)
        timing.today[session] = today
        timing.recent_days[session] = recent
        timing.baseline_days[session] = today + 1 - first - recent
        for back in range(min(3, today + 1 - first)):
            timing.marks[session, back] = days[today - back, 1]
        at_hour = timing.at_hour[session]
        for day in range(first, today + 1 - recent):
            timing.on_weekday[session] += (days[day, 0] - date) % 7 == 0
            hours = days[day, 1] & ALL_HOURS
            near = hours | hours << 1 | hours >> 1 | hours << 23 | hours >> 23
            for hour in range(24):
                at_hour[hour] += near >> hour & 1
    return days[: today + 1]


@njit(cache=True, nogil=True)
def recall(
    keys: np.ndarray, last_day: int, timing: Timing, mentions: np.ndarray, bounds: np.ndarray, found: np.ndarray
) -> np.ndarray:
    """Mark today on the keys that each of one person's sessions mentions, and return the person's keys.

    `found` gets a row for each mention: the recent days with it, the baseline days, and the days since the first.
    """
    keys = keys.copy()
    for session in range(len(timing.today)):
        recent = timing.recent_days[session]
        if timing.today[session] > last_day:
            last_day = timing.today[session]
            is_first_day = recent + timing.baseline_days[session] == 1
            keys = keys[:0] if is_first_day else _aged(keys)
        timing.known_keys[session] = len(keys)
        fresh = []
        for mention in range(bounds[session], bounds[session + 1]):
            place = np.searchsorted(keys[:, KEY], mentions[mention])
            if place < len(keys) and keys[place, KEY] == mentions[mention]:
                keys[place, NEWER_DAYS] |= 1
                newer = keys[place, NEWER_DAYS]
                older = keys[place, OLDER_DAYS]
                found[mention, RECENT] = count_ones(newer & ((1 << recent) - 1))
                found[mention, BASELINE] = count_ones(newer) + count_ones(older) - found[mention, RECENT]
                found[mention, SINCE_FIRST] = 64 + _highest_bit(older) if older else _highest_bit(newer)
            elif mentions[mention]:
                found[mention, RECENT] = 1
                fresh.append(mentions[mention])
        if fresh:
            keys = _joined(keys, np.unique(np.array(fresh)))
    return keys


@njit(cache=True, nogil=True)
def _highest_bit(bits: int) -> int:
    if bits < 0:
        return 63
    place = 0
    for width in (32, 16, 8, 4, 2, 1):
        if bits >> (place + width):
            place += width
    return place


@njit(cache=True, nogil=True)
def _aged(keys: np.ndarray) -> np.ndarray:
    """Move every key's days on by one, and forget the keys that have none left."""
    kept = 0
    for place in range(len(keys)):
        carry = keys[place, NEWER_DAYS] >> 63 & 1
        newer = keys[place, NEWER_DAYS] << 1
        older = keys[place, OLDER_DAYS] << 1 | carry
        if newer or older:
            keys[kept, KEY] = keys[place, KEY]
            keys[kept, NEWER_DAYS] = newer
            keys[kept, OLDER_DAYS] = older
            kept += 1
    return keys[:kept]


@njit(cache=True, nogil=True)
def _joined(keys: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Merge in the fresh keys, which ascend. Past the limit, those of most days stay, and then the recent ones."""
    joined = np.zeros((len(keys) + len(fresh), 3), np.int64)
    old = 0
    for place in range(len(joined)):
        new = place - old
        if new < len(fresh) and (old == len(keys) or fresh[new] < keys[old, KEY]):
            joined[place, KEY] = fresh[new]
            joined[place, NEWER_DAYS] = 1
        else:
            for column in range(3):
                joined[place, column] = keys[old, column]
            old += 1
    if len(joined) <= MOST_KEYS:
        return joined
    worth = np.empty(len(joined), np.int64)
    for place, key in enumerate(joined):
        is_recent = key[NEWER_DAYS] & ((1 << RECENT_DAYS) - 1) != 0
        worth[place] = 2 * (count_ones(key[NEWER_DAYS]) + count_ones(key[OLDER_DAYS])) + is_recent
    return joined[np.sort(np.argsort(-worth, kind="mergesort")[:MOST_KEYS])]
