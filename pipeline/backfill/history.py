"""Turns an archive into described, labelled sessions for training, by the scorer's own path short of the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa

from conro.encoder.training.sample import COLUMNS, Sample
from conro.pipeline.account import Account
from conro.pipeline.backfill.intake import SLICE_EVENTS, batches_of, keyed_by_user, read_sorted
from conro.pipeline.job import Job
from conro.pipeline.state.organisation import OrganisationState
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import END_OF_TIME
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.progress import Progress
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.sessions.external_sort import TimeSlice

#: It changes a slice of events before they are cut into sessions.
Alteration = Callable[[pa.Table], pa.Table]


def read_history(
    job: Job, archive: Archive, labels: Labels, progress: Progress, until: int = END_OF_TIME
) -> tuple[pa.Table, Account]:
    """Return a bounded sample of the sessions that closed before `until`."""
    events, account = read_sorted(job, archive, lambda records: progress("reading records", records, None))
    sample = Sample()
    for sessions in _sessions(job, events.slices(SLICE_EVENTS, last_cut=archive.end), archive.end, account):
        is_early = millis(sessions["closed"]) < until
        sample.add(labels.apply(sessions if is_early.all() else sessions.filter(is_early)))
        progress("cutting sessions", account.placed, archive.events)
    return sample.table, account


def whole_histories(
    job: Job, archive: Archive, labels: Labels, progress: Progress, alterations: Sequence[Alteration | None] = (None,)
) -> Iterator[pa.Table]:
    """Give all the sessions, without their events, once for each alteration. The archive is read only once."""
    events, _ = read_sorted(job, archive, lambda records: progress("reading records", records, None))
    for alter in alterations:
        slices = events.slices(SLICE_EVENTS, last_cut=archive.end, keep=True)
        if alter:
            slices = (part._replace(rows=alter(plain(part.rows))) for part in slices)
        tables = []
        for sessions in _sessions(job, slices, archive.end, Account()):
            tables.append(labels.apply(sessions).select([*COLUMNS, "verdict", "scenario"]))
            progress("cutting sessions", sum(map(len, tables)), None)
        yield pa.concat_tables(tables)


def _sessions(job: Job, slices: Iterable[TimeSlice], watermark: int, account: Account) -> Iterator[pa.Table]:
    shards = [Shard(job) for _ in range(job.shards)]
    for batches in keyed_by_user(job, OrganisationState(job), batches_of(slices, watermark), account.add):
        for number, batch in batches:
            sessions, counted = shards[number].advance(batch)
            account.add(counted)
            account.add(Account.of_sessions(sessions))
            yield sessions
