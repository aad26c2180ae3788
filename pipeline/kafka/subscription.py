"""Tracks the partitions that a stream reads and their ends, through outages, new partitions and recreated topics."""

import logging
import math
import time

from kafka import TopicPartition

from conro.pipeline.kafka.batches import BatchFetcher
from conro.pipeline.kafka.broker import Broker, BrokerError, Topic
from conro.pipeline.kafka.fetcher import OUTAGE_SECONDS, Fetcher, Offsets
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.share import Share
from conro.sessionizer.errors import ConroError

#: While nothing arrives, the topics are described this often. Otherwise they are described before every read.
DESCRIBE_SECONDS = 1.5
#: Of the progress topic, only so many of the last records are read.
MOST_MARKS = 100_000
_ADVICE = "Go on with --skip-lost, which reads it from its start, then backfill the missing time from an archive"

log = logging.getLogger(__name__)


def partition_name(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


class Subscription:
    """`logs` reads the topics of logs, and `others` the small topics of verdicts and of a replay's progress."""

    def __init__(
        self, broker: Broker, log_roles: list[str], place: ReaderPosition, skip_lost: bool, share: Share
    ) -> None:
        self._broker = broker
        self._log_roles = log_roles
        self._place = place
        self._skip_lost = skip_lost
        self._share = share
        self.found_roles: set[str] = set()  # The roles that have a topic, whoever reads it.
        self.logs = broker.fetcher(BatchFetcher)
        self.others = broker.fetcher(Fetcher)
        self.roles: dict[TopicPartition, str] = {}
        self.ends: Offsets = {}
        self.assignments = 0  # How often the fetchers have been sent back to the stored positions.
        self._known: dict[TopicPartition, str] = {}  # These become `roles` once the fetchers have been assigned.
        self._absent: list[str] = []
        self._described_at = -math.inf

    def log_partitions(self) -> list[TopicPartition]:
        return [partition for partition, role in self.roles.items() if role in self._log_roles]

    def refresh(self) -> None:
        """Find the partitions and their ends, waiting for a broker that has gone away."""
        failed_at = None
        while True:
            try:
                self._refresh(describe=failed_at is not None)
                break
            except BrokerError as error:
                trouble = BrokerError(f"Kafka no longer has {', '.join(self._absent)}") if self._absent else error
                if failed_at is None:
                    failed_at = time.monotonic()
                    log.warning("%s; trying again for %d seconds", trouble, OUTAGE_SECONDS)
                elif time.monotonic() - failed_at > OUTAGE_SECONDS:
                    raise trouble from error.__cause__
                time.sleep(1)
        if failed_at is not None:
            log.info("Kafka at %s is back", self._broker.kafka.brokers)

    def lost(self, partition: TopicPartition) -> ConroError:
        return ConroError(f"{self._gap(partition)}. {_ADVICE}")

    def close(self) -> None:
        self.logs.close()
        self.others.close()

    def _refresh(self, describe: bool) -> None:
        is_fresh = time.monotonic() - self._described_at < DESCRIBE_SECONDS
        if is_fresh and not describe and self._ends() == self.ends:
            return
        self._absent = []
        topics = self._broker.topics([*self._log_roles, "progress", "labels"])
        for topic in topics:
            self._check_identity(topic)
            # A known partition stays: a broker that is starting up may not list it yet, and it holds the watermark.
            self._known |= dict.fromkeys(self._own_partitions(topic), topic.role)
            self.found_roles.add(topic.role)
        self._absent = sorted({partition.topic for partition in self._known} - {topic.name for topic in topics})
        self.ends = self._ends()
        if self._known != self.roles:
            self._assign()
        self._described_at = time.monotonic()

    def _own_partitions(self, topic: Topic) -> list[TopicPartition]:
        """Every reader needs a replay's progress."""
        return [each for each in topic.partitions if topic.role == "progress" or self._share.owns(partition_name(each))]

    def _ends(self) -> Offsets:
        return self._broker.offsets(self.others.consumer.end_offsets, self._known)

    def _check_identity(self, topic: Topic) -> None:
        """Notice a topic that was deleted and created again, in which the stored offsets mean other records."""
        if topic.id is None or self._place.topic_ids.setdefault(topic.name, topic.id) == topic.id:
            return
        if topic.role != "progress":
            fault = f"{topic.name} was deleted and created again since this workdir last read it"
            if not self._skip_lost:
                raise ConroError(f"{fault}, so any records that were still unread are gone. {_ADVICE}")
            log.warning("%s; reading it from its start", fault)
        # The consumers hold fetched records and leader epochs of the old topic, so they are replaced.
        old = self.logs, self.others
        self.logs = self._broker.fetcher(BatchFetcher)
        self.others = self._broker.fetcher(Fetcher)
        for fetcher in old:
            fetcher.close()
        self.roles = {}
        self._known = {partition: role for partition, role in self._known.items() if partition.topic != topic.name}
        for name in [name for name in self._place.positions if name.startswith(f"{topic.name}/")]:
            del self._place.positions[name]
        self._place.topic_ids[topic.name] = topic.id

    def _assign(self) -> None:
        firsts = self._broker.offsets(self.others.consumer.beginning_offsets, self._known)
        starts = {partition: self._start(partition, first) for partition, first in firsts.items()}
        self.roles = dict(self._known)
        self.logs.assign({partition: starts.pop(partition) for partition in self.log_partitions()})
        self.others.assign(starts)
        self.assignments += 1

    def _start(self, partition: TopicPartition, first: int) -> int:
        if self._known[partition] == "progress":
            return max(first, self.ends[partition] - MOST_MARKS)
        positions, name = self._place.positions, partition_name(partition)
        if not first <= positions.setdefault(name, first) <= self.ends[partition]:
            if not self._skip_lost:
                raise self.lost(partition)
            log.warning("%s; reading it from its start", self._gap(partition))
            positions[name] = first
        return positions[name]

    def _gap(self, partition: TopicPartition) -> str:
        return (
            f"{partition.topic}, partition {partition.partition}, no longer has offset "
            f"{self._place.positions.get(partition_name(partition))}, where this workdir stopped: "
            "retention removed it, or the topic was made anew"
        )
