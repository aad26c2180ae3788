"""A person's profile: what they did on each of their last 128 working days, and what a session finds in it.

A working day is a day on which the person began a session, so a holiday changes nothing. The last 15 are "recent".
Those before are the baseline: it lags, so that an insider does not teach it what they are doing.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

REMEMBERED_DAYS = 128
RECENT_DAYS = 15
MOST_KEYS = 4096
#: Someone who has been gone for longer, in calendar days, starts afresh: so their profile need not be kept.
FORGOTTEN_DAYS = 400
#: A host is someone's own once they have used it on this share of their baseline days.
OWN_HOST_SHARE = 0.1
#: An hour or a weekday is odd for someone who was at work then on no more than this share.
ODD_SHARE = 0.02
#: With a shorter baseline than this, nothing is called new or odd.
FEWEST_DAYS = 3
NO_HOST = 0
_WEEKS = 7 << 20  # makes a difference of dates positive, and leaves its weekday

# The columns of a day's row. The amounts of amounts.py follow, each the largest of the day's sessions.
DATE, HOURS, AWAY, AWAY_WITH_DRIVE, FIRST_AMOUNT = range(5)
KEY, NEWER_DAYS, OLDER_DAYS = range(3)
OBSERVED, REACHED, LOW, HIGH = range(4)


class Habits(NamedTuple):
    days: np.ndarray  # [day, column], today first
    keys: np.ndarray  # [site or host, (key, a bit for each of the last 64 days, and of the 64 before)], by key


class Recalled(NamedTuple):
    """What each of a run of sessions found in the profile."""

    new_day: np.ndarray  # [session]
    spans: np.ndarray  # [session, (recent days, baseline days)]
    amounts: np.ndarray  # [session, column - AWAY, (observed, baseline days that reached it, usual low, usual high)]
    hours: np.ndarray  # [session, hour]: baseline days at work within an hour of it
    weekdays: np.ndarray  # [session]: baseline days that fell on this day of the week
    sites: np.ndarray  # [site of a session, (recent days with it, baseline days with it)]

    @classmethod
    def blank(cls, sessions: int, amounts: int, sites: int) -> "Recalled":
        spans, counted, hours, weekdays = (np.zeros((sessions, *s), np.int32) for s in ([2], [amounts, 4], [24], []))
        return cls(np.zeros(sessions, bool), spans, counted, hours, weekdays, np.zeros((sites, 2), np.uint8))

    def part(self, sessions: slice, sites: slice) -> "Recalled":
        return Recalled._make([*(array[sessions] for array in self[:-1]), self.sites[sites]])


@njit(cache=True, nogil=True)
def recall(
    habits: Habits, rows: np.ndarray, hosts: np.ndarray, sites: np.ndarray, site_bounds: np.ndarray, out: Recalled
) -> Habits:
    """Compare one person's sessions with their past, each in turn, and add each to it.

    `rows` holds a day's row for each session, with AWAY unset and AWAY_WITH_DRIVE set wherever a drive was used.
    """
    # New days are written above the others, so that none has to move.
    room, keys, today = np.zeros((len(rows) + len(habits.days), rows.shape[1]), np.int32), habits.keys.copy(), len(rows)
    room[today:] = habits.days
    days, at_work = room[today:], np.empty(REMEMBERED_DAYS, np.int32)
    for s in range(len(rows)):
        row = rows[s].copy()
        if len(days) and row[DATE] - days[0, DATE] > FORGOTTEN_DAYS:
            days, keys = days[:0], keys[:0]
        out.new_day[s] = len(days) == 0 or row[DATE] > days[0, DATE]
        if out.new_day[s]:
            today -= 1
            days, keys = room[today : today + min(len(days) + 1, REMEMBERED_DAYS)], _age(keys)
        recent = min(RECENT_DAYS, (len(days) + 1) // 2)
        baseline = days[recent:]
        out.spans[s, 0], out.spans[s, 1] = recent, len(baseline)

        first, last = site_bounds[s], site_bounds[s + 1]
        keys, seen = _mark(keys, sites[first:last], hosts[s], recent)
        for k in range(last - first):
            its = out.sites[first - site_bounds[0] + k]
            its[0], its[1] = seen[k, 0], seen[k, 1]
        row[AWAY] = (
            hosts[s] != NO_HOST and len(baseline) >= FEWEST_DAYS and seen[-1, 1] < OWN_HOST_SHARE * len(baseline)
        )
        row[AWAY_WITH_DRIVE] &= row[AWAY]

        weekdays = 0
        for day in range(len(baseline)):
            weekdays += np.uint32(baseline[day, DATE] - row[DATE] + _WEEKS) % np.uint32(7) == 0
            at_work[day] = baseline[day, HOURS]  # side by side, so that each sum vectorises
        out.weekdays[s] = weekdays
        for hour in range(24):
            count = np.int32(0)
            for day in range(len(baseline)):
                count = np.int32(count + (np.uint32(at_work[day]) >> np.uint32(hour) & np.uint32(1)))
            out.hours[s, hour] = count
        for column in range(AWAY, len(row)):
            found = out.amounts[s, column - AWAY]
            found[OBSERVED], found[REACHED] = row[column], len(baseline)
            if row[column] and len(baseline):
                found[REACHED], found[LOW], found[HIGH] = _among(baseline[:, column], row[column])
            days[0, column] = max(days[0, column], row[column])
        hours = row[HOURS]
        days[0, HOURS] |= (hours | hours << 1 | hours >> 1 | hours << 23 | hours >> 23) & 0xFFFFFF
        days[0, DATE] = max(days[0, DATE], row[DATE])
    return Habits(days, keys)


@njit(cache=True, nogil=True)
def _among(past: np.ndarray, observed: int) -> tuple[int, int, int]:
    """How many reached it; and the lowest and the highest, but for a twentieth at each end."""
    rank, reached = len(past) // 20, 0
    ends = np.full((2, rank + 1), 2**31)  # the lowest so far, ascending; and the same of the negatives
    for value in past:
        reached += value >= observed
        for side in range(2):
            signed, at = (1 - 2 * side) * value, rank
            if signed < ends[side, at]:
                while at and signed < ends[side, at - 1]:
                    ends[side, at], at = ends[side, at - 1], at - 1
                ends[side, at] = signed
    return reached, ends[0, rank], -ends[1, rank]


@njit(cache=True, nogil=True)
def _age(keys: np.ndarray) -> np.ndarray:
    """Move every key's days on by one, and forget the keys that have none left."""
    kept = 0
    for k in range(len(keys)):
        newer, older = keys[k, NEWER_DAYS] << 1, keys[k, OLDER_DAYS] << 1 | (keys[k, NEWER_DAYS] < 0)
        if newer or older:
            keys[kept, KEY], keys[kept, NEWER_DAYS], keys[kept, OLDER_DAYS] = keys[k, KEY], newer, older
            kept += 1
    return keys[:kept]


@njit(cache=True, nogil=True)
def _mark(keys: np.ndarray, sites: np.ndarray, host: int, recent: int) -> tuple[np.ndarray, np.ndarray]:
    """Mark today on each site's key and on the host's, and count their recent and baseline days."""
    seen, fresh, added = np.zeros((len(sites) + 1, 2), np.uint8), np.empty(len(sites) + 1, np.int64), 0
    for i in range(len(seen)):
        wanted, k, span = sites[i] if i < len(sites) else host, 0, len(keys)
        while span > 1:  # a binary search with no branch to guess
            k, span = k + span // 2 * (keys[np.uint64(k + span // 2), KEY] <= wanted), span - span // 2
        if len(keys) and keys[k, KEY] == wanted:
            keys[k, NEWER_DAYS] |= 1
            seen[i, 0] = _ones(keys[k, NEWER_DAYS] & ((1 << recent) - 1))
            seen[i, 1] = _ones(keys[k, NEWER_DAYS]) + _ones(keys[k, OLDER_DAYS]) - seen[i, 0]
        else:
            seen[i, 0], fresh[added] = 1, wanted
            added += 1
    return _joined(keys, fresh[:added]) if added else keys, seen


@njit(cache=True, nogil=True)
def _joined(keys: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """With the fresh ones, seen today. Past the limit, those of the most days stay, and among equals the latest."""
    if len(keys) + len(fresh) > MOST_KEYS:
        worth = [2 * (_ones(k[NEWER_DAYS]) + _ones(k[OLDER_DAYS])) + (k[NEWER_DAYS] & 0x7FFF > 0) for k in keys]
        kept = np.sort(np.argsort(-np.array(worth + [3] * len(fresh)), kind="mergesort")[:MOST_KEYS])
        keys, fresh = keys[kept[kept < len(keys)]], fresh[kept[kept >= len(keys)] - len(keys)]
    joined, fresh, k = np.zeros((len(keys) + len(fresh), 3), np.int64), np.sort(fresh), 0
    for at in range(len(joined)):
        if at - k < len(fresh) and (k == len(keys) or fresh[at - k] < keys[k, KEY]):
            joined[at, KEY], joined[at, NEWER_DAYS] = fresh[at - k], 1
        else:
            for column in range(3):
                joined[at, column] = keys[k, column]
            k += 1
    return joined


@njit(cache=True, nogil=True)
def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count
