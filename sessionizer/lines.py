"""A block of raw records, and the cutting of each into CSV fields.

A CSV library would let one stray quote swallow the lines after it, and would not say which line it gave up on.
Here a record is one line, it fails alone, and its content (most of its bytes) is never scanned.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numba import njit, types

from conro.sessionizer.columns import offsets_of

QUOTE, SPACE, TAB, CR, LF = b'" \t\r\n'
BAD_QUOTES = -1
# The C library's, which move many bytes at a step.
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_memcpy = types.ExternalFunction("memcpy", types.uintp(types.uintp, types.uintp, types.uintp))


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
        return Lines(self.data, self.starts[rows], self.ends[rows], self.positions[rows])

    def raw(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]].tobytes().rstrip(b"\r\n")

    def all_raw(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[a:b].rstrip(b"\r\n") for a, b in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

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
    spans: np.ndarray  # [field, record, (start, end)]

    def column(self, field: int, rows: np.ndarray) -> pa.Array:
        """One field of the given records, unquoted and trimmed."""
        return gather(self.data, self.spans[field], rows, unquote=True)


def gather(data: np.ndarray, spans: np.ndarray, rows: np.ndarray, unquote: bool) -> pa.Array:
    """The given spans of bytes as an array: of strings if they are all ASCII, which then need no further check."""
    bounds, picked = _gather(data, spans, rows, unquote)
    kind = pa.string() if picked.max(initial=0) < 128 else pa.binary()
    return pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(bounds), pa.py_buffer(picked)])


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
    counts, spans = np.empty(len(starts), np.int32), np.zeros((most, len(starts), 2), np.int32)
    for row in range(len(starts)):
        at, end, count = starts[row], ends[row], 0
        while at < end and data[end - 1] in (CR, LF):
            end -= 1
        while at <= end:
            if rest_is_free and count == most:
                count += 1
                break
            while at < end and data[at] == SPACE:
                at += 1
            first = at
            if at < end and data[at] == QUOTE:
                at += 1
                while at < end and (data[at] != QUOTE or (at + 1 < end and data[at + 1] == QUOTE)):
                    at += 2 if data[at] == QUOTE else 1
                last = at = at + 1
                while at < end and data[at] == SPACE:
                    at += 1
                if at > end or (at < end and data[at] != separator):
                    count = BAD_QUOTES
                    break
            else:
                while at < end and data[np.uint64(at)] != separator:  # unsigned: no check for a negative index
                    at += 1
                last = at
                while last > first and data[last - 1] == SPACE:
                    last -= 1
            if count < most:
                spans[count, row, 0], spans[count, row, 1] = first, last
            count += 1
            at += 1
        counts[row] = count
    return counts, spans


@njit(cache=True, nogil=True)
def _gather(data: np.ndarray, spans: np.ndarray, rows: np.ndarray, unquote: bool) -> tuple[np.ndarray, np.ndarray]:
    size = 0
    for row in rows:
        size += spans[row, 1] - spans[row, 0]
    bounds, out, size = np.zeros(len(rows) + 1, np.int32), np.empty(size, np.uint8), 0
    for i, row in enumerate(rows):
        at, end = spans[row, 0], spans[row, 1]
        if unquote and at < end and data[at] == QUOTE:
            at += 1
            while at < end - 1:
                out[size] = data[at]
                size += 1
                at += 2 if data[at] == QUOTE else 1
        else:
            _memcpy(out.ctypes.data + np.uint64(size), data.ctypes.data + np.uint64(at), end - at)
            size += end - at
        bounds[i + 1] = size
    return bounds, out[:size]
