"""Runs a backfill."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from conro.pipeline import rewind
from conro.pipeline.account import Account
from conro.pipeline.handover import SharedSlice, discard
from conro.pipeline.intake import SLICE_EVENTS, reading_account, spilled
from conro.pipeline.job import Job
from conro.pipeline.resident import Resident
from conro.sessionizer.archive import WORKERS, Archive
from conro.sessionizer.progress import Progress
from conro.sessionizer.spill import Slice, Spill


def backfill(
    job: Job, archive: Archive, close_open: bool, beam_arguments: Sequence[str], progress: Progress
) -> Account:
    with ThreadPoolExecutor(1) as loader:
        loading = loader.submit(import_module, "conro.pipeline.runners")  # Beam takes seconds
        return _backfill(job, archive, close_open, beam_arguments, progress, loading)


def _backfill(
    job: Job,
    archive: Archive,
    close_open: bool,
    beam_arguments: Sequence[str],
    progress: Progress,
    loading: Future[ModuleType],
) -> Account:
    with (
        Resident.taking(job) as resident,
        spilled(job, archive, "spill", lambda n: progress("reading records", n, None)) as spill,
    ):
        loading.result()
        from conro.pipeline.runners import cluster_options, is_embedded, runs_now

        embedded = is_embedded(beam_arguments)
        rehearsal = not embedded and not runs_now(cluster_options(beam_arguments, streaming=False, ends=True))
        carried = 0 if rehearsal else rewind.rewind(resident, spill)
        resident.open_account()
        resident.account.add(replace(reading_account(archive), carried=carried))
        events = archive.events + resident.account.carried
        resident.on_count = lambda account: progress("scoring events", account.placed, events)
        watermark = max(resident.place.watermark, archive.end)
        _run(resident, spill, watermark, close_open, None if embedded else beam_arguments)
        resident.place.watermark = watermark
        resident.commit()
        rewind.finish(job.workdir)
        return resident.account


def _run(resident: Resident, spill: Spill, watermark: int, close_open: bool, cluster: Sequence[str] | None) -> None:
    import apache_beam as beam

    from conro.pipeline.graph import Backlog, ReadBacklog
    from conro.pipeline.runners import cluster_options, run_embedded, run_on_cluster

    def slices(number: int) -> Sequence[Slice | SharedSlice]:
        parts = spill.slices(number, SLICE_EVENTS, watermark)
        return [SharedSlice.of(resident.job.workdir, number, part) for part in parts] if cluster else parts

    discard(resident.job.workdir)
    backlogs = [Backlog(number, slices(number), watermark, close_open) for number in range(spill.shards)]

    def batches(pipeline: beam.Pipeline) -> beam.PCollection:
        return pipeline | beam.Create(backlogs) | beam.ParDo(ReadBacklog())

    if cluster:
        run_on_cluster(resident, batches, cluster_options(cluster, streaming=False, ends=True), ends=True)
    else:
        run_embedded(resident, batches, min(WORKERS, spill.shards))
