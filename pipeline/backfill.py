"""Runs a backfill."""

import threading
from collections.abc import Sequence
from importlib import import_module

from conro.pipeline import rewind
from conro.pipeline.account import Account
from conro.pipeline.intake import SLICE_EVENTS, reading_account, spilled
from conro.pipeline.job import Job
from conro.pipeline.resident import Resident
from conro.sessionizer.archive import WORKERS, Archive
from conro.sessionizer.progress import Progress
from conro.sessionizer.spill import Spill


def backfill(
    job: Job, archive: Archive, close_open: bool, beam_arguments: Sequence[str], progress: Progress
) -> Account:
    loading = threading.Thread(target=import_module, args=["conro.pipeline.runners"])  # Beam and torch take seconds
    loading.start()
    with (
        Resident.taking(job) as resident,
        spilled(job, archive, job.workdir / "state/spill", lambda n: progress("reading records", n, None)) as spill,
    ):
        loading.join()
        from conro.pipeline.runners import is_embedded

        embedded = is_embedded(beam_arguments)
        account = reading_account(archive)
        account.carried = rewind.rewind(resident, spill)
        to_score, done = account.read - account.ignored - account.rejected + account.carried, [0]
        account.add(resident.opening_account())

        def on_events(count: int) -> None:
            done[0] += count
            progress("scoring events", done[0], to_score)

        resident.on_events = on_events
        watermark = max(resident.place.watermark, archive.newest_trusted + 1)
        account.add(_run(resident, spill, watermark, close_open, None if embedded else beam_arguments))
        resident.place.watermark = watermark
        resident.commit()
        rewind.finish(job.workdir)
        return account


def _run(resident: Resident, spill: Spill, watermark: int, close_open: bool, cluster: Sequence[str] | None) -> Account:
    import apache_beam as beam

    from conro.encoder.network import one_thread_each
    from conro.pipeline.graph import Backlog, ReadBacklog
    from conro.pipeline.runners import cluster_options, run_embedded, run_on_cluster

    backlogs = [
        Backlog(n, spill.slices(n, SLICE_EVENTS, watermark), watermark, close_open) for n in range(spill.shards)
    ]

    def batches(pipeline: beam.Pipeline) -> beam.PCollection:
        return pipeline | beam.Create(backlogs) | beam.ParDo(ReadBacklog())

    if cluster:
        return run_on_cluster(resident, batches, cluster_options(cluster, streaming=False, ends=True))
    with one_thread_each():
        return run_embedded(resident, batches, min(WORKERS, spill.shards))
