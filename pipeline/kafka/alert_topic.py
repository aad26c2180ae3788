"""Follows the alerts topic."""

from collections.abc import Iterator
from contextlib import closing

from conro.pipeline.kafka.broker import Broker
from conro.pipeline.kafka.fetcher import POLL_MS, Offsets
from conro.pipeline.topics import Kafka
from conro.sessionizer.errors import InputError


def follow_topic(kafka: Kafka, from_start: bool, must_exist: bool) -> Iterator[list[bytes]]:
    """Yield, again and again, the alerts that have arrived since the last time.

    The first list holds all earlier alerts if `from_start` is true, and otherwise none.
    """
    with Broker(kafka) as broker, closing(broker.consumer()) as consumer, broker.talking():
        positions: Offsets = {}
        while True:
            partitions = list(broker.partitions(["alerts"]))
            if not partitions and must_exist:
                raise InputError(f"{kafka.brokers} has no topic {kafka.topic('alerts')}; `conro stream` makes it")
            ends = broker.offsets(consumer.end_offsets, partitions)
            if partitions and positions.keys() != set(partitions):
                consumer.assign(partitions)
                starts = broker.offsets(consumer.beginning_offsets, partitions) if from_start else ends
                for partition, offset in starts.items():
                    consumer.seek(partition, positions.get(partition, offset))
            lines = []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                lines += [record.value or b"" for records in consumer.poll(POLL_MS).values() for record in records]
            positions = {partition: consumer.position(partition) for partition in partitions}
            from_start = True  # Whatever a partition holds that appears from now on is new.
            yield lines
