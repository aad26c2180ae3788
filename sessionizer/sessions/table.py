"""Events become a table of sessions, each with its id and its timeline."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import millis, offsets_of, owners, whole
from conro.sessionizer.columnar.compact import joined, plain, take_rows
from conro.sessionizer.events import EVENTS, TIME, columns_of, events_from
from conro.sessionizer.sessions.cutting import CLOSE_REASONS, SessionRules, cut

_EVENT_FIELDS = EVENTS.names[2:]
#: With no null allowed, Parquet writes it faster.
_EVENT = pa.struct([field.with_nullable(False) for field in [*EVENTS, pa.field("hostless", pa.bool_())][2:]])
SESSIONS = pa.schema(
    {
        "session_id": pa.string(),
        "user": pa.string(),
        "pc": pa.string(),
        "start": TIME,
        "end": TIME,  # of the last event
        "closed": TIME,  # when, in log time, the session was known to be over
        "close_reason": pa.string(),
        "implicit": pa.bool_(),  # it began with something other than a logon or an unlock
        "events": pa.int64(),
        "timeline": pa.list_(pa.field("element", _EVENT, nullable=False)),
    }
)


class Step(NamedTuple):
    state: pa.Table  # the events of open sessions, and those that the watermark has not reached
    sessions: pa.Table  # in the order that `Cut` describes
    duplicates: int
    open: pa.Table  # each open session's `user`, and when it will be `closed` if nothing more comes


def sessionize(
    state: pa.Table, events: pa.Table, watermark: int, rules: SessionRules, close_open: bool = False
) -> Step:
    """Close every session that ended before `watermark`, which promises that no earlier event is still to come.

    With `close_open`, the sessions that are left close at the watermark. `events` may be dictionary-encoded.
    """
    table = joined([state, events])
    found = cut(table, watermark, rules, close_open)

    def some(names: list[str], rows: np.ndarray) -> pa.Table:
        return plain(take_rows(table.select(names), rows))

    first = some(["user", "pc", "time"], found.rows[found.bounds[:-1]])
    fields = [*map(whole, some(_EVENT_FIELDS, found.rows).columns), found.hostless]
    columns = [
        session_ids(first["user"], first["pc"], millis(first["time"])),
        first["user"],
        first["pc"],
        first["time"],
        table["time"].take(found.rows[found.bounds[1:] - 1]),
        found.closed,
        pa.array(CLOSE_REASONS).take(found.reasons),
        found.implicit,
        np.diff(found.bounds),
        _timelines(fields, found.bounds),
    ]
    still_open = some(["user"], found.open_firsts).append_column("closed", [found.open_until])
    duplicates = len(table) - len(found.rows) - len(found.left)
    return Step(some(EVENTS.names, found.left), pa.table(columns, schema=SESSIONS), duplicates, still_open)


def session_ids(users: pa.Array, hosts: pa.Array, starts: np.ndarray) -> pa.Array:
    parts = pc.utf8_length(users), users, hosts, pa.array(starts)
    texts = pc.binary_join_element_wise(*(part.cast(pa.string()) for part in parts), ":").cast(pa.binary()).to_pylist()
    return pa.array([blake2b(text, digest_size=12).hexdigest() for text in texts], pa.string())


def timeline_of(sessions: pa.Table) -> tuple[pa.StructArray, np.ndarray]:
    """Return all the sessions' events end to end, and the offset at which each session's begin."""
    return whole(sessions["timeline"]).flatten(), offsets_of(whole(sessions["events"]).to_numpy())


def events_of(sessions: pa.Table) -> pa.Table:
    """Return the events that the sessions were made from. A field that their timeline lacks is blank."""
    timeline, bounds = timeline_of(sessions)
    columns = columns_of(pa.Table.from_struct_array(timeline))
    who = sessions.select(["user", "pc"]).take(owners(bounds))
    return events_from(columns | {"user": who["user"], "pc": pc.if_else(columns["hostless"], "", who["pc"])})


def with_events(sessions: pa.Table, events: pa.Table) -> pa.Table:
    """Replace the sessions' timelines. The events stand in the order that `events_of` gives."""
    fields = [*map(whole, plain(events.select(_EVENT_FIELDS)).columns), whole(pc.equal(events["pc"], ""))]
    bounds = offsets_of(whole(sessions["events"]).to_numpy())
    place = sessions.schema.get_field_index("timeline")
    return sessions.set_column(place, SESSIONS.field("timeline"), _timelines(fields, bounds))


def with_current_timeline(sessions: pa.Table) -> pa.Table:
    """Give stored sessions the event fields that were added after they were written."""
    if sessions["timeline"].type == SESSIONS.field("timeline").type:
        return sessions
    return with_events(sessions, events_of(sessions))


def _timelines(fields: list[pa.Array], bounds: np.ndarray) -> pa.ListArray:
    events = pa.StructArray.from_arrays(fields, fields=list(_EVENT))
    return pa.ListArray.from_arrays(bounds.astype(np.int32), events, SESSIONS.field("timeline").type)
