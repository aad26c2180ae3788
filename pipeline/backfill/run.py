"""Runs a backfill."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from conro.pipeline.account import Account
from conro.pipeline.backfill.intake import SLICE_EVENTS, batches_of, keyed_by_user, read_sorted
from conro.pipeline.backfill.past import add_to_the_past
from conro.pipeline.backfill.scheduler import Scheduler
from conro.pipeline.backfill.unfinished import begin_writing, finish_writing
from conro.pipeline.elements import Batch
from conro.pipeline.erasure import carry_out_erasures
from conro.pipeline.job import Job
from conro.pipeline.results.retention import expire
from conro.pipeline.results.small_days import SmallDays
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.handover import SharedBatch, discard
from conro.sessionizer.progress import Progress
from conro.sessionizer.reading.archive import WORKERS, Archive
from conro.store.files.notes import write_note
from conro.store.health import LAST_BACKFILL
from conro.store.rejects import remove_if_backfilled
from conro.store.triage.rules import stored_rules

#: The options of the cluster, or None to run here; and whether the graph is only to be built.
Runner = tuple[Any, bool]


def backfill(
    job: Job,
    archive: Archive,
    close_open: bool,
    beam_arguments: Sequence[str],
    progress: Progress,
    rescore: bool = False,
) -> Account:
    job = replace(job, origin="backfill")
    count = partial(DriverState.tell, job)
    with DriverState.taking(job) as driver, ThreadPoolExecutor(1) as beside, closing(Scheduler()) as scheduler:
        # Beam takes seconds to load and to start a graph, so it does both while the archive is read.
        loading = beside.submit(_runner, beam_arguments)
        running = beside.submit(_run_here, driver, scheduler, loading)
        driver.keeps_journals = False
        if not any(rule.within for rule in stored_rules(job.workdir)):  # Such a rule reads what was just stored.
            driver.small_days = SmallDays(job)
        carry_out_erasures(driver)

        options, is_rehearsal = loading.result() if beam_arguments else (None, False)
        if options and not is_rehearsal:
            from conro.pipeline.backfill.on_workers import read_on_workers

            events, account = read_on_workers(job, archive, options)
        else:
            events, account = read_sorted(job, archive, lambda records: progress("reading records", records, None))
        count(account)
        driver.on_count = lambda account: progress("scoring events", account.placed, archive.events + account.carried)
        reached = driver.position.watermark
        if not is_rehearsal:
            count(Account(carried=begin_writing(job, archive.location, reached, events)))
            add_to_the_past(driver, events, rescore, count)

        watermark = max(reached, archive.end)
        batches = batches_of(events.slices(SLICE_EVENTS, start=reached, last_cut=watermark), watermark, close_open)
        keyed = keyed_by_user(job, driver.organisation, batches, count)
        if options:
            _run_on_cluster(driver, keyed, options)
        else:
            scheduler.begin(keyed)
            running.result()
        driver.position.watermark = watermark
        driver.rewrite_journals()
        driver.commit()
        finish_writing(job.workdir)
        write_note(job.workdir / LAST_BACKFILL, asdict(driver.account))
        remove_if_backfilled(job.workdir, archive.files_read)
        carry_out_erasures(driver)
        expire(job, watermark, even_if_swept=True)
        return driver.account


def _runner(beam_arguments: Sequence[str]) -> Runner:
    from conro.pipeline.graph.runners import cluster_options, is_embedded, runs_now

    if is_embedded(beam_arguments):
        return None, False
    options = cluster_options(beam_arguments, streaming=False, ends=True)
    return options, not runs_now(options)


def _run_here(driver: DriverState, scheduler: Scheduler, loading: Future[Runner]) -> None:
    from conro.pipeline.graph.runners import run_embedded

    options, _ = loading.result()
    if not options:
        # There is one thread more than cores, since one is often waiting for the disk or the interpreter.
        run_embedded(driver, scheduler, workers=min(WORKERS, driver.job.shards) + 1)


def _run_on_cluster(driver: DriverState, keyed: Iterator[list[tuple[int, Batch]]], options: Any) -> None:
    import apache_beam as beam

    from conro.pipeline.graph.runners import run_on_cluster
    from conro.pipeline.graph.stateful import at_its_time

    workdir = driver.job.workdir
    driver.rewrite_journals()  # The workers start from these, which must not know of the batches below.
    discard(workdir)
    shared = [(shard, SharedBatch.of(workdir, shard, batch)) for batches in keyed for shard, batch in batches]
    timing = beam.Map(at_its_time).with_output_types(tuple[int, Batch])
    run_on_cluster(driver, lambda pipeline: pipeline | beam.Create(shared) | timing, options, ends=True)
