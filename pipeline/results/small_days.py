"""Gathers the shards' small days into one file a day during an embedded backfill, since each file has a fixed cost.

Which shard's name a file has matters only to a stream that repeats a write. A backfill that is repeated first removes
all that it had not committed.
"""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from conro.pipeline.job import Job
from conro.pipeline.results.locks import writing
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.sessionizer.reading.archive import WORKERS
from conro.store.sessions.parquet import by_day, store_sessions

#: A shard's day with fewer events than this is small.
SMALL_DAY_EVENTS = 20_000
#: When more events wait, the earliest days are written. The shards that are behind can still add to the later ones.
MOST_WAITING_EVENTS = 750_000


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
                due.append(self._take_earliest())
        for day, theirs in due:
            self._store(day, theirs)

    def flush(self) -> None:
        """Write all that waits. Call it before the state is committed."""
        with ThreadPoolExecutor(WORKERS) as pool:
            for written in [pool.submit(self._store, *self._take_earliest()) for _ in range(len(self._waiting))]:
                written.result()

    def _take_earliest(self) -> tuple[int, pa.Table]:
        day = min(self._waiting)
        sessions = pa.concat_tables(self._waiting.pop(day))
        self._events -= _events_in(sessions)
        return day, sessions

    def _store(self, day: int, sessions: pa.Table) -> None:
        shard = (
            day % self._job.shards
        )  # A shard takes one writer at a time, and so several days can be written at once.
        with writing(self._job, shard):
            store_sessions(self._job.workdir, shard, sessions)


def _events_in(sessions: pa.Table) -> int:
    return int(sessions["events"].to_numpy().sum())
