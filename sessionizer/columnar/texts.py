"""Copying short texts, which is much of the work on an event. Arrow's general kernel takes twice as long."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from llvmlite import ir
from numba import njit, types
from numba.core.cgutils import int32_t, raw_memcpy
from numba.extending import intrinsic

from conro.sessionizer.columnar.columns import bytes_of, cells_of, whole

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
        bounds, data = _gather(*self.frozen, _frozen(rows.astype(np.int64, copy=False)))
        return cells_of(bounds, data, pa.string())


def taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """`table.take`, for rows that are known to exist."""
    indices = pa.array(rows := rows.astype(np.int64, copy=False))

    def take(column: pa.Array) -> pa.Array:
        if column.type == pa.string() and not column.null_count:
            return Spans.of(column).gather(rows)
        return pc.take(column, indices, boundscheck=False)

    return pa.table([take(whole(column)) for column in table.columns], schema=table.schema)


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
def prefetch(_: Any, source: Any, at: Any) -> Any:
    """Asks for 128 bytes that will soon be read. It is only a hint, so they need not exist."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [given[0].type, int32_t, int32_t, int32_t])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [given[0].type], kind)
        for line in 0, 64:
            place = builder.gep(given[0], [builder.add(given[1], given[1].type(line))])
            builder.call(hint, [place, int32_t(0), int32_t(3), int32_t(1)])  # to read, into every cache, as data

    return types.void(source, types.intp), build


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


@njit(cache=True, nogil=True)
def _gather(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(data):  # as several of every log's columns are
        return np.zeros(len(rows) + 1, np.int32), room_for(0)[:0]
    bounds, firsts, size = np.empty(len(rows) + 1, np.int32), np.empty(len(rows), np.int32), 0
    for i in range(len(rows)):
        row = np.uint64(rows[i])  # unsigned: no check for a negative index
        bounds[i], firsts[i] = size, starts[row]
        size += ends[row] - starts[row]
    bounds[-1], out = size, room_for(size)
    target, source, to = pointer(out), pointer(data), pointer(bounds)
    for i in range(len(rows)):
        copy_text(target, to[i], source, firsts[i], to[i + 1] - to[i], len(data))
    return bounds, out[:size]
