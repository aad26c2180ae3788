"""State that is kept as a journal: the events that are still needed, and the profiles."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import no_events
from conro.sessionizer.profiles.describe import is_forgotten

FORMAT = 1
#: A journal is written afresh once it is this much larger than twice the state that it describes.
SLACK_BYTES = 1 << 20
MOST_ENTRIES = 500


class Journal(Protocol):
    """Beam's bag state on a cluster, and the checkpoint's rows in the embedded run."""

    def read(self) -> Iterable[bytes]: ...
    def add(self, entry: bytes) -> None: ...
    def clear(self) -> None: ...


class Advance(NamedTuple):
    rows: pa.Table  # for the next step, which counts them
    account: Account


class Journalled(ABC):
    def __init__(self, job: Job, entries: Iterable[bytes] = ()) -> None:
        self._job = job
        self.watermark = self._journal_bytes = self._entries = self._length = 0
        self.profiles: dict[str, bytes] = {}
        events = [no_events()]
        for entry in sorted(entries, key=lambda entry: entry[:16]):  # a bag keeps no order
            version, self._entries, self.watermark, size = (int.from_bytes(entry[k : k + 8]) for k in range(0, 32, 8))
            if version != FORMAT:
                raise InputError(f"the saved state is of format {version}; upgrade conro to go on from it")
            events.append(from_bytes(entry[32 : 32 + size]))
            people = from_bytes(entry[32 + size :])
            self.profiles.update(zip(*people.to_pydict().values(), strict=True))
            self._count(events[-1], people)
        self._restore(pa.concat_tables(events))
        self._profile_bytes = sum(map(len, self.profiles.values()))

    @property
    @abstractmethod
    def held(self) -> pa.Table: ...

    @property
    @abstractmethod
    def standing(self) -> Account:
        """The held events and the open sessions that the account counts here."""

    @abstractmethod
    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance: ...

    @abstractmethod
    def _restore(self, events: pa.Table) -> None:
        """Hold those that are still needed. What the others led to was given out before."""

    def rewrite(self, journal: Journal) -> None:
        journal.clear()
        journal.add(self.snapshot())

    def snapshot(self) -> bytes:
        """One entry that stands for the whole journal."""
        self._journal_bytes = self._length = 0
        self.profiles = {user: kept for user, kept in self.profiles.items() if not is_forgotten(kept, self.watermark)}
        self._profile_bytes = sum(map(len, self.profiles.values()))
        return self._entry(self.held, self.profiles)

    def _entry(self, events: pa.Table, profiles: dict[str, bytes]) -> bytes:
        self._entries += 1
        packed = to_bytes(events := plain(events))
        people = pa.table(
            [pa.array(profiles.keys(), pa.string()), pa.array(profiles.values(), pa.large_binary())],
            ["user", "profile"],
        )
        head = [number.to_bytes(8) for number in (FORMAT, self._entries, self.watermark, len(packed))]
        self._count(events, people)
        return b"".join([*head, packed, to_bytes(people)])

    def _count(self, events: pa.Table, people: pa.Table) -> None:
        """An entry, by its size unpacked: that is what a restart needs of memory."""
        self._journal_bytes, self._length = self._journal_bytes + events.nbytes + people.nbytes, self._length + 1

    def _record(self, journal: Journal, batch: Batch, changed: dict[str, bytes], held_bytes: int, moved: bool) -> None:
        """`moved` says that something was given out, which must not happen again after a restart."""
        size = self._journal_bytes + batch.table.nbytes + sum(map(len, changed.values()))
        is_bloated = self._length > MOST_ENTRIES or size > 2 * (held_bytes + self._profile_bytes) + SLACK_BYTES
        if batch.close_open or is_bloated:
            self.rewrite(journal)
        elif len(batch.table) or moved:
            journal.add(self._entry(batch.table, changed))
