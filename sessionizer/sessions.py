"""Events become sessions: one person on one host, from logon to logoff."""

from dataclasses import dataclass
from datetime import timedelta
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from conro.sessionizer.columns import millis, offsets_of, owners, whole
from conro.sessionizer.events import EVENTS, TIME, Action, in_millis

CLOSE_REASONS = ("logoff", "idle", "too long", "too many events", "logon", "end of input")
BY_LOGOFF, BY_IDLE, BY_LENGTH, BY_SIZE, BY_LOGON, BY_END = range(len(CLOSE_REASONS))
LOGON, LOGOFF = int(Action.LOGON), int(Action.LOGOFF)

_EVENT_FIELDS = EVENTS.names[2:]
SESSIONS = pa.schema(
    {
        "session_id": pa.string(),
        "user": pa.string(),
        "pc": pa.string(),
        "start": TIME,
        "end": TIME,  # of the last event
        "closed": TIME,  # when, in log time, the session was known to be over
        "close_reason": pa.string(),
        "implicit": pa.bool_(),  # it began with something other than a logon
        "events": pa.int64(),
        "timeline": pa.list_(pa.struct([*map(EVENTS.field, _EVENT_FIELDS), ("hostless", pa.bool_())])),
    }
)


@dataclass(frozen=True)
class SessionRules:
    idle_timeout: timedelta = timedelta(hours=16)
    longest: timedelta = timedelta(hours=24)
    most_events: int = 100_000


class Step(NamedTuple):
    state: pa.Table  # the events of open sessions, and those that the watermark has not reached
    sessions: pa.Table  # each user's together, in the order in which they closed
    duplicates: int
    open_sessions: int


def sessionize(
    state: pa.Table, events: pa.Table, watermark: int, rules: SessionRules, close_open: bool = False
) -> Step:
    """Close every session that ended before `watermark`, which promises that no earlier event is still to come.

    With `close_open`, the sessions that are left close at the watermark.
    """
    table = pa.concat_tables([state, events]).combine_chunks()
    user, pc_names = pc.dictionary_encode(whole(table["user"])), pc.dictionary_encode(whole(table["pc"]))
    users, hosts = user.indices.to_numpy(), pc_names.indices.to_numpy()
    times, actions = millis(table["time"]), whole(table["action"]).to_numpy()
    order = _in_order(table, users, times, actions)

    idle, longest = in_millis(rules.idle_timeout), in_millis(rules.longest)
    no_host = pc.index(pc_names.dictionary, "").as_py()
    ordered = users[order], hosts[order], times[order], actions[order]
    member, first, last, closed, reason, size = _assign(*ordered, no_host, idle, longest, rules.most_events)
    if close_open:
        cut_short = closed >= watermark
        closed[cut_short], reason[cut_short] = np.maximum(watermark - 1, times[order[last[cut_short]]]), BY_END
    is_done = (closed < watermark) | close_open

    done = np.flatnonzero(is_done)
    done = done[np.lexsort((closed[done], users[order[first[done]]]))]  # stable: ties keep the order of their starts
    place = np.full(len(closed), len(done))
    place[done] = np.arange(len(done))
    grouped = order[np.argsort(place[member], kind="stable")]
    bounds = offsets_of(size[done])
    rows, first_rows = grouped[: bounds[-1]], order[first[done]]

    fields = [*map(whole, table.select(_EVENT_FIELDS).take(rows).columns), pa.array(hosts[rows] == no_host)]
    timeline = pa.StructArray.from_arrays(fields, fields=list(SESSIONS.field("timeline").type.value_type))
    who = table.select(["user", "pc"]).take(first_rows)
    columns = [
        session_ids(who["user"], who["pc"], times[first_rows]),
        who["user"],
        who["pc"],
        times[first_rows],
        times[order[last[done]]],
        closed[done],
        pa.array(CLOSE_REASONS).take(reason[done]),
        actions[first_rows] != LOGON,
        size[done],
        pa.ListArray.from_arrays(bounds.astype(np.int32), timeline),
    ]
    left = table.take(grouped[bounds[-1] :])
    return Step(left, pa.table(columns, schema=SESSIONS), len(table) - len(order), len(closed) - len(done))


def session_ids(users: pa.Array, hosts: pa.Array, starts: np.ndarray) -> pa.Array:
    keys = zip(users.to_pylist(), hosts.to_pylist(), starts.tolist(), strict=True)
    digests = (blake2b(f"{len(user)}:{user}:{host}:{start}".encode(), digest_size=12) for user, host, start in keys)
    return pa.array((digest.hexdigest() for digest in digests), pa.string())


def timeline_of(sessions: pa.Table) -> tuple[pa.StructArray, np.ndarray]:
    """All the sessions' events end to end, and the offset at which each session's begin."""
    return whole(sessions["timeline"]).flatten(), offsets_of(whole(sessions["events"]).to_numpy())


def events_of(sessions: pa.Table) -> pa.Table:
    """The events that the sessions were made from."""
    timeline, bounds = timeline_of(sessions)
    who = sessions.select(["user", "pc"]).take(owners(bounds))
    hosts = pc.if_else(timeline.field("hostless"), "", who["pc"])
    return pa.table([who["user"], hosts, *map(timeline.field, _EVENT_FIELDS)], schema=EVENTS)


def _in_order(table: pa.Table, users: np.ndarray, times: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """The rows by user and time, each record once. Ties go by what the records say, never by how they arrived."""
    moments = times * 3 + np.where(actions == LOGON, 0, np.where(actions == LOGOFF, 2, 1))
    order = np.lexsort((moments, users))
    tied = (np.diff(moments[order]) == 0) & (np.diff(users[order]) == 0)
    follows = np.concatenate([[False], tied])[: len(order)]
    places = np.flatnonzero(follows | np.roll(follows, -1))
    if not len(places):
        return order
    ties = table.take(order[places]).append_column("tie", pa.array(np.cumsum(~follows[places])))
    by_content = pc.sort_indices(ties, [(name, "ascending") for name in ("tie", "id", *EVENTS.names)]).to_numpy()
    order[places], ties = order[places][by_content], ties.take(by_content)
    repeats = np.logical_and.reduce([pc.equal(column[1:], column[:-1]).to_numpy() for column in ties.columns])
    return np.delete(order, places[1:][repeats])


@njit(cache=True, nogil=True)
def _assign(
    users: np.ndarray,
    hosts: np.ndarray,
    times: np.ndarray,
    actions: np.ndarray,
    no_host: int,
    idle: int,
    longest: int,
    most_events: int,
) -> tuple[np.ndarray, ...]:
    """Each event's session; and each session's first and last event, closing time, reason and size."""
    n = len(times)
    member, first, last = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    closed, reason, size = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    latest_on = np.full(n + 1, -1)  # by host
    count = users_first_session = users_first_event = 0
    for i in range(n):
        now = times[i]
        if i and users[i] != users[i - 1]:
            users_first_session, users_first_event = count, i
        s = latest_on[hosts[i]]
        if hosts[i] == no_host:
            for j in range(i - 1, users_first_event - 1, -1):
                if now < closed[member[j]] or times[j] + idle <= now:
                    s = member[j]
                    break
        # A session takes what happens at the instant of its last event, so no two can start together.
        joins = s >= users_first_session and (now < closed[s] or now == times[last[s]])
        if joins and now > times[last[s]]:
            if size[s] >= most_events:
                joins, closed[s], reason[s] = False, now, BY_SIZE
            elif actions[i] == LOGON and actions[first[s]] != LOGON:
                joins, closed[s], reason[s] = False, now, BY_LOGON
        if not joins:
            s, count = count, count + 1
            first[s], size[s], latest_on[hosts[i]] = i, 0, s
        member[i], last[s] = s, i
        size[s] += 1
        if actions[i] == LOGOFF:
            closed[s], reason[s] = now, BY_LOGOFF
        elif now + idle < times[first[s]] + longest:
            closed[s], reason[s] = now + idle, BY_IDLE
        else:
            closed[s], reason[s] = times[first[s]] + longest, BY_LENGTH
    return member, first[:count], last[:count], closed[:count], reason[:count], size[:count]
