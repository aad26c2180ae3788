"""Sends records with kafka-python. It encodes each in Python; fast_publisher.py does the same in C."""

from collections.abc import Iterable
from typing import Any, Protocol

from kafka import KafkaProducer

from conro.pipeline.fetcher import OUTAGE_SECONDS

Records = Iterable[tuple[bytes | None, bytes]]


class Publisher(Protocol):
    def publish(self, topic: str, records: Records, partition: int | None) -> None:
        """Send keys and values, and return once the broker has them all."""

    def close(self) -> None: ...


class PlainPublisher:
    def __init__(self, options: dict[str, Any]) -> None:
        self._producer = KafkaProducer(
            **options,
            delivery_timeout_ms=OUTAGE_SECONDS * 1000,
            max_block_ms=OUTAGE_SECONDS * 1000,
            linger_ms=20,
            batch_size=1 << 18,
            compression_type="lz4",
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )

    def publish(self, topic: str, records: Records, partition: int | None) -> None:
        sent = [self._producer.send(topic, value, key, partition=partition) for key, value in records]
        self._producer.flush()
        for future in sent:
            if future.failed():
                raise future.exception

    def close(self) -> None:
        self._producer.close(timeout=1)
