"""Reads an archive into a sorted spill. It needs no Beam, so it can run while that loads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.state.shard import Presence
from conro.sessionizer.events import EVENTS
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.rejects import Reject
from conro.sessionizer.sessions.external_sort import Spill
from conro.sessionizer.sessions.presence import divide
from conro.store.files.locations import private_folder
from conro.store.json_lines import store_rejects
from conro.store.state.directory import remember_directory

#: Events that one thread cuts into sessions at a time. It sets the memory that an archive of any size needs.
SLICE_EVENTS = 250_000


class Intake:
    def __init__(self, folder: Path, shards: int) -> None:
        self.owned, self.side = Spill(folder, shards), Spill(private_folder(folder / "presence"), 1)

    def add(self, events: pa.Table) -> None:
        owned, side = divide(events)
        self.owned.add(owned)
        self.side.add(side)

    def first_time(self) -> int:
        return min(self.owned.first_time(), self.side.first_time())

    def attribute(self, presence: Presence, watermark: int) -> Account:
        """Add the events that named no user, wherever one can be inferred."""
        account = Account()
        for part in self.side.slices(0, SLICE_EVENTS, watermark):
            inferred, counted = presence.advance(Batch(part.read(EVENTS), part.start, min(part.end, watermark)))
            self.owned.add(inferred)
            account.add(counted)
        return account


@contextmanager
def spilled(job: Job, archive: Archive, name: str, on_records: Callable[[int], None]) -> Iterator[Intake]:
    def report(rejects: list[Reject]) -> None:
        store_rejects(job.workdir, rejects)
        on_records(archive.records)

    with job.workdir.scratch(name) as folder:
        intake = Intake(folder, job.shards)
        archive.read(lambda _, parsed: intake.add(parsed.events), report)
        archive.require_events()
        remember_directory(job.workdir, archive.parser.names.directory)
        yield intake


def reading_account(archive: Archive) -> Account:
    return Account(read=archive.records, ignored=archive.ignored, rejected=archive.rejected)
