"""Decides which events make up which session: one person on one host, from logon to logoff."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from conro.sessionizer.columnar.columns import millis, offsets_of, whole
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY, LOGGED, in_millis
from conro.sessionizer.sessions.assignment import BY_END, CLOSE_REASONS, ECHO, assign
from conro.sessionizer.sessions.logon_ids import numbered_ids, rank_in_instant

__all__ = ["CLOSE_REASONS", "Cut", "SessionRules", "cut"]


@dataclass(frozen=True)
class SessionRules:
    idle_timeout: timedelta = timedelta(hours=16)
    longest: timedelta = timedelta(hours=24)
    implicit_timeout: timedelta = timedelta(hours=4)  # It applies after a lock, and where no logon promises a logoff.
    most_events: int = 100_000


class Cut(NamedTuple):
    """The closed sessions are in the order of the days on which they began, which is how they are stored.

    Within a day each user's are together, in the order in which they closed.
    """

    rows: np.ndarray  # their events, session by session
    hostless: pa.Array  # whether each of those names no host
    bounds: np.ndarray  # where each one's rows begin
    closed: np.ndarray
    reasons: np.ndarray
    implicit: np.ndarray  # whether each began without a logon or an unlock
    left: np.ndarray  # the rows of open sessions, and those that the watermark has not reached
    open_firsts: np.ndarray  # each open session's first row
    open_until: np.ndarray  # when it will close if nothing more comes


def cut(events: pa.Table, watermark: int, rules: SessionRules, close_open: bool = False) -> Cut:
    """Duplicates and the echoes of logoffs are in neither `rows` nor `left`."""
    users, _ = numbered(events["user"])
    hosts, host_names = numbered(events["pc"])
    times = millis(events["time"])
    actions = whole(events["action"]).to_numpy()
    order = _in_order(events, users, times, actions)
    no_host = pc.index(host_names, "").as_py()
    hostless = hosts == no_host
    users, hosts, times, actions = (column.take(order) for column in (users, hosts, times, actions))

    spans = map(in_millis, (rules.idle_timeout, min(rules.implicit_timeout, rules.idle_timeout), rules.longest))
    logon_ids = numbered_ids(events, actions, order)
    assigned = assign(users, hosts, times, actions, logon_ids, no_host, *spans, rules.most_events)
    member, first, last, opener, closed, reason, size = assigned
    if close_open:
        cut_short = closed >= watermark
        closed[cut_short] = np.maximum(watermark - 1, times[last[cut_short]])
        reason[cut_short] = BY_END
    is_done = (closed < watermark) | close_open

    done = np.flatnonzero(is_done)
    firsts = first[done]
    done = done[np.lexsort((closed[done], users[firsts], times[firsts] // DAY))]  # Ties stay in order of their starts.
    place = np.full(len(closed) + 1, len(done), np.int32)
    place[done] = np.arange(len(done))
    # A logoff that closes nothing is the echo of another, but until the watermark passes its logon may still come.
    if (spent := (member == ECHO) & ((times < watermark) | close_open)).any():
        grouped = _grouped(order[~spent], place.take(member[~spent]))
    else:
        grouped = _grouped(order, place.take(member))
    bounds = offsets_of(size[done])
    rows, left = np.split(grouped, bounds[-1:])
    finished = rows, pa.array(hostless.take(rows)), bounds, closed[done], reason[done], opener[done] < 0
    return Cut(*finished, left, order[first[~is_done]], closed[~is_done])


def _in_order(table: pa.Table, users: np.ndarray, times: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Order the rows by user and time, each record once. Ties go by what the records say, never by how they arrived."""
    moments = times * 4 + rank_in_instant(actions)
    order = np.argsort(moments, kind="stable")  # Logs come in sorted runs, which this sort only has to merge.
    order = _grouped(order, users.take(order))
    tied = (np.diff(moments.take(order)) == 0) & (np.diff(users.take(order)) == 0)
    follows = np.concatenate([[False], tied])[: len(order)]
    places = np.flatnonzero(follows | np.roll(follows, -1))
    if not len(places):
        return order
    ties = plain(table.take(order[places])).append_column("tie", pa.array(np.cumsum(~follows[places])))
    # Of two copies of an event, the one that was added first stays.
    keys = [(name, "ascending") for name in ("tie", "id", *LOGGED.names, "added", "inferred")]
    by_content = pc.sort_indices(ties, keys).to_numpy()
    order[places] = order[places][by_content]
    ties = ties.select(["tie", *LOGGED.names]).take(by_content)
    repeats = np.logical_and.reduce([pc.equal(column[1:], column[:-1]).to_numpy() for column in ties.columns])
    return np.delete(order, places[1:][repeats]) if repeats.any() else order


@njit(cache=True, nogil=True)
def _grouped(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Order the rows by their groups, with a counting sort. Within a group they keep their order."""
    places = np.zeros(groups.max() + 2 if len(groups) else 1, np.int64)
    for group in groups:
        places[group + 1] += 1
    places = np.cumsum(places)
    ordered = np.empty_like(rows)
    for i, group in enumerate(groups):
        ordered[places[group]] = rows[i]
        places[group] += 1
    return ordered
