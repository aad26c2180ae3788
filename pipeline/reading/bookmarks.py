"""Remembers how much of each followed file has been read, in a form that recognises the same records in another file.

Blank lines, headers and line endings do not count, so a copy matches however it was saved.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypedDict

import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer.files.lines import Lines

#: The bookmarks of so many removed or replaced files are kept, in case their records come back in a copy.
MOST_FORMER_FILES = 1000


class Bookmark(TypedDict):
    log: str
    opening: int  # See `opening_of`. Only files with the same log and opening can be copies of each other.
    records: int  # How many have been read.
    checksum: int  # The CRC-32 of those records.
    checksum_but_last: int  # The last record may be a footer or a half-written line, which a later copy lacks.
    finished: list[int] | None  # The file's inode, time and size when nothing in it was left to read.


def opening_of(lines: Lines) -> int:
    """Return a checksum of the first record with a digit in it, or 0. Rows of dashes or units tell no files apart."""
    records = (lines.raw(row) for row in range(len(lines)))
    return next((zlib.crc32(record) for record in records if re.search(rb"\d", record)), 0)


def new_bookmark(log: str, opening: int) -> Bookmark:
    return Bookmark(log=log, opening=opening, records=0, checksum=0, checksum_but_last=0, finished=None)


def advance(bookmark: Bookmark, records: Lines) -> None:
    """Count records, none of them blank, as read."""
    if len(records):
        bookmark["records"] += len(records)
        bookmark["checksum_but_last"] = _checksum(records[:-1], bookmark["checksum"])
        bookmark["checksum"] = _checksum(records[-1:], bookmark["checksum_but_last"])


def read_prefix(blocks: Iterable[Lines], bookmarks: Iterable[Bookmark]) -> tuple[int, int]:
    """Return how many of a file's first records one of the bookmarks covers, and how many records were looked at.

    The second number is below the longest bookmark's only if the file is shorter than that.
    """
    known = set()
    for bookmark in bookmarks:
        known.add((bookmark["records"], bookmark["checksum"]))
        known.add((bookmark["records"] - 1, bookmark["checksum_but_last"]))
    stops = sorted({count for count, _ in known if count > 0}, reverse=True)
    covered = seen = checksum = 0
    for lines in blocks if stops else ():
        while stops and len(lines):
            taken = lines[: stops[-1] - seen]
            lines = lines[len(taken) :]
            checksum = _checksum(taken, checksum)
            seen += len(taken)
            if seen == stops[-1] and (stops.pop(), checksum) in known:
                covered = seen
        if not stops:
            break
    return covered, seen


def common_prefix(first: Iterator[Lines], second: Iterator[Lines]) -> int:
    """Return the number of records at the start of two files that are the same."""
    count = 0
    left = right = pa.array([], pa.binary())
    while True:
        left = left if len(left) else _next_values(first)
        right = right if len(right) else _next_values(second)
        size = min(len(left), len(right))
        if not size:
            return count
        difference = pc.index(pc.equal(left[:size], right[:size]), False).as_py()
        if difference >= 0:
            return count + difference
        count += size
        left = left[size:]
        right = right[size:]


class Bookmarks:
    """The bookmarks in a reader's position, by their files' paths below the folder."""

    def __init__(self, place: ReaderPosition) -> None:
        self._place = place
        self.current: dict[str, Bookmark] = place.files  # type: ignore[assignment]
        self.former: list[Bookmark] = place.former_files  # type: ignore[assignment]
        self._alike: defaultdict[tuple[str, int], set[str]] = defaultdict(set)
        for name, bookmark in self.current.items():
            self._alike[_family(bookmark)].add(name)

    def put(self, name: str, bookmark: Bookmark) -> None:
        self._remove(name)
        self.current[name] = bookmark
        self._alike[_family(bookmark)].add(name)
        self._place.positions[name] = bookmark["records"]

    def retire(self, name: str) -> None:
        """Keep a file's bookmark among the former ones, since the file is gone or holds other records now."""
        bookmark = self._remove(name)
        if bookmark and bookmark["records"]:
            self.former.append(bookmark)
            del self.former[:-MOST_FORMER_FILES]
        for by_partition in self._place.positions, self._place.clocks, self._place.recent:
            by_partition.pop(name, None)

    def current_like(self, bookmark: Bookmark) -> dict[str, Bookmark]:
        """Return the bookmarks of the files that open as this one's does."""
        return {name: self.current[name] for name in sorted(self._alike.get(_family(bookmark), ()))}

    def former_like(self, bookmark: Bookmark) -> list[Bookmark]:
        return [former for former in self.former if _family(former) == _family(bookmark)]

    def _remove(self, name: str) -> Bookmark | None:
        bookmark = self.current.pop(name, None)
        if bookmark:
            self._alike[_family(bookmark)].remove(name)
            if not self._alike[_family(bookmark)]:
                del self._alike[_family(bookmark)]
        return bookmark


def _family(bookmark: Bookmark) -> tuple[str, int]:
    return bookmark["log"], bookmark["opening"]


def _next_values(blocks: Iterator[Lines]) -> pa.Array:
    lines = next(blocks, None)
    return pa.array([], pa.binary()) if lines is None else lines.all_raw()


def _checksum(records: Lines, start: int) -> int:
    if not len(records):
        return start
    values = records.all_raw()
    size = pc.sum(pc.binary_length(values)).as_py()
    return zlib.crc32(values.buffers()[2][:size], start)
