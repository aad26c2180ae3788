"""Publishing through confluent-kafka, the extra `fast`."""

import logging
from typing import Any

import confluent_kafka as confluent
from kafka.errors import KafkaError

from conro.pipeline.fetcher import OUTAGE_SECONDS, POLL_MS
from conro.pipeline.publisher import Records

_NAMES = {
    "client_id": "client.id",
    "security_protocol": "security.protocol",
    "sasl_mechanism": "sasl.mechanism",
    "sasl_plain_username": "sasl.username",
    "sasl_plain_password": "sasl.password",
    "ssl_cafile": "ssl.ca.location",
    "ssl_certfile": "ssl.certificate.location",
    "ssl_keyfile": "ssl.key.location",
}


class FastPublisher:
    """Its options are kafka-python's, and so are its errors."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._failures: list[Any] = []
        shared = {theirs: options[ours] for ours, theirs in _NAMES.items() if options.get(ours)}
        own = {
            "bootstrap.servers": ",".join(options["bootstrap_servers"]),
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "logger": logging.getLogger(__name__),
            "enable.idempotence": True,
            "delivery.timeout.ms": OUTAGE_SECONDS * 1000,
            "linger.ms": 20,
            "batch.size": 1 << 18,
            "compression.type": "lz4",
            "message.max.bytes": 1 << 20,
            "partitioner": "murmur2_random",  # as every other client places a key
            "queue.buffering.max.messages": 0,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._failures.append(error) if error else None,
        }
        try:
            self._producer = confluent.Producer(shared | own)
        except confluent.KafkaException as error:
            raise KafkaError(error.args[0].str()) from error

    def publish(self, topic: str, records: Records, partition: int | None) -> None:
        produce, place = self._producer.produce, -1 if partition is None else partition
        try:
            for key, value in records:
                produce(topic, value, key, place)
            while self._producer.flush(POLL_MS / 1000):  # in steps, so that Ctrl-C is heard
                pass
        except confluent.KafkaException as error:
            raise KafkaError(error.args[0].str()) from error
        failures, self._failures = self._failures, []
        if failures:
            raise KafkaError(failures[0].str())

    def close(self) -> None:
        self._producer.purge()
