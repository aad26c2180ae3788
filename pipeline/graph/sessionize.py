"""The stateful step. Each DoFn only finds a shard's state: `Shard.advance` does the work."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.coders import BytesCoder, PickleCoder, StrUtf8Coder
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer
from apache_beam.utils.timestamp import Timestamp

from conro.pipeline.elements import Batch, Rows
from conro.pipeline.graph.counters import count
from conro.pipeline.job import Job
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.handover import leave_shard
from conro.pipeline.state.journalled import Advance, Journalled
from conro.pipeline.state.shard import restore
from conro.sessionizer.columnar.compact import joined
from conro.store.state.checkpoint import Checkpoint


def beam_time(millis: int) -> Timestamp:
    return Timestamp(micros=millis * 1000)


def _emit(job: Job, number: int, advance: Advance) -> Iterator[tuple[int, Rows]]:
    count(job, advance.account)
    yield number, Rows(advance.rows)  # even none: sessions may be waiting for a model that has just come


class SessionizeInProcess(beam.DoFn):
    """For the embedded runner, whose own state ends with each run: the driver keeps it, and gives batches in order."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def process(self, element: tuple[int, Batch]) -> Iterator[tuple[int, Rows]]:
        number, batch = element
        yield from _emit(self.job, number, DriverState.of(self.job).advance(number, batch))


class SessionizeWithState(beam.DoFn):
    """For a cluster, where batches may overtake each other: each waits in a bag until the watermark has reached it."""

    INBOX = BagStateSpec("inbox", PickleCoder())
    JOURNAL = BagStateSpec("journal", BytesCoder())
    STAMP = ReadModifyWriteStateSpec("stamp", StrUtf8Coder())
    DUE = TimerSpec("due", TimeDomain.WATERMARK)

    def __init__(self, job: Job) -> None:
        self.job = job

    def process(
        self,
        element: tuple[int, Batch],
        inbox: Any = beam.DoFn.StateParam(INBOX),
        timer: Any = beam.DoFn.TimerParam(DUE),
    ) -> None:
        _, batch = element
        inbox.add(batch)
        # A timer for each cycle: a single one, set again by every element, is put off for as long as they come.
        timer.set(beam_time(batch.due), dynamic_timer_tag=str(batch.due))

    @on_timer(DUE)
    def advance(
        self,
        number: int = beam.DoFn.KeyParam,
        now: Timestamp = beam.DoFn.TimestampParam,
        inbox: Any = beam.DoFn.StateParam(INBOX),
        journal: Any = beam.DoFn.StateParam(JOURNAL),
        stamp: Any = beam.DoFn.StateParam(STAMP),
    ) -> Iterator[tuple[int, Rows]]:
        due, waiting = list[Batch](), list[Batch]()
        for batch in inbox.read():
            (due if beam_time(batch.due) <= now else waiting).append(batch)
        if not due:
            return
        inbox.clear()
        for batch in waiting:
            inbox.add(batch)
        last = max(due, key=lambda batch: (batch.final, batch.watermark))
        shard = self._shard(number, journal, stamp.read())
        advance = shard.advance(replace(last, table=joined([batch.table for batch in due])), journal)
        if last.final:
            leave_shard(self.job.workdir, number, shard.snapshot())
        stamp.write(token := uuid.uuid4().hex)
        _cached[self.job.workdir.root, number] = token, shard
        yield from _emit(self.job, number, advance)

    def _shard(self, number: int, journal: Any, stamp: str | None) -> Journalled:
        """The one in memory if the state is still what it left, so that a cycle need not read the whole journal."""
        token, shard = _cached.pop((self.job.workdir.root, number), ("", None))
        if shard and token == stamp:
            return shard
        if stamp is not None:
            return restore(self.job, number, journal.read())
        shard = restore(
            self.job, number, Checkpoint(self.job.workdir).entries(number)
        )  # a new job goes on from the workdir
        shard.rewrite(journal)
        return shard


_cached: dict[tuple[object, int], tuple[str, Journalled]] = {}
