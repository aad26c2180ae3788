"""Reads an archive into a sorted spill. It needs no Beam, so it can run while that loads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from conro.pipeline.account import Account
from conro.pipeline.job import Job
from conro.sessionizer.archive import Archive
from conro.sessionizer.parser import Block, Parsed, Reject
from conro.sessionizer.spill import Spill
from conro.store.addresses import remember_addresses
from conro.store.json_lines import store_rejects

#: Events that one thread cuts into sessions at a time. It sets the memory that an archive of any size needs.
SLICE_EVENTS = 250_000


@contextmanager
def spilled(job: Job, archive: Archive, name: str, on_records: Callable[[int], None]) -> Iterator[Spill]:
    def keep(_: Block, parsed: Parsed) -> None:
        spill.add(parsed.events)

    def report(rejects: list[Reject]) -> None:
        store_rejects(job.workdir, rejects)
        on_records(archive.records)

    with job.workdir.scratch(name) as folder:
        spill = Spill(folder, job.shards)
        archive.read(keep, report)
        remember_addresses(job.workdir, archive.parser.addresses)
        yield spill


def reading_account(archive: Archive) -> Account:
    return Account(read=archive.records, ignored=archive.ignored, rejected=archive.rejected)
