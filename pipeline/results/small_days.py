"""Gathers the shards' small days into one file a day during an embedded backfill, since each file has a fixed cost.

Which shard's name a file has matters only to a stream that repeats a write. A backfill that is repeated first removes
all that it had not committed.
"""

import threading
from collections import defaultdict

import numpy as np
import pyarrow as pa

from conro.pipeline.job import Job
from conro.pipeline.results.locks import writing
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.store.sessions.parquet import by_day, store_sessions

#: A shard's day with fewer events than this is small.
SMALL_DAY_EVENTS = 20_000
#: When more events wait, the earliest days are written. The shards that are behind can still add to the later ones.
MOST_WAITING_EVENTS = 750_000
_SHARD = 0


class SmallDays:
    """Several threads may add to it at once."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._waiting: dict[int, list[pa.Table]] = defaultdict(list)  # by day
        self._events = 0
        self._lock = threading.Lock()

    def takes(self, sessions: pa.Table) -> bool:
        days = len(np.unique(millis(sessions["start"]) // DAY))
        return days > 1 and _events_in(sessions) < days * SMALL_DAY_EVENTS

    def add(self, sessions: pa.Table) -> None:
        days = by_day(sessions)
        with self._lock:
            for day, theirs in days.items():
                self._waiting[day].append(theirs)
            self._events += _events_in(sessions)
            due = []
            while self._events > MOST_WAITING_EVENTS:
                due.append(self._take(min(self._waiting)))
        self._store(due)

    def flush(self) -> None:
        """Write all that waits. Call it before the state is committed."""
        self._store([self._take(day) for day in sorted(self._waiting)])

    def _take(self, day: int) -> pa.Table:
        sessions = pa.concat_tables(self._waiting.pop(day))
        self._events -= _events_in(sessions)
        return sessions

    def _store(self, days: list[pa.Table]) -> None:
        for sessions in days:
            with writing(self._job, _SHARD):
                store_sessions(self._job.workdir, _SHARD, sessions)


def _events_in(sessions: pa.Table) -> int:
    return int(sessions["events"].to_numpy().sum())
