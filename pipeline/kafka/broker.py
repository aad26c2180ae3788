"""A Kafka cluster, with failures that name the broker."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, TopicAlreadyExistsError

from conro.pipeline.kafka.fetcher import Fetcher, Offsets, consumer
from conro.pipeline.kafka.login import Login
from conro.pipeline.kafka.publisher import Addressed, Publisher
from conro.pipeline.topics import Kafka
from conro.sessionizer.errors import ConroError

CONNECT_MS = 10_000
AnyFetcher = TypeVar("AnyFetcher", bound=Fetcher)


class BrokerError(ConroError):
    """Kafka did not do what was asked."""


class Broker:
    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        with self.talking("cannot reach Kafka"):
            self._login = Login(kafka)
            self._options = self._login.consumer_options() | {"bootstrap_timeout_ms": CONNECT_MS}
            self._admin = KafkaAdminClient(**self._options, request_timeout_ms=CONNECT_MS)

    def __enter__(self) -> "Broker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def talking(self, failure: str = "lost Kafka") -> Iterator[None]:
        try:
            yield
        except (KafkaError, OSError, ValueError) as error:
            raise BrokerError(f"{failure} at {self.kafka.brokers}: {error}") from error

    def consumer(self) -> KafkaConsumer:
        with self.talking():
            return consumer(self._options)

    def fetcher(self, kind: Callable[[dict[str, object]], AnyFetcher]) -> AnyFetcher:
        with self.talking():
            return kind(self._options)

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
        self.send((self.kafka.topic(role), partition, key, value) for key, value in records)

    def send(self, records: Iterable[Addressed]) -> None:
        """The same, to several topics at once."""
        with self.talking("cannot write to Kafka"):
            self._publisher.publish(records)

    def close(self) -> None:
        if "_publisher" in vars(self):
            self._publisher.close()
        self._admin.close()

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self._login.producer_options())
