"""Convert Arrow columns to and from numpy arrays and bytes."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray
Columns: TypeAlias = dict[str, pa.Array]
_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
#: Most columns that are not blank show it within this many bytes.
_FIRST_BYTES = 1024


def whole(column: Column) -> pa.Array:
    """Return the column as a single array. It is copied only if it has several chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def millis(column: Column) -> np.ndarray:
    """Return a column of times as milliseconds since 1970."""
    return whole(column).cast(pa.int64()).to_numpy()


def marked(flags: Column) -> np.ndarray:
    """Return a boolean column as a numpy array, in which a null is false."""
    flags = whole(flags)
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def where_text(texts: Column, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
    """Mark the texts that pass a test. In a dictionary-encoded column, only the dictionary is tested."""
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    return np.concatenate([np.zeros(0, bool), *(_where_in_chunk(chunk, test) for chunk in chunks)])


def has_text(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Mark the texts that are not empty."""
    return where_text(column, lambda texts: pc.not_equal(texts, ""))


def _where_in_chunk(texts: pa.Array, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
    if not pa.types.is_dictionary(texts.type):
        return marked(test(texts))
    passes = marked(test(texts.dictionary))
    if passes.all() or not passes.any():
        return np.full(len(texts), passes.any())
    return passes.take(texts.indices.to_numpy())


def bytes_of(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the `bounds` and `data` of a string or binary array. Cell i is `data[bounds[i]:bounds[i + 1]]`."""
    if cells.type not in (pa.string(), pa.binary()):
        raise TypeError(f"expected strings or binaries with 32-bit offsets, not {cells.type}")
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32, len(cells) + 1, 4 * cells.offset)
    return bounds, np.frombuffer(data or b"", np.uint8)


def cells_of(bounds: np.ndarray, data: np.ndarray, kind: pa.DataType) -> pa.Array:
    """Make a string or binary array of 32-bit `bounds` and `data`, as `bytes_of` returns them."""
    return pa.Array.from_buffers(kind, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


def without_nulls(texts: pa.Array) -> pa.Array:
    """Put an empty text in place of each null. If the nulls take up no bytes, as is usual, nothing is copied."""
    if not texts.null_count:
        return texts
    bounds, data = bytes_of(texts)
    if (texts.is_null().to_numpy(zero_copy_only=False) & (bounds[1:] != bounds[:-1])).any():
        return texts.fill_null("")
    return cells_of(bounds, data, texts.type)


def is_blank(column: pa.Array) -> bool:
    """Tell whether a column holds nothing but empty strings, or nothing but zeros."""
    if column.null_count:
        return False
    if column.type == pa.string():
        bounds, _ = bytes_of(column)
        return bool(bounds[0] == bounds[-1])
    if not pa.types.is_integer(column.type) and not pa.types.is_floating(column.type):
        return False
    data = column.to_numpy().view(np.uint8)
    return not data[:_FIRST_BYTES].max(initial=0) and not data.max(initial=0)


def blank_column(kind: pa.DataType, length: int) -> pa.Array:
    """Return the column of a field that nothing is known of: empty texts, or zeros. All such share their memory."""
    zeros = _zeros((8 * length + 8).bit_length())
    if kind == pa.string():
        return pa.Array.from_buffers(kind, length, [None, zeros[: 4 * length + 4], zeros[:0]])
    return pa.Array.from_buffers(kind, length, [None, zeros[: (length * kind.bit_width + 7) // 8]])


def blank_texts(length: int) -> pa.Array:
    return blank_column(pa.string(), length)


@cache
def _zeros(size_bits: int) -> pa.Buffer:
    """Return a buffer of 2 ** `size_bits` zeros. It is never written, so the system gives it next to no memory."""
    return pa.py_buffer(bytes(1 << size_bits))


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Return where each list of these lengths begins, followed by where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(offsets: np.ndarray) -> np.ndarray:
    """Return, for each item of a list column, the row that it belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def as_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Return the rows as dictionaries, with times in milliseconds."""
    fields = (field.with_type(pa.int64()) if pa.types.is_timestamp(field.type) else field for field in table.schema)
    return table.cast(pa.schema(fields)).to_pylist()


def to_bytes(table: pa.Table) -> bytes:
    """Serialise a table as compressed Arrow IPC. Unlike a pickle, this holds only the rows of a slice."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_PACKING) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def from_bytes(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()
