"""Runs a backfill."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from conro.pipeline.account import Account
from conro.pipeline.backfill import rewind
from conro.pipeline.backfill.intake import SLICE_EVENTS, reading_account, spilled
from conro.pipeline.backfill.scheduler import Scheduler
from conro.pipeline.job import Job
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.handover import SharedSlice, discard
from conro.pipeline.state.shard import Presence
from conro.sessionizer.progress import Progress
from conro.sessionizer.reading.archive import WORKERS, Archive
from conro.sessionizer.sessions.external_sort import Slice, Spill

if TYPE_CHECKING:
    from conro.pipeline.graph.backlog import Backlog


def backfill(
    job: Job, archive: Archive, close_open: bool, beam_arguments: Sequence[str], progress: Progress
) -> Account:
    with DriverState.taking(job) as driver, ThreadPoolExecutor(1) as beside, closing(Scheduler()) as scheduler:
        # Beam takes seconds to load and to start a graph, so it does both while the archive is read.
        loading = beside.submit(_cluster, beam_arguments)
        running = beside.submit(_run_here, driver, scheduler, loading)

        def on_records(count: int) -> None:
            if loading.done():
                loading.result()  # a mistake in Beam's options need not wait for the archive's end
            progress("reading records", count, None)

        with spilled(job, archive, "spill", on_records) as intake:
            options, is_rehearsal = loading.result()
            carried = 0 if is_rehearsal else rewind.rewind(driver, intake)
            watermark = max(driver.place.watermark, archive.end)
            # The driver keeps the old one until all is stored: a run that fails must not lose what waited in it.
            before, presence = driver.shards[job.presence], Presence(job)
            intake.side.add(before.held)
            driver.open_account()
            driver.account.add(replace(reading_account(archive), carried=carried, held=-before.standing.held))
            driver.account.add(intake.attribute(presence, watermark))
            events = archive.events + driver.account.carried
            driver.on_count = lambda account: progress("scoring events", account.placed, events)
            backlogs = _backlogs(job, intake.owned, watermark, close_open, shared=bool(options))
            if options:
                _run_on_cluster(driver, backlogs, options)
            else:
                scheduler.begin(backlogs, intake.owned)
                running.result()
        driver.replace(job.presence, presence)
        driver.place.watermark = watermark
        driver.commit()
        rewind.finish(job.workdir)
        return driver.account


def _cluster(beam_arguments: Sequence[str]) -> tuple[Any, bool]:
    """The cluster's options, or None to run here; and whether the graph is only to be built."""
    from conro.pipeline.graph.runners import cluster_options, is_embedded, runs_now

    if is_embedded(beam_arguments):
        return None, False
    options = cluster_options(beam_arguments, streaming=False, ends=True)
    return options, not runs_now(options)


def _backlogs(job: Job, spill: Spill, watermark: int, close_open: bool, shared: bool) -> list["Backlog"]:
    from conro.pipeline.graph.backlog import Backlog

    def slices(number: int) -> Sequence[Slice | SharedSlice]:
        parts = spill.slices(number, SLICE_EVENTS, watermark)
        return [SharedSlice.of(job.workdir, number, part) for part in parts] if shared else parts

    discard(job.workdir)
    return [Backlog(number, slices(number), watermark, close_open) for number in range(spill.shards)]


def _run_here(driver: DriverState, scheduler: Scheduler, loading: Future[tuple[Any, bool]]) -> None:
    from conro.pipeline.graph.runners import run_embedded

    cluster, _ = loading.result()
    if not cluster:
        workers = min(WORKERS + 1, driver.job.shards)  # one is often waiting for the disk or the interpreter
        run_embedded(driver, scheduler, workers=workers)


def _run_on_cluster(driver: DriverState, backlogs: list["Backlog"], options: Any) -> None:
    import apache_beam as beam

    from conro.pipeline.graph.backlog import ReadBacklog
    from conro.pipeline.graph.runners import run_on_cluster

    start, reading = beam.Create(backlogs), beam.ParDo(ReadBacklog())
    run_on_cluster(driver, lambda pipeline: pipeline | start | reading, options, ends=True)
