"""Only takes the values of so many records of the five topics, with one of the two clients."""

import gc
import sys

from conro.sessionizer.sources.cert import LOGS

BATCH = 10_000


def with_kafka_python(brokers: str, topics: list[str], left: int) -> None:
    from kafka import KafkaConsumer, TopicPartition

    options = {"max_poll_records": 10**6, "fetch_max_wait_ms": 10, "metrics_enabled": False}
    consumer = KafkaConsumer(bootstrap_servers=brokers, auto_offset_reset="earliest", **options)
    consumer.assign([TopicPartition(topic, 0) for topic in topics])
    while left:
        left -= len([record.value for records in consumer.poll(200).values() for record in records])


def with_confluent(brokers: str, topics: list[str], left: int) -> None:
    from confluent_kafka import Consumer, TopicPartition

    options = {"group.id": "bare", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10, "check.crcs": True}
    consumer = Consumer({"bootstrap.servers": brokers, **options})
    consumer.assign([TopicPartition(topic, 0, 0) for topic in topics])
    while left:
        left -= len([message.value() for message in consumer.consume(min(left, BATCH), 0.2)])


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as conro does
    brokers, prefix, client, count = sys.argv[1:]
    consume = with_confluent if client == "confluent-kafka" else with_kafka_python
    consume(brokers, [prefix + log for log in LOGS], int(count))
