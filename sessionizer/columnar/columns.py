"""Arrow columns as numpy sees them, and as bytes."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

Column: TypeAlias = pa.Array | pa.ChunkedArray
Columns: TypeAlias = dict[str, pa.Array]
_PACKING = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


def whole(column: Column) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def millis(column: Column) -> np.ndarray:
    return whole(column).cast(pa.int64()).to_numpy()


def marked(flags: Column) -> np.ndarray:
    """A null is no mark."""
    return whole(flags).fill_null(False).to_numpy(zero_copy_only=False)


def bytes_of(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Of strings or binaries with no null: cell i is `data[bounds[i]:bounds[i + 1]]`."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32, len(cells) + 1, 4 * cells.offset)
    return bounds, np.frombuffer(data or b"", np.uint8)


def cells_of(bounds: np.ndarray, data: np.ndarray, kind: pa.DataType) -> pa.Array:
    """The reverse of `bytes_of`."""
    return pa.Array.from_buffers(kind, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(offsets: np.ndarray) -> np.ndarray:
    """For each item of a list column, the row that it belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def as_rows(table: pa.Table) -> list[dict[str, Any]]:
    """With times in milliseconds."""
    fields = (field.with_type(pa.int64()) if pa.types.is_timestamp(field.type) else field for field in table.schema)
    return table.cast(pa.schema(fields)).to_pylist()


def to_bytes(table: pa.Table) -> bytes:
    """Arrow IPC, compressed. Unlike a pickle, it leaves the rest of a slice's parent behind."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_PACKING) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def from_bytes(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()
