"""A block of raw records, and the splitting of each into CSV fields.

A CSV library would let one stray quote swallow the lines after it, and would not say which line it gave up on. Here a
record is one line and fails alone. Its content, which is most of its bytes, is never split.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import cells_of, offsets_of
from conro.sessionizer.files import line_kernels
from conro.sessionizer.files.line_kernels import BAD_QUOTES, CR

__all__ = ["BAD_QUOTES", "Fields", "Lines", "copied"]


@dataclass(frozen=True)
class Lines:
    """Record i is `data[starts[i]:ends[i]]`. `positions[i]` is its line number, or its offset in a partition."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    positions: np.ndarray

    @classmethod
    def of_text(cls, text: bytes | memoryview, first_line: int = 1) -> "Lines":
        data = np.frombuffer(memoryview(text).toreadonly(), np.uint8)
        ends = line_kernels.line_ends(data)
        starts = np.append(0, ends + 1)[:-1]
        return cls(data, starts, ends, np.arange(len(ends)) + first_line)

    @classmethod
    def of_records(cls, records: Sequence[bytes], positions: Sequence[int]) -> "Lines":
        bounds = offsets_of(np.fromiter(map(len, records), np.int64, len(records)))
        return cls(np.frombuffer(b"".join(records), np.uint8), bounds[:-1], bounds[1:], np.array(positions, np.int64))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: np.ndarray | slice) -> "Lines":
        chosen = (np.ascontiguousarray(column[rows]) for column in (self.starts, self.ends, self.positions))
        return Lines(self.data, *chosen)

    def raw(self, row: int) -> bytes:
        """Return one record, without its line ending."""
        return self.data[self.starts[row] : self.ends[row]].tobytes().rstrip(b"\r\n")

    def all_raw(self) -> pa.Array:
        """Return a file's records as a binary column, without their line endings. No record may be empty."""
        ends = np.where(self.data[self.ends - 1] == CR, self.ends - 1, self.ends)
        return copied(self.data, self.starts, ends, pa.binary())

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """Tell which records are blank or hold only separators, and which are JSON objects."""
        return line_kernels.classify(self.data, self.starts, self.ends)

    def split(self, separator: str, most: int, rest_is_free: bool = False) -> "Fields":
        """Find the first `most` fields of each record. With `rest_is_free`, all that follows counts as one more."""
        found = line_kernels.split(self.data, self.starts, self.ends, ord(separator), most, rest_is_free)
        return Fields(self.data, *found)


@dataclass(frozen=True)
class Fields:
    """Where the fields of a block's records lie. A field's span includes its quotes, but no spaces around it."""

    data: np.ndarray
    counts: np.ndarray  # how many fields each record has, or BAD_QUOTES
    starts: np.ndarray  # [field, record]
    ends: np.ndarray  # [field, record]

    def columns(self, fields: Sequence[int], rows: np.ndarray) -> list[pa.Array]:
        """Return these fields of these records, unquoted. The rows must ascend.

        A column holds strings if it is all ASCII. Otherwise it holds bytes, whose encoding the caller must check.
        """
        starts, ends = self.starts.take(fields, axis=0), self.ends.take(fields, axis=0)
        if len(rows) < len(self.counts):
            starts, ends = starts.take(rows, axis=1), ends.take(rows, axis=1)
        bounds, text = line_kernels.copy_spans(self.data, starts, ends, True)
        return [_column(its - its[0], text[its[0] : its[-1]]) for its in bounds]


def copied(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Return some spans of the data as a string or binary column."""
    bounds, text = line_kernels.copy_spans(data, starts[np.newaxis], ends[np.newaxis], False)
    return cells_of(bounds[0], text, kind)


def _column(bounds: np.ndarray, text: np.ndarray) -> pa.Array:
    is_ascii = text.max(initial=0) < 128
    return cells_of(bounds, text, pa.string() if is_ascii else pa.binary())
