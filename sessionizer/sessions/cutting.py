"""Which events make up which session: one person on one host, from logon to logoff."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import millis, offsets_of, whole
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.columnar.texts import taken
from conro.sessionizer.events import LOGGED, in_millis
from conro.sessionizer.sources.readings import ANY_LOGON

CLOSE_REASONS = ("logoff", "idle", "too long", "too many events", "logon", "end of input")
BY_LOGOFF, BY_IDLE, BY_LENGTH, BY_SIZE, BY_LOGON, BY_END = range(len(CLOSE_REASONS))
LOGON, LOGOFF = int(Action.LOGON), int(Action.LOGOFF)
ECHO = -1
_NO_ID, _ANY_ID = 0, 1


@dataclass(frozen=True)
class SessionRules:
    idle_timeout: timedelta = timedelta(hours=16)
    longest: timedelta = timedelta(hours=24)
    implicit_timeout: timedelta = timedelta(hours=4)  # where no logon on a host promises a logoff
    most_events: int = 100_000


class Cut(NamedTuple):
    """Of the closed sessions, each user's are together, in the order in which they closed."""

    rows: np.ndarray  # their events, session by session
    hostless: pa.Array  # whether each of those names no host
    bounds: np.ndarray  # where each one's rows begin
    closed: np.ndarray
    reasons: np.ndarray
    left: np.ndarray  # the rows of open sessions, and those that the watermark has not reached
    open_firsts: np.ndarray  # each open session's first row
    open_until: np.ndarray  # when it will close if nothing more comes


def cut(events: pa.Table, watermark: int, rules: SessionRules, close_open: bool = False) -> Cut:
    """Duplicates and the echoes of logoffs are in neither `rows` nor `left`."""
    (users, _), (hosts, host_names) = numbered(events["user"]), numbered(events["pc"])
    times, actions = millis(events["time"]), whole(events["action"]).to_numpy()
    order = _in_order(events, users, times, actions)
    no_host = pc.index(host_names, "").as_py()
    hostless = hosts == no_host
    users, hosts, times, actions = (column.take(order) for column in (users, hosts, times, actions))

    spans = map(in_millis, (rules.idle_timeout, min(rules.implicit_timeout, rules.idle_timeout), rules.longest))
    logon_ids = _logon_ids(events, actions, order)
    assigned = _assign(users, hosts, times, actions, logon_ids, no_host, *spans, rules.most_events)
    member, first, last, closed, reason, size = assigned
    if close_open:
        cut_short = closed >= watermark
        closed[cut_short], reason[cut_short] = np.maximum(watermark - 1, times[last[cut_short]]), BY_END
    is_done = (closed < watermark) | close_open

    done = np.flatnonzero(is_done)
    done = done[np.lexsort((closed[done], users[first[done]]))]  # stable: ties keep the order of their starts
    place = np.full(len(closed) + 1, len(done), np.int32)
    place[done] = np.arange(len(done))
    # A logoff that closes nothing is the echo of another, but until the watermark passes its logon may still come.
    if (spent := (member == ECHO) & ((times < watermark) | close_open)).any():
        grouped = _grouped(order[~spent], place.take(member[~spent]))
    else:
        grouped = _grouped(order, place.take(member))
    bounds = offsets_of(size[done])
    rows, left = np.split(grouped, bounds[-1:])
    still_open = order[first[~is_done]], closed[~is_done]
    return Cut(rows, pa.array(hostless.take(rows)), bounds, closed[done], reason[done], left, *still_open)


def _in_order(table: pa.Table, users: np.ndarray, times: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The rows by user and time, each record once. Ties go by what the records say, never by how they arrived."""
    moments = times * 3 + (actions != LOGON) + (actions == LOGOFF)
    order = np.argsort(moments, kind="stable")  # it only merges what comes in runs, as logs do
    order = _grouped(order, users.take(order))
    tied = (np.diff(moments.take(order)) == 0) & (np.diff(users.take(order)) == 0)
    follows = np.concatenate([[False], tied])[: len(order)]
    places = np.flatnonzero(follows | np.roll(follows, -1))
    if not len(places):
        return order
    ties = plain(taken(table, order[places])).append_column("tie", pa.array(np.cumsum(~follows[places])))
    # Of two copies of an event, the one that was added first stays.
    keys = [(name, "ascending") for name in ("tie", "id", *LOGGED.names, "added", "inferred")]
    by_content = pc.sort_indices(ties, keys).to_numpy()
    order[places], ties = order[places][by_content], taken(ties.select(["tie", *LOGGED.names]), by_content)
    repeats = np.logical_and.reduce([pc.equal(column[1:], column[:-1]).to_numpy() for column in ties.columns])
    return np.delete(order, places[1:][repeats]) if repeats.any() else order


@njit(cache=True, nogil=True)
def _grouped(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows by group, and within one as they were: a counting sort."""
    places, out = np.zeros(groups.max() + 2 if len(groups) else 1, np.int64), np.empty_like(rows)
    for group in groups:
        places[group + 1] += 1
    places = np.cumsum(places)
    for i, group in enumerate(groups):
        out[places[group]] = rows[i]
        places[group] += 1
    return out


def _logon_ids(table: pa.Table, actions: np.ndarray, order: np.ndarray) -> np.ndarray:
    """[event, 2]: the logon ids that each logon opens, or the one that a logoff is confined to, as numbers."""
    ids, places = np.zeros((len(order), 2), np.int32), np.flatnonzero(actions <= LOGOFF)
    named, codes = table["logon_ids"].take(order[places]), {"": _NO_ID, ANY_LOGON: _ANY_ID}
    given = pc.binary_length(named).to_numpy() > 0
    for place, text in zip(places[given].tolist(), named.filter(given).to_pylist(), strict=True):
        own, _, linked = text.partition(";")
        ids[place] = codes.setdefault(own, len(codes)), codes.setdefault(linked, len(codes))
    return ids


@njit(cache=True, nogil=True)
def _assign(
    users: np.ndarray,
    hosts: np.ndarray,
    times: np.ndarray,
    actions: np.ndarray,
    logon_ids: np.ndarray,
    no_host: int,
    idle: int,
    implicit_idle: int,
    longest: int,
    most_events: int,
) -> tuple[np.ndarray, ...]:
    """Each event's session, or ECHO; and each session's first and last event, closing time, reason and size."""
    n = len(times)
    member, first, last = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    closed, reason, size = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    latest_on = np.full(hosts.max() + 1 if n else 0, -1)  # by host
    count = users_first_session = users_first_event = 0
    for i in range(n):
        now = times[i]
        if i and users[i] != users[i - 1]:
            users_first_session, users_first_event = count, i
        s = latest_on[hosts[i]]
        if hosts[i] == no_host and actions[i] != LOGOFF:  # leaving a cloud service is not leaving the desk
            for j in range(i - 1, users_first_event - 1, -1):
                if member[j] != ECHO and (now < closed[member[j]] or times[j] + idle <= now):
                    s = member[j]
                    break
        # A session takes what happens at the instant of its last event, so no two can start together.
        joins = s >= users_first_session and (now < closed[s] or now == times[last[s]])
        if actions[i] == LOGOFF and logon_ids[i, 0] != _NO_ID:
            wanted, opened = logon_ids[i, 0], logon_ids[first[s] if joins else i]
            fits = wanted == _ANY_ID or opened[0] == _NO_ID or wanted == opened[0] or wanted == opened[1]
            if not joins or reason[s] == BY_LOGOFF or (actions[first[s]] == LOGON and not fits):
                member[i] = ECHO
                continue
        if joins and now > times[last[s]]:
            if size[s] >= most_events:
                joins, closed[s], reason[s] = False, now, BY_SIZE
            elif actions[i] == LOGON and actions[first[s]] != LOGON and hosts[i] == hosts[first[s]]:
                joins, closed[s], reason[s] = False, now, BY_LOGON
        if not joins:
            s, count = count, count + 1
            first[s], size[s], latest_on[hosts[i]] = i, 0, s
        member[i], last[s] = s, i
        size[s] += 1
        patience = idle if actions[first[s]] == LOGON and hosts[first[s]] != no_host else implicit_idle
        if actions[i] == LOGOFF:
            closed[s], reason[s] = now, BY_LOGOFF
        elif now + patience < times[first[s]] + longest:
            closed[s], reason[s] = now + patience, BY_IDLE
        else:
            closed[s], reason[s] = times[first[s]] + longest, BY_LENGTH
    return member, first[:count], last[:count], closed[:count], reason[:count], size[:count]
