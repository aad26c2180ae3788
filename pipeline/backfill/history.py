"""An archive as described, labelled sessions: what training takes. The path is the scorer's own, short of the model."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from conro.encoder.training.sample import COLUMNS, Sample
from conro.pipeline.account import Account
from conro.pipeline.backfill.intake import SLICE_EVENTS, reading_account, spilled
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.state.journalled import Advance
from conro.pipeline.state.shard import Presence, Shard
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import END_OF_TIME, EVENTS
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.progress import Progress
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.sessions.external_sort import Spill

#: Changes a slice of events before it is cut into sessions.
Alteration = Callable[[pa.Table], pa.Table]


def read_history(
    job: Job, archive: Archive, labels: Labels, progress: Progress, until: int = END_OF_TIME
) -> tuple[pa.Table, Account]:
    """A bounded sample of the sessions that closed before `until`."""
    with _spilled(job, archive, progress) as (spill, account):
        sample = Sample()
        for advance in _advances(job, spill, archive.end):
            sessions = advance.rows
            account.add(advance.account)
            account.add(Account.of_sessions(sessions))
            sample.add(
                labels.apply(sessions.filter(millis(sessions["closed"]) < until) if until < END_OF_TIME else sessions)
            )
            progress("cutting sessions", account.placed, archive.events)
    return sample.table, account


def whole_histories(
    job: Job, archive: Archive, labels: Labels, progress: Progress, alterations: Sequence[Alteration | None] = (None,)
) -> Iterator[pa.Table]:
    """All the sessions, without their events, once for each alteration. The archive is read once."""
    with _spilled(job, archive, progress) as (spill, _):
        for alter in alterations:
            tables = []
            for advance in _advances(job, spill, archive.end, alter):
                tables.append(labels.apply(advance.rows).select([*COLUMNS, "verdict", "scenario"]))
                progress("cutting sessions", sum(map(len, tables)), None)
            yield pa.concat_tables(tables)


@contextmanager
def _spilled(job: Job, archive: Archive, progress: Progress) -> Iterator[tuple[Spill, Account]]:
    with spilled(job, archive, f"spill-{os.getpid()}", lambda n: progress("reading records", n, None)) as intake:
        (account := reading_account(archive)).add(intake.attribute(Presence(job), archive.end))
        yield intake.owned, account


def _advances(job: Job, spill: Spill, watermark: int, alter: Alteration | None = None) -> Iterator[Advance]:
    for number in range(job.shards):
        shard = Shard(job)
        for part in spill.slices(number, SLICE_EVENTS, watermark):
            events = part.read_compact(EVENTS)
            yield shard.advance(Batch(alter(events) if alter else events, part.start, min(part.end, watermark)))
