"""The Kafka client: kafka-python, set up for this job, with failures that name the broker."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError, TopicAlreadyExistsError

from conro.pipeline.topics import Kafka
from conro.sessionizer.errors import ConroError

CONNECT_MS = 10_000
#: How long a running stream waits for a broker to come back.
OUTAGE_SECONDS = 300
#: Brokers refuse a larger record unless they are told otherwise.
MOST_RECORD_BYTES = 1_000_000

Offsets = dict[TopicPartition, int]


class BrokerError(ConroError):
    """Kafka did not do what was asked."""


class Broker:
    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self._options: dict[str, object] = {
            "bootstrap_servers": kafka.brokers.split(","),
            "bootstrap_timeout_ms": CONNECT_MS,
            "client_id": "conro",
        }
        with self.talking("cannot reach Kafka"):
            self._options |= kafka.security.client_options()
            self._admin = KafkaAdminClient(**self._options, request_timeout_ms=CONNECT_MS)

    def __enter__(self) -> "Broker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def talking(self, failure: str = "lost Kafka") -> Iterator[None]:
        try:
            yield
        except OffsetOutOfRangeError:
            raise
        except (KafkaError, OSError, ValueError) as error:
            raise BrokerError(f"{failure} at {self.kafka.brokers}: {error}") from error

    def consumer(self) -> KafkaConsumer:
        """With no group and no reset: a place is the caller's to keep, and one lost to retention must be noticed."""
        with self.talking():
            return KafkaConsumer(
                **self._options,
                isolation_level="read_committed",
                enable_auto_commit=False,
                auto_offset_reset="none",
                allow_auto_create_topics=False,
                max_poll_records=50_000,
                max_partition_fetch_bytes=2 << 20,
                fetch_max_wait_ms=100,
                metrics_enabled=False,
            )

    def partitions(self, roles: Iterable[str]) -> dict[TopicPartition, str]:
        """The partitions that exist now, each with its topic's role."""
        role_of = {self.kafka.topic(role): role for role in roles}
        with self.talking():
            present = sorted(role_of.keys() & set(self._admin.list_topics()))
            topics = self._admin.describe_topics(present) if present else []
        return {
            TopicPartition(topic["name"], partition["partition_index"]): role_of[topic["name"]]
            for topic in topics
            for partition in topic["partitions"]
        }

    def offsets(self, ask: Callable[..., Offsets], partitions: Iterable[TopicPartition]) -> Offsets:
        """`ask` is a consumer's `beginning_offsets` or `end_offsets`. Those trip over a topic still being made."""
        deadline, wanted = time.monotonic() + CONNECT_MS / 1000, list(partitions)
        with self.talking():
            while time.monotonic() < deadline:
                with suppress(KeyError):
                    return ask(wanted, CONNECT_MS) if wanted else {}
                time.sleep(0.1)
            raise KafkaError("a partition has no leader")

    def create(self, roles: Iterable[str], partitions: int = 1) -> None:
        """Those of the topics that do not exist."""
        with self.talking("cannot create topics in Kafka"):
            for topic in sorted({self.kafka.topic(role) for role in roles} - set(self._admin.list_topics())):
                with suppress(TopicAlreadyExistsError):
                    self._admin.create_topics({topic: {"num_partitions": partitions}}, wait_for_metadata=True)

    def show_offsets(self, offsets: Offsets) -> None:
        """So that `kafka-consumer-groups` shows the lag. Nothing depends on it, so a refusal stops nothing."""
        with suppress(KafkaError):
            self._admin.alter_group_offsets(
                self.kafka.group, {p: OffsetAndMetadata(at, "", -1) for p, at in offsets.items()}
            )

    def publish(self, role: str, records: Iterable[tuple[bytes | None, bytes]], partition: int | None = None) -> None:
        """Send keys and values, and return once the broker has them all."""
        topic, send = self.kafka.topic(role), self._producer.send
        with self.talking("cannot write to Kafka"):
            sent = [send(topic, value, key, partition=partition) for key, value in records]
            self._producer.flush()
            for future in sent:
                if future.failed():
                    raise future.exception

    def close(self) -> None:
        if "_producer" in vars(self):
            self._producer.close(timeout=1)
        self._admin.close()

    @cached_property
    def _producer(self) -> KafkaProducer:
        with self.talking():
            return KafkaProducer(
                **self._options,
                delivery_timeout_ms=OUTAGE_SECONDS * 1000,
                max_block_ms=OUTAGE_SECONDS * 1000,
                linger_ms=20,
                batch_size=1 << 18,
                compression_type="lz4",
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )
