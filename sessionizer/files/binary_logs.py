"""Reads the records of Windows' .evtx files as XML, and those of Parquet files as JSON."""

import io
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.unpacking import Allowance, reading

EVTX, PARQUET = b"ElfFile\0", b"PAR1"
#: Neither format can be read in order, so a file that is compressed or in a tar archive is held in memory.
MOST_HELD_BYTES = 512 << 20
MOST_ROW_GROUP_BYTES = 1 << 30
MOST_ROW_GROUP_VALUES = 500_000_000
MOST_RECORD_VALUES = 2000  # on average, with those of its arrays
_BATCH_RECORDS = 10_000
_BATCH_BYTES = 64 << 20
_EVTX_HEADER_BYTES, _EVTX_CHUNK_BYTES = 4096, 65536


def binary_records(name: str, top: bytes, stream: IO[bytes]) -> Iterator[list[bytes]]:
    """Yield the file's records in batches. `top` is what has been read of the stream already."""
    with reading(name):
        if not _can_seek(stream):
            stream = io.BytesIO(top + stream.read(MOST_HELD_BYTES))
            if len(stream.getbuffer()) > MOST_HELD_BYTES:
                raise InputError(f"{name}: past {MOST_HELD_BYTES >> 20} MB, such a file must be unpacked first")
        size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        allowance = Allowance(name, size)
        for batch in _evtx(name, stream, top, size) if top.startswith(EVTX) else _parquet(name, stream):
            allowance.spend(sum(map(len, batch)))
            yield batch


def _can_seek(stream: IO[bytes]) -> bool:
    try:
        return stream.seekable()
    except AttributeError:  # A member of a tar archive that is read as a stream raises this.
        return False


def _evtx(name: str, stream: IO[bytes], top: bytes, size: int) -> Iterator[list[bytes]]:
    import evtx

    chunks = int.from_bytes(top[42:44], "little")
    if size < _EVTX_HEADER_BYTES + chunks * _EVTX_CHUNK_BYTES:
        raise InputError(f"{name}: cannot be read: it is cut short")
    batch: list[bytes] = []
    held = 0
    try:
        for record in evtx.PyEvtxParser(stream, number_of_threads=1).records():
            # A damaged record comes as an exception object. It is passed on, to be rejected alone.
            batch.append(record["data"].encode() if isinstance(record, dict) else b"<Event damaged</Event>")
            held += len(batch[-1])
            if len(batch) >= _BATCH_RECORDS or held > _BATCH_BYTES:
                yield batch
                batch = []
                held = 0
    except RuntimeError as error:
        raise InputError(f"{name}: cannot be read: {error}") from error
    yield batch


def _parquet(name: str, stream: IO[bytes]) -> Iterator[list[bytes]]:
    import duckdb
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(stream)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        values = sum(group.column(k).num_values for k in range(group.num_columns))
        if group.total_byte_size > MOST_ROW_GROUP_BYTES or values > MOST_ROW_GROUP_VALUES:
            raise InputError(f"{name}: a row group is past the limit of 1 GiB or {MOST_ROW_GROUP_VALUES:,} values")
        if values > max(group.num_rows, _BATCH_RECORDS) * MOST_RECORD_VALUES:
            raise InputError(f"{name}: its records are past the limit of {MOST_RECORD_VALUES:,} values each")
    # Texts stay dictionary-encoded, so that a long one that is repeated takes no room until its size is known.
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=texts)
    with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as database:
        for batch in file.iter_batches(_BATCH_RECORDS, use_threads=False):
            table = pa.table([_portable(column) for column in batch.columns], batch.schema.names)
            for part in _small_parts(name, table):
                try:
                    records = database.from_arrow(part).set_alias("conro_row").project("to_json(conro_row)")
                    yield records.to_arrow_table()[0].cast(pa.binary()).to_pylist()
                except duckdb.Error as error:
                    raise InputError(f"{name}: cannot be read: {error}") from error


def _small_parts(name: str, table: pa.Table) -> Iterator[pa.Table]:
    """Halve the table until each part's texts, spelt out, are small enough."""
    if sum(_text_bytes(chunk) for column in table.columns for chunk in column.chunks) <= _BATCH_BYTES:
        yield table
    elif len(table) == 1:
        raise InputError(f"{name}: a record is larger than {_BATCH_BYTES >> 20} MB")
    else:
        for half in table[: len(table) // 2], table[len(table) // 2 :]:
            yield from _small_parts(name, half)


def _text_bytes(column: Any) -> int:
    if pa.types.is_dictionary(column.type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    if pa.types.is_struct(column.type):
        return sum(map(_text_bytes, column.flatten()))
    if pa.types.is_map(column.type):
        column = column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))
    return _text_bytes(column.flatten()) if pa.types.is_nested(column.type) else 0


def _portable(column: pa.Array) -> pa.Array:
    """Turn a column of times into milliseconds, which need no time zone."""
    if not pa.types.is_timestamp(column.type):
        return column
    return column.cast(pa.timestamp("ms", column.type.tz), safe=False).cast(pa.int64())
