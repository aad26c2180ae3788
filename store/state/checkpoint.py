"""Where the last run stopped: the reader's position, and the journal of each state.

A commit writes its new entries to one new file, and then replaces the index that names them. It needs no rename, and no
transaction beyond that one write of a whole file.
"""

import uuid
import zlib
from collections.abc import Mapping
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files.json_lines import DamagedFile
from conro.store.files.locations import put
from conro.store.files.notes import read_as, write_note
from conro.store.workdir import CHECKPOINT, Workdir

JOURNALS = "state/journal"
#: Where an entry lies: a file's name, a start and an end, and the CRC-32 of the bytes between.
Span = tuple[str, int, int, int]


class Journal:
    """One state's entries, with the changes that the next commit will save. Beam's bag state has the same methods."""

    def __init__(self, checkpoint: "Checkpoint", number: int) -> None:
        self._checkpoint = checkpoint
        self._number = number
        self.cleared = False
        self.added: list[bytes] = []

    def read(self) -> list[bytes]:
        return ([] if self.cleared else self._checkpoint.entries(self._number)) + self.added

    def add(self, entry: bytes) -> None:
        self.added.append(entry)

    def clear(self) -> None:
        self.cleared = True
        self.added = []


class Checkpoint:
    def __init__(self, workdir: Workdir, afresh: bool = False) -> None:
        """With `afresh`, whatever is stored is ignored, and the first commit replaces it."""
        self._index = workdir / CHECKPOINT
        self._folder = workdir / JOURNALS
        self._has_swept = False
        self.position: dict[str, Any] = {}
        self._spans: dict[str, list[Span]] = {}
        try:
            index = None if afresh else read_as(self._index, lambda place, journals: (place, journals))
        except InputError as error:
            if error.__cause__ is None:  # It is sound, and of a later format.
                raise
            raise DamagedFile.at(self._index, "damaged") from error
        self.exists = index is not None
        if index:
            self.position, self._spans = index

    @property
    def numbers(self) -> list[int]:
        """The states that it holds."""
        return sorted(map(int, self._spans))

    def entries(self, number: int) -> list[bytes]:
        spans = self._spans.get(str(number), [])
        contents = {}
        for name in {name for name, *_ in spans}:
            try:
                contents[name] = (self._folder / name).read_bytes()
            except FileNotFoundError as error:
                raise DamagedFile.at(self._folder / name, "missing") from error
        for name, start, end, checksum in spans:
            if zlib.crc32(contents[name][start:end]) != checksum:
                raise DamagedFile.at(self._folder / name, "cut short or damaged")
        return [contents[name][start:end] for name, start, end, _ in spans]

    def commit(self, position: Mapping[str, Any], journals: Mapping[int, Journal]) -> None:
        name = uuid.uuid4().hex[:12]
        spans: dict[str, list[Span]] = {}
        pieces: list[bytes] = []
        size = 0
        for number, journal in journals.items():
            spans[str(number)] = [] if journal.cleared else list(self._spans.get(str(number), []))
            for entry in journal.added:
                pieces.append(entry)
                spans[str(number)].append((name, size, size + len(entry), zlib.crc32(entry)))
                size += len(entry)
        if pieces:
            put(self._folder / name, b"".join(pieces))
        write_note(self._index, {"place": position, "journals": spans})
        # The first commit of a run also removes what a killed run left.
        before = _files(self._spans) if self._has_swept else {path.name for path in self._folder.glob("*")}
        for unused in before - _files(spans):
            (self._folder / unused).unlink(missing_ok=True)
        self._spans = spans
        self._has_swept = self.exists = True
        for journal in journals.values():
            journal.cleared = False
            journal.added = []


def _files(spans: dict[str, list[Span]]) -> set[str]:
    return {name for its in spans.values() for name, *_ in its}
