"""The one Beam graph: a source's batches are cut into sessions, scored and written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.coders import PickleCoder
from apache_beam.pvalue import PCollection, TaggedOutput

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch, Cycle, Rows
from conro.pipeline.graph.counters import count
from conro.pipeline.graph.heartbeat import Heartbeat
from conro.pipeline.graph.learn import Refit, StoreVerdicts
from conro.pipeline.graph.score import Score, Scored
from conro.pipeline.graph.sessionize import SessionizeInProcess, SessionizeWithState
from conro.pipeline.graph.sinks import WriteRejects, WriteSessions
from conro.pipeline.job import Job, Learning
from conro.pipeline.state.driver import DriverState
from conro.sessionizer.columnar.compact import compact, joined, plain
from conro.sessionizer.columnar.texts import taken
from conro.sessionizer.sessions.external_sort import shard_of
from conro.sessionizer.sessions.presence import divide
from conro.store.models.registry import Registry
from conro.store.sessions.parquet import GATHERED, session_files


class RowsCoder(PickleCoder):
    """Beam encodes a sample of elements just to weigh them, which for a table is a needless copy."""

    def _create_impl(self) -> Any:
        inner = super()._create_impl()
        return beam.coders.coder_impl.CallbackCoderImpl(inner.encode, inner.decode, lambda rows: rows.table.nbytes)


for _kind in Rows, Batch, Cycle, Scored:
    beam.coders.registry.register_coder(_kind, RowsCoder)


class Detect(beam.PTransform):
    """From (shard, Batch) to stored sessions and alerts."""

    def __init__(self, job: Job, embedded: bool) -> None:
        super().__init__()
        self.job, self.embedded = job, embedded

    def expand(self, batches: PCollection) -> PCollection:
        sessionize = SessionizeInProcess if self.embedded else SessionizeWithState
        return (
            batches
            | "Sessionize" >> beam.ParDo(sessionize(self.job))
            | "Score" >> beam.ParDo(Score(self.job))
            | "Write" >> beam.ParDo(WriteSessions(self.job, alone=self.embedded))
        )


class KeyByUser(beam.PTransform):
    """From a reader's cycles to (shard, Batch), with the branches for verdicts, refits and rejects."""

    def __init__(self, job: Job, learning: Learning, embedded: bool) -> None:
        super().__init__()
        self.job, self.learning, self.embedded = job, learning, embedded

    def expand(self, cycles: PCollection) -> PCollection:
        dealing = beam.FlatMap(_deal, self.job, self.embedded)
        dealing = dealing.with_output_types(tuple[int, Batch], rejects=Any, presence=tuple[int, Batch])
        dealt = cycles | "ByUser" >> dealing.with_outputs("rejects", "presence", main="batches")
        # Two writers, not a Flatten: that would part the steps, and the embedded driver needs them fused.
        _ = dealt.rejects | "WriteRejects" >> beam.ParDo(WriteRejects(self.job))
        _ = cycles | beam.ParDo(StoreVerdicts(self.job)) | "WriteBadVerdicts" >> beam.ParDo(WriteRejects(self.job))
        _ = cycles | beam.ParDo(Heartbeat(self.job, self.learning, not self.embedded))
        if not self.job.model:
            _ = cycles | beam.ParDo(Refit(self.job, self.learning))
        if self.embedded:
            return dealt.batches
        inferred = (
            dealt.presence
            | "Attribute" >> beam.ParDo(SessionizeWithState(self.job))
            | "InferredByUser" >> beam.ParDo(_DealInferred(self.job))
        )
        return (dealt.batches, inferred) | beam.Flatten()


def _deal(cycle: Cycle, job: Job, embedded: bool):  # type: ignore[no-untyped-def]  # Beam would check each output
    """Every shard gets a batch, even an empty one: it carries the watermark."""
    if cycle.pause and not (session_files(job.workdir, GATHERED) and Registry.read(job.workdir).current):
        return
    count(job, Account(read=cycle.records, ignored=cycle.ignored))
    if cycle.rejects:
        yield TaggedOutput("rejects", cycle.rejects)
    events = joined([cycle.table])  # or each take would
    owned, side = (Batch(table, cycle.since, cycle.watermark, cycle.final) for table in divide(events))
    if embedded:
        inferred, account = DriverState.of(job).advance(job.presence, side)
        count(job, account)
        owned = replace(owned, table=pa.concat_tables([owned.table, inferred]))
    else:
        yield TaggedOutput("presence", (job.presence, side))
    yield from _by_user(owned, job.shards)


@dataclass(eq=False)
class _DealInferred(beam.DoFn):
    """They fall due with the batch of their own cycle, which brings the watermark."""

    job: Job

    def process(self, element: tuple[int, Rows], now: Any = beam.DoFn.TimestampParam) -> Iterator[tuple[int, Batch]]:
        dealt = _by_user(Batch(element[1].table, now.micros // 1000, 0), self.job.shards)
        yield from ((number, batch) for number, batch in dealt if len(batch.table))


def _by_user(batch: Batch, shards: int) -> Iterator[tuple[int, Batch]]:
    table = compact(joined([batch.table]))
    numbers = shard_of(table["user"], shards)
    for number in range(shards):
        yield number, replace(batch, table=plain(taken(table, np.flatnonzero(numbers == number)), only_sparse=True))
