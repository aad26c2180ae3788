"""Sends records with kafka-python: one by one, or as batches that are packed already."""

from collections.abc import Iterable
from typing import Any

from kafka import KafkaProducer
from kafka.producer import record_accumulator
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecordsBuilder

from conro.pipeline.kafka.fetcher import OUTAGE_SECONDS

BATCH_BYTES = 1 << 18
#: A topic, a partition (or None for any), a key and a value.
Addressed = tuple[str, int | None, bytes | None, bytes]


class Packed(bytes):
    """As a value, it stands for so many records, as a batch holds them in lz4."""

    size: int


class _Filled(DefaultRecordBatchBuilder):
    __slots__ = ()

    def append(self, *_: Any) -> None:
        """There is no room."""

    def _maybe_compress(self) -> bool:
        return True


class _Builder(MemoryRecordsBuilder):
    """The client still numbers, checksums and retries the batch. It has no setting for this: see setup.py."""

    __slots__ = ()

    def append(self, timestamp: int | None, key: bytes | None, value: Any, headers: Any = None) -> Any:
        if not isinstance(packed := getattr(value, "obj", None), Packed):
            return super().append(timestamp, key, value, headers)
        if self.next_offset():  # so it starts a batch of its own
            return None
        metadata, batch = super().append(timestamp, None, b""), self._builder
        batch._buffer[batch.header_size_in_bytes() :] = packed
        batch._num_records, batch._last_offset, batch.__class__ = packed.size, packed.size - 1, _Filled
        self.skip(packed.size - 1)
        return metadata


class Publisher:
    def __init__(self, options: dict[str, Any]) -> None:
        record_accumulator.MemoryRecordsBuilder = _Builder
        self._producer = KafkaProducer(
            **options,
            delivery_timeout_ms=OUTAGE_SECONDS * 1000,
            max_block_ms=OUTAGE_SECONDS * 1000,
            linger_ms=20,
            batch_size=BATCH_BYTES,
            compression_type="lz4",
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        # A batch that is too large for its topic would be split, and a packed one's second half could fail unheard.
        sender, can_split = self._producer._sender, self._producer._sender._can_split
        sender._can_split = lambda batch, error: (
            len(batch._record_futures) == batch.record_count and can_split(batch, error)
        )

    def publish(self, records: Iterable[Addressed]) -> None:
        """Returns once the broker has them all."""
        sent = [  # the client takes no subclass of bytes
            self._producer.send(topic, memoryview(value) if type(value) is Packed else value, key, partition=partition)
            for topic, partition, key, value in records
        ]
        self._producer.flush()
        for future in sent:
            if future.failed():
                raise future.exception

    def close(self) -> None:
        self._producer.close(timeout=1)
