"""Reads committed records from offsets that the caller keeps."""

from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import OffsetOutOfRangeError

POLL_MS = 200
#: How long a running stream waits for a broker to come back.
OUTAGE_SECONDS = 300
MOST_POLLED = 50_000

Offsets = dict[TopicPartition, int]


class Lost(Exception):
    """The partition in `args[0]` no longer has the offset that was asked for."""


def consumer(options: dict[str, Any]) -> KafkaConsumer:
    """Make a consumer with no group and no automatic reset, so that records lost to retention are noticed."""
    return KafkaConsumer(
        **options,
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="none",
        allow_auto_create_topics=False,
        max_poll_records=MOST_POLLED,
        max_partition_fetch_bytes=4 << 20,
        fetch_max_bytes=8 << 20,
        fetch_max_wait_ms=100,
        metrics_enabled=False,
    )


class Fetcher:
    def __init__(self, options: dict[str, Any]) -> None:
        self.consumer = consumer(options)
        self._positions: Offsets = {}

    def assign(self, positions: Offsets) -> None:
        self._positions = dict(positions)
        self.consumer.assign(list(positions))
        for partition, position in positions.items():
            self.consumer.seek(partition, position)

    def poll(self, wanted: set[TopicPartition]) -> dict[TopicPartition, list[Any]]:
        """Return the records that have arrived from the wanted partitions, waiting a moment if there are none."""
        self.consumer.pause(*(self._positions.keys() - wanted))
        self.consumer.resume(*wanted)
        try:
            polled = self.consumer.poll(POLL_MS)
        except OffsetOutOfRangeError as error:
            raise Lost(next(iter(error.args[0]))) from error
        self._positions |= {partition: records[-1].offset + 1 for partition, records in polled.items()}
        return polled

    def position(self, partition: TopicPartition) -> int:
        """Return the offset of the next record to be read."""
        position = self.consumer.position(partition, POLL_MS)  # This is None while a new leader is being checked.
        return self._positions[partition] if position is None else position

    def close(self) -> None:
        self.consumer.close()
