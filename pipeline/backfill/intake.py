"""Reads an archive into an external sort, and gives it out as batches. It needs no Beam."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.state.organisation import OrganisationState, by_user
from conro.sessionizer.events import END_OF_TIME, EVENTS
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Block, Parsed
from conro.sessionizer.reading.rejects import dated
from conro.sessionizer.sessions.external_sort import ExternalSort, TimeSlice
from conro.store.rejects import store_rejects
from conro.store.state.directory import remember_directory

#: The events that go through the pipeline at a time. This sets the memory that an archive of any size needs.
SLICE_EVENTS = 500_000


def read_sorted(job: Job, archive: Archive, on_records: Callable[[int], None]) -> tuple[ExternalSort, Account]:
    """Read all of an archive's events, and store its rejects and its directory."""
    events = read_unchecked(job, archive, on_records)
    archive.check()
    account = account_of(archive)
    remember_directory(job.workdir, archive.parser.names.directory)
    return events, account


def account_of(archive: Archive) -> Account:
    """Count the records of an archive that has been read. One that held no event is refused."""
    archive.require_events()
    return Account(read=archive.records, ignored=archive.ignored, rejected=archive.rejected)


def read_unchecked(job: Job, archive: Archive, on_records: Callable[[int], None]) -> ExternalSort:
    """Read the events of an archive, or of a part of one, and store its rejects."""
    events = ExternalSort(EVENTS, job.workdir.scratch_folder())
    storing_rejects = threading.Lock()

    def keep(block: Block, parsed: Parsed) -> None:
        events.add(parsed.events)
        if parsed.rejects:
            rejects = dated(parsed.rejects, block.lines.positions[parsed.rows], parsed.times)
            with storing_rejects:
                store_rejects(job.workdir, rejects)

    archive.read_unchecked(keep, lambda _: on_records(archive.records))
    return events


def batches_of(slices: Iterable[TimeSlice], watermark: int, close_open: bool = False) -> Iterator[Batch]:
    """Turn slices into batches. The last slice reaches to the end of time, and its batch stops at the watermark."""
    for rows, start, end in slices:
        is_last = end == END_OF_TIME
        yield Batch(rows, start, min(end, watermark), is_last, close_open=is_last and close_open)


def keyed_by_user(
    job: Job, organisation: OrganisationState, batches: Iterable[Batch], count: Callable[[Account], None]
) -> Iterator[list[tuple[int, Batch]]]:
    """Pass each batch through the organisation's state, and give its parts for all the shards together."""
    for batch in batches:
        events, account = organisation.advance(batch)
        count(account)
        yield list(by_user(replace(batch, table=events), job.shards))
