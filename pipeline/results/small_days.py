"""Gathers the shards' small days into one file a day during an embedded backfill, since each file has a fixed cost.

Which shard's name a file has matters only to a stream that repeats a write. A backfill that is repeated first removes
all that it had not committed.
"""

import threading

import numpy as np
import pyarrow as pa

from conro.pipeline.job import Job
from conro.pipeline.results.locks import writing
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.store.sessions.parquet import store_sessions

#: A shard's day with fewer events than this is small.
SMALL_DAY_EVENTS = 20_000
#: Once this many events wait, the earlier half is written. The shards that are behind can still add to the later half.
MOST_WAITING_EVENTS = 750_000
_SHARD = 0


class SmallDays:
    """Several threads may add to it at once."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._tables: list[pa.Table] = []
        self._lock = threading.Lock()

    def takes(self, sessions: pa.Table) -> bool:
        days = len(np.unique(millis(sessions["start"]) // DAY))
        return days > 1 and _events_in(sessions) < days * SMALL_DAY_EVENTS

    def add(self, sessions: pa.Table) -> None:
        with self._lock:
            self._tables.append(sessions)
            if sum(map(_events_in, self._tables)) < MOST_WAITING_EVENTS:
                return
            waiting = pa.concat_tables(self._tables)
            days = millis(waiting["start"]) // DAY
            is_early = days <= np.median(days)
            self._tables = [waiting.filter(~is_early)]
        self._store(waiting.filter(is_early))

    def flush(self) -> None:
        """Write all that waits. Call it before the state is committed."""
        tables, self._tables = self._tables, []
        if tables:
            self._store(pa.concat_tables(tables))

    def _store(self, sessions: pa.Table) -> None:
        with writing(self._job, _SHARD):
            store_sessions(self._job.workdir, _SHARD, sessions)


def _events_in(sessions: pa.Table) -> int:
    return int(sessions["events"].to_numpy().sum())
