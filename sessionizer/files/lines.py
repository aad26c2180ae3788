"""A block of raw records, and the cutting of each into CSV fields.

A CSV library would let one stray quote swallow the lines after it, and would not say which line it gave up on.
Here a record is one line, it fails alone, and its content (most of its bytes) is never scanned.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit, types

from conro.sessionizer.columnar.columns import cells_of, offsets_of
from conro.sessionizer.columnar.texts import Spans, copy_text, pointer, prefetch, room_for

QUOTE, SPACE, TAB, CR, LF = b'" \t\r\n'
BAD_QUOTES = -1
_AHEAD = 12  # by so many records, the cache is told what comes next
# The C library's, which looks at many bytes at a step.
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


@dataclass(frozen=True)
class Lines:
    """Record i is `data[starts[i]:ends[i]]`; `positions[i]` is its line number or its offset in a partition."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    positions: np.ndarray

    @classmethod
    def of_text(cls, text: bytes | memoryview, first_line: int = 1) -> "Lines":
        data = np.frombuffer(memoryview(text).toreadonly(), np.uint8)
        ends = _line_ends(data)
        if len(data) and data[-1] != LF:
            ends = np.append(ends, len(data))
        return cls(data, np.append(0, ends + 1)[:-1], ends, np.arange(len(ends)) + first_line)

    @classmethod
    def of_records(cls, records: Sequence[bytes], positions: Sequence[int]) -> "Lines":
        bounds = offsets_of(np.fromiter(map(len, records), np.int64, len(records)))
        return cls(np.frombuffer(b"".join(records), np.uint8), bounds[:-1], bounds[1:], np.array(positions, np.int64))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: np.ndarray | slice) -> "Lines":
        return Lines(self.data, *(np.ascontiguousarray(its[rows]) for its in (self.starts, self.ends, self.positions)))

    def raw(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes().rstrip(b"\r\n")

    def all_raw(self) -> pa.Array:
        """Of a file's lines, none of them empty."""
        ends = self.ends - (self.data[self.ends - 1] == CR)
        return Spans(self.data, self.starts, ends).gather(np.arange(len(self))).view(pa.binary())

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """Which records are blank (or only separators), and which are JSON objects."""
        return _shapes(self.data, self.starts, self.ends)

    def split(self, separator: str, most: int, rest_is_free: bool = False) -> "Fields":
        """Cut out the first `most` fields. With `rest_is_free`, whatever follows them counts as one more."""
        counts, spans = _split(self.data, self.starts, self.ends, ord(separator), most, rest_is_free)
        return Fields(self.data, counts, spans)


@dataclass(frozen=True)
class Fields:
    data: np.ndarray
    counts: np.ndarray  # fields in each record, or BAD_QUOTES
    spans: np.ndarray  # [record, field, (start, end)]

    def columns(self, fields: Sequence[int], rows: np.ndarray) -> list[pa.Array]:
        """Of the given records, unquoted and trimmed. Strings if all ASCII, and otherwise bytes to be checked."""
        bounds, text, firsts = _gather(self.data, self.spans, np.array(fields, np.int64), rows)
        parts = [text[first : first + its[-1]] for first, its in zip(firsts, bounds, strict=True)]
        return [
            cells_of(its, part, pa.string() if part.max(initial=0) < 128 else pa.binary())
            for its, part in zip(bounds, parts, strict=True)
        ]


@njit(cache=True, nogil=True)
def _line_ends(data: np.ndarray) -> np.ndarray:
    ends = np.empty(len(data), np.int32)  # only the pages that are written cost anything
    start, count, at = np.int64(data.ctypes.data), 0, 0
    while at < len(data):
        found = _memchr(start + at, LF, len(data) - at)
        if found == 0:
            break
        ends[count], count, at = found - start, count + 1, found - start + 1
    return ends[:count].astype(np.int64)


@njit(cache=True, nogil=True)
def _shapes(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blank, json = np.zeros(len(starts), np.bool_), np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        while at < end and data[at] in (SPACE, TAB, CR, LF, QUOTE, 44, 59, 124):  # , ; |
            at += 1
        blank[row] = at == end
        if at < end and data[at] == 123:  # CERT's ids open with a brace too, but no quote follows theirs
            at += 1
            while at < end and data[at] <= SPACE:
                at += 1
            json[row] = at < end and data[at] == QUOTE
    return blank, json


@njit(cache=True, nogil=True)
def _split(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, separator: int, most: int, rest_is_free: bool
) -> tuple[np.ndarray, np.ndarray]:
    counts, spans = np.empty(len(starts), np.int32), np.zeros((len(starts), most, 2), np.int32)
    text, address = pointer(data), np.int64(data.ctypes.data)
    for row in range(len(starts)):
        prefetch(text, starts[min(row + _AHEAD, len(starts) - 1)])
        at, end, count = np.int64(starts[row]), np.int64(ends[row]), 0
        while at < end and (text[end - 1] == CR or text[end - 1] == LF):
            end -= 1
        while at <= end:
            if rest_is_free and count == most:
                count += 1
                break
            while at < end and text[at] == SPACE:
                at += 1
            first = at
            if at < end and text[at] == QUOTE:
                at += 1
                while at < end and (text[at] != QUOTE or (at + 1 < end and text[at + 1] == QUOTE)):
                    at += 2 if text[at] == QUOTE else 1
                last = at = at + 1
                while at < end and text[at] == SPACE:
                    at += 1
                if at > end or (at < end and text[at] != separator):
                    count = BAD_QUOTES
                    break
            else:
                found = _memchr(address + at, separator, end - at)
                last = at = found - address if found else end
                while last > first and text[last - 1] == SPACE:
                    last -= 1
            if count < most:
                spans[row, count, 0], spans[row, count, 1] = first, last
            count += 1
            at += 1
        counts[row] = count
    return counts, spans


@njit(cache=True, nogil=True)
def _gather(data: np.ndarray, spans: np.ndarray, fields: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """All the fields in one pass, since each record is a miss of the cache. Each gets its own stretch of the text."""
    sizes, width = np.full(len(fields), len(room_for(0))), 2 * spans.shape[1]
    edges, wanted, size, source = pointer(spans), pointer(fields), pointer(sizes), pointer(data)
    for row in rows:
        for k in range(len(fields)):
            size[k] += edges[row * width + 2 * wanted[k] + 1] - edges[row * width + 2 * wanted[k]]
    firsts, text = np.cumsum(sizes) - sizes, room_for(sizes.sum())
    bounds, target = np.zeros((len(fields), len(rows) + 1), np.int32), pointer(text)
    for i in range(len(rows)):
        prefetch(source, edges[rows[min(i + _AHEAD, len(rows) - 1)] * width])
        for k in range(len(fields)):
            place = rows[i] * width + 2 * wanted[k]
            at, end, to = np.int64(edges[place]), np.int64(edges[place + 1]), firsts[k] + bounds[k, i]
            if at < end and source[at] == QUOTE:
                at += 1
                while at < end - 1:
                    target[to] = source[at]
                    to += 1
                    at += 2 if source[at] == QUOTE else 1
            else:
                copy_text(target, to, source, at, end - at, len(data))
                to += end - at
            bounds[k, i + 1] = to - firsts[k]
    return bounds, text, firsts
