"""Has kafka-python give out each batch of records whole, and finds the records' values in it.

The client still fetches, checks the checksums, unpacks, and leaves out aborted transactions. What it would do next is
to make several Python objects of each record, which takes longer than all that conro does with it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from kafka import TopicPartition
from kafka.errors import CorruptRecordError, KafkaError
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from numba import njit

from conro.pipeline.kafka.fetcher import Fetcher
from conro.pipeline.kafka.sockets import read_in_large_pieces
from conro.sessionizer.files.lines import Lines

#: Of one fetch from one partition, which is 4 MB as it is stored.
MOST_BYTES = 1 << 30


class Unpacked(NamedTuple):
    """The value of the one record that stands for a batch. Its offset is the batch's last."""

    records: memoryview
    size: int  # how many there are
    base_offset: int


class _Whole(DefaultRecordBatch):
    __slots__ = ()

    def __iter__(self) -> Iterator[DefaultRecord]:
        super().__iter__()  # unpacks
        value = Unpacked(memoryview(self._buffer)[self._pos :], self.records_count, self.base_offset)
        yield DefaultRecord(self.size_in_bytes, self.last_offset, self.max_timestamp, 0, None, value, [])


class _WholeBatches:
    def __init__(self, records: Any) -> None:
        self._records = records

    def next_batch(self) -> Any:
        if (batch := self._records.next_batch()) is not None:
            if not isinstance(batch, DefaultRecordBatch):
                raise KafkaError("a topic has records in a format from before Kafka 0.11")
            batch.__class__ = _Whole
        return batch


class BatchFetcher(Fetcher):
    def __init__(self, options: dict[str, Any]) -> None:
        """The client has no setting for this, so setup.py admits only the version that the tests have met."""
        read_in_large_pieces()
        super().__init__(options)
        plain = self.consumer._fetcher.PartitionRecords
        self.consumer._fetcher.PartitionRecords = lambda offset, partition, records, **rest: plain(
            offset, partition, _WholeBatches(records), **rest
        )

    def fetch(self, wanted: set[TopicPartition]) -> dict[TopicPartition, Lines]:
        before = dict(self._positions)  # which may lie within a batch
        polled = self.poll(wanted)
        return {p: values_of([record.value for record in records], before[p]) for p, records in polled.items()}


def values_of(batches: Sequence[Unpacked], position: int) -> Lines:
    """From that offset on. A null is empty."""
    shapes = np.array([(len(batch.records), batch.size, batch.base_offset) for batch in batches], np.int64)
    if shapes[:, 0].sum() > MOST_BYTES:
        raise KafkaError(f"the records from offset {position} on unpack to over {MOST_BYTES >> 30} GB at once")
    data = np.concatenate([np.frombuffer(batch.records, np.uint8) for batch in batches])  # lets other threads run
    data.flags.writeable = False  # as a file's is, so that the same kernels serve
    starts, ends, offsets, is_sound = _find_values(data, shapes)
    if not is_sound:
        raise CorruptRecordError(f"a batch of records from offset {position} on is malformed")
    return Lines(data, starts, ends, offsets)[np.searchsorted(offsets, position) :]


@njit(cache=True, nogil=True)
def _find_values(data: np.ndarray, batches: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """A record is its length, a byte, its time and its offset within the batch, a key, a value, and headers."""
    is_sound = bool(((batches[:, 1] >= 0) & (batches[:, 1] <= batches[:, 0])).all())
    starts, ends, offsets = np.empty((3, batches[:, 1].sum() if is_sound else 0), np.int64)
    row = at = 0
    for size, count, base in batches:
        limit = at + size
        for _ in range(count if is_sound else 0):
            length, at = _varint(data, at, limit)
            end = at + length
            _, at = _varint(data, at + 1, limit)
            delta, at = _varint(data, at, limit)
            key, at = _varint(data, at, limit)
            value, at = _varint(data, at + min(max(key, 0), size), limit)
            if value > size or not at + max(value, 0) < end <= limit:
                return starts, ends, offsets, False
            starts[row], ends[row], offsets[row] = at, at + max(value, 0), base + delta
            row, at = row + 1, end
        is_sound &= at == limit
    return starts, ends, offsets, is_sound


@njit(inline="always")
def _varint(data: np.ndarray, at: int, limit: int) -> tuple[int, int]:
    """A zigzag number of seven bits a byte, and the place after it: past `limit`, if it does not end before that."""
    number = shift = 0
    while at < limit and shift < 64:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return (number >> 1 & 0x7FFFFFFFFFFFFFFF) ^ -(number & 1), at
    return 0, limit + 1
