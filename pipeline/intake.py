"""Reads an archive into a sorted spill. It needs no Beam, so it can run while that loads."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from conro.pipeline.account import Account
from conro.pipeline.job import Job
from conro.sessionizer.archive import Archive
from conro.sessionizer.parser import Block, Parsed, Reject
from conro.sessionizer.spill import Spill
from conro.store.addresses import remember_addresses
from conro.store.files import private_folder
from conro.store.json_lines import store_rejects

#: Events that one thread cuts into sessions at a time. It sets the memory that an archive of any size needs.
SLICE_EVENTS = 250_000


@contextmanager
def spilled(job: Job, archive: Archive, folder: Path, on_records: Callable[[int], None]) -> Iterator[Spill]:
    shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
    spill = Spill(private_folder(folder), job.shards)

    def keep(_: Block, parsed: Parsed) -> None:
        spill.add(parsed.events)

    def report(rejects: list[Reject]) -> None:
        store_rejects(job.workdir, rejects)
        on_records(archive.records)

    try:
        archive.read(keep, report)
        remember_addresses(job.workdir, archive.parser.addresses)
        yield spill
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def reading_account(archive: Archive) -> Account:
    return Account(read=archive.records, ignored=archive.ignored, rejected=archive.rejected)
