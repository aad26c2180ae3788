"""Copying short texts, which is much of the work on an event. Arrow's general kernel takes twice as long."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit, types
from numba.core.cgutils import raw_memcpy
from numba.extending import intrinsic

from conro.sessionizer.columnar.columns import bytes_of, cells_of
from conro.sessionizer.files.line_kernels import copy_spans

#: A text up to this long is copied as this many bytes, with no branch on its length. The next one overwrites the rest.
_STRIDE = 32


class Spans(NamedTuple):
    """Text i is `data[starts[i]:ends[i]]`."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array) -> "Spans":
        """Of strings or binaries, none of them null."""
        bounds, data = bytes_of(texts)
        return cls(data, bounds[:-1], bounds[1:])

    @property
    def frozen(self) -> "Spans":
        return Spans._make(map(_frozen, self))

    def gather(self, rows: np.ndarray) -> pa.Array:
        bounds, data = copy_spans(self.data, self.starts[rows], self.ends[rows], False)
        return cells_of(bounds, data, pa.string())


def taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    return table.take(rows)


def _frozen(array: np.ndarray) -> np.ndarray:
    """numba would compile a kernel anew for each mix of writable and read-only arguments."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@intrinsic
def _move(_: Any, target: Any, to: Any, source: Any, at: Any, size: Any) -> Any:
    """memcpy. Given a constant size, it becomes one or two instructions."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        raw_memcpy(builder, builder.gep(given[0], [given[1]]), builder.gep(given[2], [given[3]]), given[4], 1)

    return types.void(target, types.intp, source, types.intp, types.intp), build


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """To its first item. A pointer has no negative indices to check for, and no references to count."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.make_array(signature.args[0])(context, builder, given[0]).data

    return types.CPointer(array.dtype)(array), build


@njit(cache=True, nogil=True)
def room_for(size: int) -> np.ndarray:
    """What `copy_text` may write so many bytes to."""
    if size >= 1 << 31:
        raise OverflowError("more than 2 GB of text in one batch")
    return np.empty(size + _STRIDE, np.uint8)


@njit(inline="always")
def copy_text(target: Any, to: int, source: Any, at: int, size: int, source_size: int) -> None:
    """From one `pointer` to another."""
    if size <= _STRIDE and at + _STRIDE <= source_size:
        _move(target, to, source, at, _STRIDE)
    else:
        _move(target, to, source, at, size)
