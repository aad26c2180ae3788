"""Reads Kafka's record batches whole, and finds the records' values in them without a Python object for each.

This is the one module that uses private parts of kafka-python. It changes only the consumer that it creates, and a test
compares its results with those of the public consumer. The client still fetches, verifies checksums and leaves out
aborted transactions.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from kafka import TopicPartition
from kafka.codec import snappy_decode
from kafka.errors import CorruptRecordError, KafkaError
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from numba import njit

from conro.pipeline.kafka.fetcher import Fetcher, Offsets
from conro.sessionizer.files.lines import Lines

#: One call of `fetch` returns fewer than twice this many records, however small they are.
MOST_RECORDS = 50_000
#: Batches are decompressed until they come to this many bytes, and the others wait for a later call.
ENOUGH_BYTES = 16 << 20
#: A batch that decompresses to more than this is refused. Producers make batches of a few MB at most.
MOST_BATCH_BYTES = 128 << 20
SMALLEST_RECORD_BYTES = 7

_STREAMED_CODECS = {
    DefaultRecordBatch.CODEC_GZIP: "gzip",
    DefaultRecordBatch.CODEC_LZ4: "lz4",
    DefaultRecordBatch.CODEC_ZSTD: "zstd",
}


class Unpacked(NamedTuple):
    """The records of one batch, decompressed but not yet told apart."""

    records: bytes | memoryview
    size: int  # The number of records.
    base_offset: int


class _WholeBatch:
    """Stands in for a batch. It has a single record, at the batch's last offset, whose value is this object."""

    def __init__(self, batch: DefaultRecordBatch) -> None:
        self._batch = batch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __len__(self) -> int:
        return self._batch.size_in_bytes

    def __iter__(self) -> Iterator[DefaultRecord]:
        yield DefaultRecord(len(self), self._batch.last_offset, self._batch.max_timestamp, 0, None, self, [])

    def unpack(self) -> Unpacked:
        batch = self._batch
        records: bytes | memoryview = memoryview(batch._buffer)[batch.HEADER_STRUCT.size :]
        if batch.compression_type == batch.CODEC_SNAPPY:  # Snappy cannot expand enough to need a limit.
            records = snappy_decode(bytes(records))
        elif batch.compression_type != batch.CODEC_NONE:
            records = _decompress(records, _STREAMED_CODECS[batch.compression_type], batch.base_offset)
        return Unpacked(records, batch.records_count, batch.base_offset)


class _WholeBatches:
    """Stands in for the batches of one fetch from one partition."""

    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if batch is None:
            return None
        if not isinstance(batch, DefaultRecordBatch):
            raise KafkaError("a topic has records in a format from before Kafka 0.11")
        return batch if batch.is_control_batch else _WholeBatch(batch)


class BatchFetcher(Fetcher):
    """Fetches the values of records as columns."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__(options)
        # For each partition with fetched records that have not been returned yet: the next of them, and the rest.
        self._waiting: dict[TopicPartition, tuple[Lines, Iterator[Lines]]] = {}
        partition_records = self.consumer._fetcher.PartitionRecords
        self.consumer._fetcher.PartitionRecords = lambda offset, partition, records, **rest: partition_records(
            offset, partition, _WholeBatches(records), **rest
        )

    def assign(self, positions: Offsets) -> None:
        self._waiting.clear()
        super().assign(positions)

    def fetch(self, wanted: set[TopicPartition]) -> dict[TopicPartition, Lines]:
        """Return some more records of the wanted partitions, which take turns."""
        if not wanted & self._waiting.keys():
            starts = dict(self._positions)  # A position may lie within a batch.
            for partition, records in self.poll(wanted).items():
                self._keep(partition, _pieces([record.value for record in records], starts[partition]))
        fetched: dict[TopicPartition, Lines] = {}
        for partition in [partition for partition in self._waiting if partition in wanted]:
            if sum(map(len, fetched.values())) < MOST_RECORDS:
                fetched[partition], rest = self._waiting.pop(partition)
                self._keep(partition, rest)
        return fetched

    def position(self, partition: TopicPartition) -> int:
        if partition in self._waiting:
            return int(self._waiting[partition][0].positions[0])
        return super().position(partition)

    def _keep(self, partition: TopicPartition, pieces: Iterator[Lines]) -> None:
        if (piece := next(pieces, None)) is not None:
            self._waiting[partition] = piece, pieces


def _pieces(batches: Sequence[_WholeBatch], position: int) -> Iterator[Lines]:
    """Yield the batches' values from an offset on, in pieces that are neither empty nor over MOST_RECORDS."""
    group: list[Unpacked] = []
    size = 0
    for batch in batches:
        group.append(batch.unpack())
        size += len(group[-1].records)
        if size >= ENOUGH_BYTES or batch is batches[-1]:
            lines = values_of(group, position)
            group = []
            size = 0
            for start in range(0, len(lines), MOST_RECORDS):
                yield lines[start : start + MOST_RECORDS]


def _decompress(packed: bytes | memoryview, codec: str, offset: int) -> bytes:
    stream = pa.CompressedInputStream(pa.BufferReader(packed), codec)
    parts = []
    size = 0
    while part := stream.read(1 << 18):
        parts.append(part)
        size += len(part)
        if size > MOST_BATCH_BYTES:
            raise KafkaError(f"the batch at offset {offset} decompresses to over {MOST_BATCH_BYTES >> 20} MB")
    return b"".join(parts)


def values_of(batches: Sequence[Unpacked], position: int) -> Lines:
    """Return the values of the records from an offset on. A null value is returned as an empty one."""
    shapes = np.array([(len(batch.records), batch.size, batch.base_offset) for batch in batches], np.int64)
    data = np.frombuffer(b"".join(batch.records for batch in batches), np.uint8)
    if all(0 <= batch.size <= len(batch.records) // SMALLEST_RECORD_BYTES for batch in batches):
        starts, ends, offsets = np.empty((3, shapes[:, 1].sum()), np.int64)
        if _find_values(data, shapes, starts, ends, offsets):
            return Lines(data, starts, ends, offsets)[np.searchsorted(offsets, position) :]
    raise CorruptRecordError(f"a batch of records from offset {position} on is malformed")


@njit(cache=True, nogil=True, boundscheck=True)
def _find_values(
    data: np.ndarray, batches: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray
) -> bool:
    """Fill in where each value lies and what its offset is. Return whether the batches are well formed.

    A record is its length, a byte of attributes, its time and its offset within the batch, a key, a value, and headers.
    """
    row = at = 0
    for size, count, base_offset in batches:
        limit = at + size
        for _ in range(count):
            length, at = _varint(data, at, limit)
            end = at + length
            _, at = _varint(data, at + 1, limit)
            offset_delta, at = _varint(data, at, limit)
            key_size, at = _varint(data, at, limit)
            value_size, at = _varint(data, at + min(max(key_size, 0), size), limit)
            if value_size > size or not at + max(value_size, 0) < end <= limit:
                return False
            starts[row] = at
            ends[row] = at + max(value_size, 0)
            offsets[row] = base_offset + offset_delta
            row += 1
            at = end
        if at != limit:
            return False
    return True


@njit(inline="always")
def _varint(data: np.ndarray, at: int, limit: int) -> tuple[int, int]:
    """Read a zigzag varint. Return it and the index after it, which is past `limit` if the varint is cut short."""
    number = shift = 0
    while at < limit and shift < 64:
        number |= (data[at] & 127) << shift
        at += 1
        shift += 7
        if data[at - 1] < 128:
            return (number >> 1 & 0x7FFFFFFFFFFFFFFF) ^ -(number & 1), at
    return 0, limit + 1
