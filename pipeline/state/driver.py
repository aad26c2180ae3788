"""The state of a run as its driver holds it: loaded from the checkpoint, and committed to it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import ClassVar

from conro.pipeline.account import Account
from conro.pipeline.job import Job
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.results.small_days import SmallDays
from conro.pipeline.state.journalled import Journalled
from conro.pipeline.state.organisation import OrganisationState
from conro.pipeline.state.rescoring import set_aside_folder
from conro.pipeline.state.resharding import resharded
from conro.pipeline.state.shard import Shard
from conro.sessionizer.errors import ConroError
from conro.store.files.json_lines import DamagedFile
from conro.store.files.locks import Lease
from conro.store.health import stream_state
from conro.store.state.checkpoint import Checkpoint, Journal
from conro.store.state.set_aside import discard_until
from conro.store.workdir import CHECKPOINT


class DriverState:
    #: Beam pickles a DoFn even within one process, so the embedded one finds its state here.
    _running: ClassVar[dict[object, "DriverState"]] = {}

    def __init__(self, job: Job, lease: Lease | None, afresh: bool = False) -> None:
        self.job = job
        self._lease = lease
        self._checkpoint = checkpoint = Checkpoint(job.workdir, afresh)
        if not afresh and not checkpoint.exists and job.workdir.holds_events():
            raise DamagedFile.at(job.workdir / CHECKPOINT, "missing, though the workdir holds events")
        self.position = ReaderPosition(**checkpoint.position)
        self.journals = {number: Journal(checkpoint, number) for number in range(job.organisation_key + 1)}
        *shard_keys, organisation_key = checkpoint.numbers or self.journals
        self.organisation = OrganisationState(job, checkpoint.entries(organisation_key))
        self.shards = [Shard(job, checkpoint.entries(key)) for key in shard_keys]
        self._discarded_until: dict[int, int] = {}
        if len(self.shards) != job.shards:
            self.shards = resharded(job, self.shards)
            self.rewrite_journals()
        #: A backfill commits once, so it writes snapshots at its end instead of a journal as it goes.
        self.keeps_journals = True
        self.small_days: SmallDays | None = None
        self.open_account()
        self.source: Iterable[object] = ()  # of the embedded graph
        self.on_count: Callable[[Account], None] = lambda account: None
        self._counting = threading.Lock()

    @classmethod
    @contextmanager
    def taking(cls, job: Job, beside_cluster: bool = False, afresh: bool = False) -> Iterator["DriverState"]:
        """Lock the workdir for this run, and load its state. With `afresh`, begin with an empty state instead."""
        with job.workdir.locked() as lease:
            stream = stream_state(job.workdir)
            if not beside_cluster and stream["running"] and stream["on_cluster"]:
                raise ConroError(f"a stream on a cluster is writing to {job.workdir.root}; stop that job first")
            driver = cls._running[job.workdir.root] = cls(job, lease, afresh)
            try:
                if not afresh and driver._checkpoint.numbers != list(driver.journals):
                    driver.commit()  # From here on, a missing checkpoint is a lost one.
                yield driver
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
        driver = cls._running.get(job.workdir.root)
        return driver.account if driver else None

    @property
    def states(self) -> list[Journalled]:
        """All the states, in the order of their keys."""
        return [*self.shards, self.organisation]

    def journal_of(self, key: int) -> Journal | None:
        return self.journals[key] if self.keeps_journals else None

    @property
    def standing(self) -> Account:
        """The events that the states hold."""
        account = Account()
        for state in self.states:
            account.add(state.standing)
        return account

    def open_account(self) -> None:
        self.account = self.standing
        self.account.carried = self.account.held + self.account.waiting

    def rewrite_journals(self) -> None:
        for state, journal in zip(self.states, self.journals.values(), strict=True):
            state.rewrite(journal)

    def commit(self) -> None:
        """Save the state. Call it once the outputs are stored: a crash before it only repeats them."""
        if self.small_days:
            self.small_days.flush()
        if self._lease:
            self._lease.check()
        self._checkpoint.commit(asdict(self.position), self.journals)
        for number, shard in enumerate(self.shards):
            if self._discarded_until.get(number, 0) != shard.revised_at:
                discard_until(set_aside_folder(self.job.workdir, number), shard.revised_at)
                self._discarded_until[number] = shard.revised_at
