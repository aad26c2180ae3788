"""The one Beam graph: a source's batches are cut into sessions, scored and written."""

from typing import Any

import apache_beam as beam
from apache_beam.coders import PickleCoder
from apache_beam.pvalue import PCollection

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch, Cycle, OpenRows, Rows
from conro.pipeline.graph.counters import count
from conro.pipeline.graph.heartbeat import Heartbeat
from conro.pipeline.graph.learn import Refit, StoreVerdicts
from conro.pipeline.graph.results import Expire, Score, WriteRejects, WriteResults
from conro.pipeline.graph.stateful import AdvanceInProcess, AdvanceWithState
from conro.pipeline.job import Job, Learning
from conro.pipeline.results.scoring import Scored
from conro.pipeline.state.inbox import Inbox, small_batches
from conro.store.models.registry import Registry
from conro.store.sessions.parquet import GATHERED, session_files


class RowsCoder(PickleCoder):
    """Beam encodes a sample of elements just to weigh them, which for a table is a needless copy."""

    def _create_impl(self) -> Any:
        inner = super()._create_impl()
        return beam.coders.coder_impl.CallbackCoderImpl(inner.encode, inner.decode, lambda rows: rows.table.nbytes)


for _kind in Rows, OpenRows, Batch, Cycle, Scored:
    beam.coders.registry.register_coder(_kind, RowsCoder)


class Detect(beam.PTransform):
    """It takes (shard, Batch), and stores sessions and alerts."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job

    def expand(self, batches: PCollection) -> PCollection:
        return (
            batches
            | "Sessionize" >> _advance(self.job, Inbox(), Rows)
            | "Score" >> beam.ParDo(Score(self.job))
            | "Write" >> beam.ParDo(WriteResults(self.job))
        )


class KeyByUser(beam.PTransform):
    """It takes a reader's cycles and gives (shard, Batch). Branches see to verdicts, refits, rejects and retention."""

    def __init__(self, job: Job, learning: Learning, readers: int = 1) -> None:
        super().__init__()
        self.readers = readers
        self.job = job
        self.learning = learning

    def expand(self, cycles: PCollection) -> PCollection:
        job = self.job
        _ = cycles | beam.ParDo(WriteRejects(job))
        _ = cycles | beam.ParDo(StoreVerdicts(job))
        _ = cycles | beam.ParDo(Heartbeat(job, self.learning))
        if job.retention:
            _ = cycles | beam.ParDo(Expire(job))
        if not job.model:
            _ = cycles | beam.ParDo(Refit(job, self.learning))
        return (
            cycles
            | "Events" >> beam.FlatMap(_events_of, job).with_output_types(tuple[int, Batch])
            | "Organisation" >> _advance(job, Inbox(self.readers, takes_ahead=True), Batch)
        )


def _advance(job: Job, inbox: Inbox, output: type[Rows]) -> beam.PTransform:
    step = beam.ParDo(AdvanceWithState(job, inbox) if job.on_cluster else AdvanceInProcess(job))
    step = step.with_output_types(tuple[int, output])  # type: ignore[valid-type]
    return beam.FlatMap(_divided).with_output_types(tuple[int, Batch]) | step if job.on_cluster else step


def _divided(element: tuple[int, Batch]):  # type: ignore[no-untyped-def]  # Beam would check each output.
    key, batch = element
    return ((key, piece) for piece in small_batches(batch))


def _events_of(cycle: Cycle, job: Job):  # type: ignore[no-untyped-def]  # Beam would check each output.
    """Key a cycle's events to the organisation's state. A pause goes on only if gathered sessions can now be scored."""
    if cycle.pause and not (session_files(job.workdir, GATHERED) and Registry.read(job.workdir).current):
        return
    count(job, Account(read=cycle.records, ignored=cycle.ignored))
    yield job.organisation_key, Batch(cycle.table, cycle.since, cycle.watermark, cycle.final)
