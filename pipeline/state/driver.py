"""The state of a run as its driver holds it: loaded from the checkpoint, and committed to it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import ClassVar

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.state.journalled import Advance, Journalled
from conro.pipeline.state.shard import restore
from conro.sessionizer.errors import ConroError
from conro.store.files.locks import Lease
from conro.store.health import stream_state
from conro.store.state.checkpoint import Checkpoint, Journal


class DriverState:
    #: Beam pickles a DoFn even within one process, so the embedded one finds its state here.
    _running: ClassVar[dict[object, "DriverState"]] = {}

    def __init__(self, job: Job, lease: Lease | None) -> None:
        self.job, self._lease, self._checkpoint = job, lease, Checkpoint(job.workdir)
        self.place = ReaderPosition(**self._checkpoint.place)
        self.journals = {number: Journal(self._checkpoint, number) for number in range(job.presence + 1)}
        self.shards = [restore(job, number, journal.read()) for number, journal in self.journals.items()]
        self.open_account()
        self.source: Iterable[object] = ()  # of the embedded graph
        self.on_count: Callable[[Account], None] = lambda account: None
        self._counting = threading.Lock()

    @classmethod
    @contextmanager
    def taking(cls, job: Job, beside_cluster: bool = False) -> Iterator["DriverState"]:
        """The workdir's state, for this run alone."""
        with job.workdir.locked() as lease:
            if not beside_cluster and (stream := stream_state(job.workdir))["running"] and stream["on_cluster"]:
                raise ConroError(f"a stream on a cluster is writing to {job.workdir.root}; stop that job first")
            cls._running[job.workdir.root] = cls(job, lease)
            try:
                yield cls._running[job.workdir.root]
            finally:
                del cls._running[job.workdir.root]

    @classmethod
    def of(cls, job: Job) -> "DriverState":
        return cls._running[job.workdir.root]

    @classmethod
    def tell(cls, job: Job, change: Account) -> None:
        """Add to the running account, if the driver is in this process."""
        if driver := cls._running.get(job.workdir.root):
            with driver._counting:
                driver.account.add(change)
                driver.on_count(driver.account)

    @classmethod
    def account_of(cls, job: Job) -> Account | None:
        return driver.account if (driver := cls._running.get(job.workdir.root)) else None

    def open_account(self) -> None:
        self.account = Account()
        for shard in self.shards:
            self.account.add(shard.standing)
        self.account.carried = self.account.held

    def advance(self, number: int, batch: Batch) -> Advance:
        return self.shards[number].advance(batch, self.journals[number])

    def replace(self, number: int, shard: Journalled) -> None:
        self.shards[number] = shard
        shard.rewrite(self.journals[number])

    def commit(self) -> None:
        """Call it once the outputs are stored: a crash before it only repeats them."""
        if self._lease:
            self._lease.check()
        self._checkpoint.commit(asdict(self.place), self.journals)
