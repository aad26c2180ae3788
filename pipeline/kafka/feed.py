"""Kafka's topics of logs, as a feed."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import TopicPartition

from conro.pipeline.elements import Message
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.kafka.fetcher import Lost, Offsets
from conro.pipeline.kafka.framing import unframed, unframed_value
from conro.pipeline.kafka.marks import Marks
from conro.pipeline.kafka.subscription import Subscription, partition_name
from conro.pipeline.reading.feed import Announcement
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.share import ALL, Share
from conro.pipeline.topics import Kafka
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.parser import Block
from conro.sessionizer.sources.cert import lacking
from conro.sessionizer.sources.mappings import Formats

#: Reading a small topic to its end is given up after this long, so that a lost broker cannot hold up a cycle.
CATCH_UP_SECONDS = 10
#: Offsets are shown to Kafka's own tools at most this often.
SHOW_SECONDS = 1
HEAD_RECORDS = 16


class KafkaFeed:
    """Implements `Feed`, whose docstrings say what each method does."""

    def __init__(
        self, kafka: Kafka, formats: Formats, place: ReaderPosition, skip_lost: bool = False, share: Share = ALL
    ) -> None:
        self.positions = place.positions
        self._formats = formats.by_name
        self._broker = Broker(kafka)
        self._broker.create(["alerts", "rejects", "labels"])
        self._topics = Subscription(self._broker, list(self._formats), place, skip_lost, share)
        self._marks = Marks(share)
        self._acknowledged: Offsets = {}
        self._shown: Offsets = {}
        self._shown_at = 0.0

    def look(self) -> dict[str, int]:
        assignments = self._topics.assignments
        self._topics.refresh()
        if self._topics.assignments != assignments:  # The marks are about to be read again.
            self._marks.clear()
        for record in self._catch_up("progress"):
            self._marks.add(record.value)
        return {partition_name(partition): self._topics.ends[partition] for partition in self._topics.log_partitions()}

    def behind(self) -> set[str]:
        return {partition_name(partition) for partition in self._topics.log_partitions() if self._unread(partition)}

    def poll(self, partitions: set[str]) -> Iterator[tuple[str, Block]]:
        wanted = {partition for partition in self._topics.log_partitions() if partition_name(partition) in partitions}
        with self._fetching():
            fetched = self._topics.logs.fetch(wanted)
            self.positions |= {partition_name(partition): self._topics.logs.position(partition) for partition in wanted}
        for partition, lines in fetched.items():
            yield partition_name(partition), self._block(partition, lines)

    def heads(self) -> Iterator[Block]:
        ends = self._topics.ends
        with closing(self._broker.consumer()) as consumer, self._broker.talking():
            firsts = self._broker.offsets(consumer.beginning_offsets, self._topics.log_partitions())
            for partition, first in firsts.items():
                if first < ends[partition]:
                    consumer.assign([partition])
                    consumer.seek(partition, max(first, ends[partition] - HEAD_RECORDS))
                    for records in consumer.poll(1000, HEAD_RECORDS).values():
                        values = [record.value or b"" for record in records]
                        yield self._block(partition, Lines.of_records(values, [record.offset for record in records]))

    def verdicts(self) -> list[Message]:
        found = [
            Message(
                record.topic, record.partition, record.offset, record.timestamp, unframed_value(record.value or b"")
            )
            for record in self._catch_up("labels")
        ]
        for partition in self._partitions_of("labels"):
            self.positions[partition_name(partition)] = self._topics.others.position(partition)
        return found

    def announcement(self) -> Announcement:
        return self._marks.announcement(self.positions)

    def acknowledge(self) -> None:
        partitions = self._topics.log_partitions()
        self._acknowledged = {partition: self.positions[partition_name(partition)] for partition in partitions}
        if time.monotonic() - self._shown_at > SHOW_SECONDS:
            self._show_offsets()

    def lag(self) -> int | None:
        return sum(map(self._unread, self._topics.log_partitions()))

    def missing(self) -> list[str]:
        kinds = {self._formats[role].kind for role in self._topics.found_roles & self._formats.keys()}
        return [self._broker.kafka.topic(log) for log in lacking(kinds)]

    def warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        self._show_offsets()
        self._topics.close()
        self._broker.close()

    def _unread(self, partition: TopicPartition) -> int:
        return max(self._topics.ends[partition] - self.positions[partition_name(partition)], 0)

    def _partitions_of(self, role: str) -> list[TopicPartition]:
        return [partition for partition, its_role in self._topics.roles.items() if its_role == role]

    def _show_offsets(self) -> None:
        if self._acknowledged != self._shown:
            self._broker.show_offsets(self._acknowledged)
            self._shown = self._acknowledged
            self._shown_at = time.monotonic()

    def _catch_up(self, role: str) -> Iterator[Any]:
        """Yield the unread records of a small topic, up to its end."""
        fetcher, ends = self._topics.others, self._topics.ends
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while time.monotonic() < deadline:
            behind = {each for each in self._partitions_of(role) if fetcher.position(each) < ends[each]}
            if not behind:
                return
            with self._fetching():
                polled = fetcher.poll(behind)
            for records in polled.values():
                yield from records

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        try:
            with self._broker.talking():
                yield
        except Lost as error:
            raise self._topics.lost(error.args[0]) from error

    def _block(self, partition: TopicPartition, lines: Lines) -> Block:
        return Block(self._topics.roles[partition], partition.topic, unframed(lines), partition=partition.partition)
