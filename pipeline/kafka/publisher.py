"""Sends records with confluent-kafka, whose producer is written in C and is several times as fast as kafka-python's."""

import logging
import threading
from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaException, Producer
from kafka.errors import KafkaError

from conro.pipeline.kafka.fetcher import OUTAGE_SECONDS

BATCH_BYTES = 1 << 18
WAIT_SECONDS = 0.1

#: A topic, a partition (or None to go by the key), a key and a value.
Addressed = tuple[str, int | None, bytes | None, bytes]


class Publisher:
    """An idempotent producer. Its failures are raised as kafka-python's errors, so that callers catch one kind."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._lock = threading.Lock()
        self._failures: list[Any] = []
        settings = {
            "enable.idempotence": True,
            "delivery.timeout.ms": OUTAGE_SECONDS * 1000,
            "linger.ms": 20,
            "batch.size": BATCH_BYTES,
            "message.max.bytes": 1 << 20,
            "partitioner": "murmur2_random",  # A key goes to the same partition as with Kafka's Java client.
            "allow.auto.create.topics": False,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._failures.append(error),
            "logger": logging.getLogger("confluent_kafka"),
        }
        try:
            self._producer = Producer(options | settings)
        except KafkaException as error:
            raise KafkaError(error.args[0].str()) from error

    def publish(self, records: Iterable[Addressed]) -> None:
        """Send the records, and return once the broker has them all."""
        with self._lock:
            self._failures.clear()
            try:
                for record in records:
                    self._enqueue(*record)
            except KafkaException as error:
                self._failures.append(error.args[0])
            while self._producer.flush(WAIT_SECONDS):  # Short waits let Ctrl-C through.
                pass
            if self._failures:
                raise KafkaError(self._failures[0].str())

    def close(self) -> None:
        """Drop whatever an interrupted call left unsent."""
        self._producer.purge()

    def _enqueue(self, topic: str, partition: int | None, key: bytes | None, value: bytes) -> None:
        while True:
            try:
                self._producer.produce(topic, value, key, -1 if partition is None else partition)
                return
            except BufferError:
                self._producer.flush(WAIT_SECONDS)
