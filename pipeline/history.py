"""An archive as described, labelled sessions: what training takes. The path is the scorer's own, short of the model."""

import os
from collections.abc import Iterator

import pyarrow as pa

from conro.encoder.sample import Sample
from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.intake import SLICE_EVENTS, reading_account, spilled
from conro.pipeline.job import Job
from conro.pipeline.shard import Advance, Shard
from conro.sessionizer.archive import Archive
from conro.sessionizer.columns import millis
from conro.sessionizer.events import END_OF_TIME, EVENTS
from conro.sessionizer.labels import Labels
from conro.sessionizer.progress import Progress
from conro.sessionizer.spill import Spill


def read_history(
    job: Job, archive: Archive, labels: Labels, progress: Progress, until: int = END_OF_TIME
) -> tuple[pa.Table, Account]:
    """A bounded sample of the sessions that closed before `until`."""
    with spilled(job, archive, f"spill-{os.getpid()}", lambda count: progress("reading records", count, None)) as spill:
        account, sample = reading_account(archive), Sample()
        for advance in _advances(job, spill, archive.end):
            sessions = advance.sessions
            account.add(advance.account)
            account.add(Account.of_sessions(sessions))
            sample.add(
                labels.apply(sessions.filter(millis(sessions["closed"]) < until) if until < END_OF_TIME else sessions)
            )
            progress("cutting sessions", account.placed, archive.events)
    return sample.table, account


def _advances(job: Job, spill: Spill, watermark: int) -> Iterator[Advance]:
    for number in range(job.shards):
        shard = Shard(job)
        for part in spill.slices(number, SLICE_EVENTS, watermark):
            yield shard.advance(Batch(part.read(EVENTS), part.start, min(part.end, watermark)))
