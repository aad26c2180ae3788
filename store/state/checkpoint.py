"""Where the last run stopped: the reader's place and each shard's journal.

A commit writes its new entries to one new file, then replaces the index that names them. It needs no rename and no
transaction beyond that one whole-file write.
"""

import uuid
from collections.abc import Mapping
from typing import Any

from conro.store.files.locations import put
from conro.store.files.notes import read_as, write_note
from conro.store.workdir import CHECKPOINT, Workdir


class Journal:
    """One shard's entries, with the changes that the next commit will save. Beam's bag state has the same methods."""

    def __init__(self, checkpoint: "Checkpoint", shard: int) -> None:
        self._checkpoint, self._shard = checkpoint, shard
        self.cleared = False
        self.added: list[bytes] = []

    def read(self) -> list[bytes]:
        return ([] if self.cleared else self._checkpoint.entries(self._shard)) + self.added

    def add(self, entry: bytes) -> None:
        self.added.append(entry)

    def clear(self) -> None:
        self.cleared, self.added = True, []


class Checkpoint:
    def __init__(self, workdir: Workdir) -> None:
        self._index, self._folder = workdir / CHECKPOINT, workdir / "state/journal"
        self.place: dict[str, Any] = {}
        self._spans: dict[str, list[tuple[str, int, int]]] = {}  # for each shard: a file, a start and an end
        self._swept = False
        if index := read_as(self._index, lambda place, journals: (place, journals)):
            self.place, self._spans = index

    def entries(self, shard: int) -> list[bytes]:
        return [(self._folder / name).read_bytes()[start:end] for name, start, end in self._spans.get(str(shard), [])]

    def commit(self, place: Mapping[str, Any], journals: Mapping[int, Journal]) -> None:
        name, pieces, size = uuid.uuid4().hex[:12], [], 0
        spans = {
            str(n): [] if journal.cleared else list(self._spans.get(str(n), [])) for n, journal in journals.items()
        }
        for number, journal in journals.items():
            for entry in journal.added:
                pieces.append(entry)
                spans[str(number)].append((name, size, size := size + len(entry)))
        if pieces:
            put(self._folder / name, b"".join(pieces))
        write_note(self._index, {"place": place, "journals": spans})
        # The first commit of a run also removes what a killed one left.
        before = _files(self._spans) if self._swept else {path.name for path in self._folder.glob("*")}
        for unused in before - _files(spans):
            (self._folder / unused).unlink(missing_ok=True)
        self._spans, self._swept = spans, True
        for journal in journals.values():
            journal.cleared, journal.added = False, []


def _files(spans: dict[str, list[tuple[str, int, int]]]) -> set[str]:
    return {name for its in spans.values() for name, _, _ in its}
