"""State that is saved as a journal of the events that it still needs and of its named values."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import no_events
from conro.store.state.journal_entries import Entry, Header, decode_entries

#: A journal is written afresh once it is this much larger than twice the state that it describes.
SLACK_BYTES = 1 << 20
#: Or once it has had this many additions.
MOST_ADDITIONS = 500
#: Runners limit the size of a value in their state, so an entry holds about this much at most.
ENTRY_BYTES = 2 << 20


class Journal(Protocol):
    """This is Beam's bag state on a cluster, and the checkpoint's entries in an embedded run."""

    def read(self) -> Iterable[bytes]: ...
    def add(self, entry: bytes) -> None: ...
    def clear(self) -> None: ...


class Advance(NamedTuple):
    rows: pa.Table  # for the next step, which counts them
    account: Account


class Journalled(ABC):
    is_shard: bool

    def __init__(self, job: Job, entries: Iterable[bytes] = ()) -> None:
        self._job = job
        decoded = [entry for data in entries for entry in decode_entries(data)]
        decoded.sort(key=lambda entry: entry.header.sequence)
        last = decoded[-1].header if decoded else Header(0, 0, self.is_shard)
        self.watermark = last.watermark
        self.revised_at = last.revised_at
        self._sequence = last.sequence
        self._additions = sum(not entry.header.is_snapshot for entry in decoded)
        self._journal_bytes = sum(entry.events.nbytes + size_of(entry.values) for entry in decoded)
        self._restore(decoded)

    @property
    @abstractmethod
    def held(self) -> pa.Table:
        """The events that it still needs."""

    @property
    @abstractmethod
    def standing(self) -> Account:
        """The events and the open sessions that the account counts here."""

    @abstractmethod
    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance: ...

    @abstractmethod
    def forget(self, user: str) -> None:
        """Remove all that it holds of a user. The journal must then be written afresh."""

    @abstractmethod
    def _restore(self, entries: list[Entry]) -> None:
        """Take up the state that the entries describe. Whatever they led to was given out before."""

    @abstractmethod
    def _all_values(self) -> Mapping[str, bytes]: ...

    @abstractmethod
    def _state_bytes(self) -> int:
        """Estimate the size of a snapshot before compression."""

    def rewrite(self, journal: Journal) -> None:
        journal.clear()
        for entry in self.snapshot():
            journal.add(entry)

    def snapshot(self) -> list[bytes]:
        """Return entries that stand for the whole journal."""
        self._journal_bytes = self._additions = 0
        return list(self._entries(self.held, self._all_values(), is_snapshot=True))

    def _record(
        self, journal: Journal, events: pa.Table, changed: Mapping[str, bytes], replaced: Sequence[str] = ()
    ) -> None:
        """Add a change to the journal, or write the journal afresh if it has grown too long."""
        size = self._journal_bytes + events.nbytes + size_of(changed)
        if self._additions > MOST_ADDITIONS or size > 2 * self._state_bytes() + SLACK_BYTES:
            self.rewrite(journal)
            return
        self._additions += 1
        for entry in self._entries(events, changed, replaced=replaced):
            journal.add(entry)

    def _entries(
        self, events: pa.Table, values: Mapping[str, bytes], is_snapshot: bool = False, replaced: Sequence[str] = ()
    ) -> Iterator[bytes]:
        events = plain(events)
        self._journal_bytes += events.nbytes + size_of(values)
        for part_events, part_values in _in_parts(events, values):
            self._sequence += 1
            header = Header(self._sequence, self.watermark, self.is_shard, is_snapshot, self.revised_at, list(replaced))
            yield Entry(header, part_events, part_values).encode()
            replaced = ()  # The later parts must not void the first.


def size_of(values: Mapping[str, bytes]) -> int:
    return sum(map(len, values.values()))


def journalled_values(entries: Iterable[Entry]) -> dict[str, bytes]:
    """Return each name's last value."""
    latest = {name: value for entry in entries for name, value in entry.values.items()}
    return {name: value for name, value in latest.items() if value}


def journalled_events(entries: Sequence[Entry]) -> pa.Table:
    """Return the entries' events, without those that a later entry has replaced."""
    tables = []
    replaced: set[str] = set()
    for entry in reversed(entries):
        is_void = pc.is_in(entry.events["user"], pa.array(replaced, pa.string()))
        tables.append(entry.events.filter(pc.invert(is_void)) if replaced else entry.events)
        replaced.update(entry.header.replaced)
    return pa.concat_tables([no_events(), *reversed(tables)])


def in_pieces(events: pa.Table) -> list[pa.Table]:
    """Slice a table into one or more of about ENTRY_BYTES each."""
    rows = max(len(events) * ENTRY_BYTES // max(events.nbytes, 1), 1)
    return [events[first : first + rows] for first in range(0, max(len(events), 1), rows)]


def _in_parts(events: pa.Table, values: Mapping[str, bytes]) -> Iterator[tuple[pa.Table, dict[str, bytes]]]:
    """Divide a change into one or more parts of about ENTRY_BYTES each."""
    *full, events = in_pieces(events)
    for piece in full:
        yield piece, {}
    part: dict[str, bytes] = {}
    size = events.nbytes
    for name, value in values.items():
        if size + len(value) > ENTRY_BYTES:
            yield events, part
            events, part, size = no_events(), {}, 0
        part[name] = value
        size += len(value)
    yield events, part
