"""A connection to a Kafka cluster, whose failures are reported with the brokers' address."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple, TypeVar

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


class Topic(NamedTuple):
    name: str
    role: str
    id: str | None  # It changes when the topic is deleted and created again. Brokers before Kafka 2.8 give none.
    partitions: list[TopicPartition]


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
        """Turn a client's exception into a BrokerError."""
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

    def topics(self, roles: Iterable[str]) -> list[Topic]:
        """Describe those of the roles' topics that exist. The cluster's other topics are not asked about."""
        role_of = {self.kafka.topic(role): role for role in roles}
        with self.talking():
            described = self._admin.describe_topics(sorted(role_of))
        return [
            Topic(
                topic["name"],
                role_of[topic["name"]],
                str(topic["topic_id"]) if topic.get("topic_id") else None,
                [TopicPartition(topic["name"], partition["partition_index"]) for partition in topic["partitions"]],
            )
            for topic in described
            if topic["partitions"]
        ]

    def partitions(self, roles: Iterable[str]) -> dict[TopicPartition, str]:
        """Return the partitions that exist now, each with its topic's role."""
        return {partition: topic.role for topic in self.topics(roles) for partition in topic.partitions}

    def offsets(self, ask: Callable[..., Offsets], partitions: Iterable[TopicPartition]) -> Offsets:
        """Call a consumer's `beginning_offsets` or `end_offsets`, which raise KeyError while a topic is being made."""
        deadline = time.monotonic() + CONNECT_MS / 1000
        wanted = list(partitions)
        with self.talking():
            while time.monotonic() < deadline:
                with suppress(KeyError):
                    return ask(wanted, CONNECT_MS) if wanted else {}
                time.sleep(0.1)
            raise KafkaError("a partition has no leader")

    def create(self, roles: Iterable[str], partitions: int = 1) -> None:
        """Create those of the roles' topics that do not exist."""
        roles = list(roles)
        absent = {self.kafka.topic(role) for role in roles} - {topic.name for topic in self.topics(roles)}
        with self.talking("cannot create topics in Kafka"):
            for topic in sorted(absent):
                with suppress(TopicAlreadyExistsError):
                    self._admin.create_topics({topic: {"num_partitions": partitions}}, wait_for_metadata=True)

    def show_offsets(self, offsets: Offsets) -> None:
        """Commit offsets so that `kafka-consumer-groups` shows the lag. A refusal is harmless, so it is ignored."""
        with suppress(KafkaError):
            self._admin.alter_group_offsets(
                self.kafka.group, {partition: OffsetAndMetadata(at, "", -1) for partition, at in offsets.items()}
            )

    def publish(self, role: str, records: Iterable[tuple[bytes | None, bytes]], partition: int | None = None) -> None:
        """Send keys and values to one topic, and return once the broker has them all."""
        self.send((self.kafka.topic(role), partition, key, value) for key, value in records)

    def send(self, records: Iterable[Addressed]) -> None:
        """Send records to any topics, and return once the broker has them all."""
        with self.talking("cannot write to Kafka"):
            self._publisher.publish(records)

    def close(self) -> None:
        if publisher := vars(self).pop("_publisher", None):
            publisher.close()
        self._admin.close()

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self._login.producer_options())
