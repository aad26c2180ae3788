"""Reads stored sessions back, as events or in the order in which they closed."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY, END_OF_TIME, no_events
from conro.sessionizer.sessions.table import SESSIONS, events_of, with_current_timeline
from conro.store.files.days import start_of
from conro.store.sessions.parquet import GATHERED, SCORED, session_files
from conro.store.sessions.session_file import read_of_users
from conro.store.workdir import Workdir

#: A chunk holds about this many events, or else one day's.
CHUNK_EVENTS = 250_000


def in_closing_order(
    workdir: Workdir,
    since: int = 0,
    until: int = END_OF_TIME,
    users: Collection[str] | None = None,
    kinds: Sequence[str] = (SCORED, GATHERED),
    columns: list[str] | None = SESSIONS.names,
) -> Iterator[pa.Table]:
    """Read the sessions, scored or not, that began on the days from `since` to `until`.

    All the sessions of a chunk closed before any of the next chunk's.
    """
    files = [path for kind in kinds for path in session_files(workdir, kind, since, until)]
    pending: list[pa.Table] = []
    events = 0
    for day, paths in groupby(sorted(files, key=lambda path: path.parent.name), lambda path: start_of(path.parent)):
        for path in paths:
            try:
                sessions = read_of_users(path, users, columns)
            except FileNotFoundError:  # Another shard's rescoring has removed it since it was listed.
                continue
            pending.append(with_current_timeline(sessions))
            events += int(sessions["events"].to_numpy().sum())
        if events >= CHUNK_EVENTS:
            table = pa.concat_tables(pending)
            is_due = millis(table["closed"]) < day + DAY
            yield in_session_order(table.filter(is_due))
            pending, events = [table.filter(~is_due)], 0
    if pending:
        yield in_session_order(pa.concat_tables(pending))


def in_session_order(sessions: pa.Table) -> pa.Table:
    """Put each user's sessions together, in the order in which they closed."""
    return sessions.sort_by([(name, "ascending") for name in ("user", "closed", "start")])


def stored_events(
    workdir: Workdir, since: int, until: int, longest: int, users: Collection[str] | None = None
) -> Iterator[pa.Table]:
    """Read the stored events from `since` to `until`, both included. No session lasts longer than `longest`."""
    for sessions in in_closing_order(workdir, since - longest, until, users):
        events = events_of(sessions.filter((millis(sessions["end"]) >= since) & (millis(sessions["start"]) <= until)))
        times = millis(events["time"])
        yield events.filter((times >= since) & (times <= until))


def stored_around(workdir: Workdir, events: pa.Table, longest: int, of_anyone: bool = False) -> pa.Table:
    """Read the stored events that happened at the same moments as any of these, and to the same users."""
    times = np.unique(millis(events["time"]))
    users = None if of_anyone else numbered(events["user"])[1].to_pylist()
    found = [no_events()]
    for cluster in np.split(times, np.flatnonzero(np.diff(times) > 2 * DAY) + 1):
        for stored in stored_events(workdir, int(cluster[0]), int(cluster[-1]), longest, users):
            found.append(stored.filter(np.isin(millis(stored["time"]), cluster)))
    return pa.concat_tables(found)
