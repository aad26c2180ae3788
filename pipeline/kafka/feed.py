"""The raw topics, as a feed."""

import json
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import TopicPartition

from conro.pipeline.elements import Message
from conro.pipeline.kafka.batches import BatchFetcher
from conro.pipeline.kafka.broker import Broker, BrokerError
from conro.pipeline.kafka.fetcher import OUTAGE_SECONDS, Fetcher, Lost, Offsets
from conro.pipeline.reading.feed import Announcement
from conro.pipeline.topics import Kafka
from conro.sessionizer.errors import ConroError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.parser import Block
from conro.sessionizer.sources.cert import lacking
from conro.sessionizer.sources.mappings import Formats

CATCH_UP_SECONDS = 10
SHOW_SECONDS = 1
HEAD_RECORDS = 16
MOST_MARKS = 100_000


def partition_name(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


class KafkaFeed:
    def __init__(self, kafka: Kafka, formats: Formats, positions: dict[str, int], skip_lost: bool = False) -> None:
        self.positions, self._formats, self._skip_lost = positions, formats.by_name, skip_lost
        self._broker = Broker(kafka)
        self._broker.create(["alerts", "rejects", "labels"])
        self._fetcher, self._small = self._broker.fetcher(BatchFetcher), self._broker.fetcher(Fetcher)  # logs; the rest
        self._dealt_with: Offsets = {}
        self._shown: Offsets = {}
        self._shown_at = 0.0
        self._roles: dict[TopicPartition, str] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._marks: deque[dict[str, Any]] = deque()  # a replay's, whose records have not all been read
        self._announced = Announcement()

    def look(self) -> dict[str, int]:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return self._look()
            except BrokerError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _look(self) -> dict[str, int]:
        # A partition once seen stays: a broker that is starting up may not list it yet, and it must hold the watermark.
        roles = self._roles | self._broker.partitions([*self._formats, "progress", "labels"])
        self._ends = self._broker.offsets(self._small.consumer.end_offsets, roles)
        if roles.keys() != self._roles.keys():
            self._assign(roles, self._broker.offsets(self._small.consumer.beginning_offsets, roles))
        for _, record in self._catch_up("progress"):
            self._note_mark(record.value)
        return {partition_name(partition): self._ends[partition] for partition in self._logs()}

    def behind(self) -> set[str]:
        return {name for p in self._logs() if self.positions[name := partition_name(p)] < self._ends[p]}

    def poll(self, partitions: set[str]) -> Iterator[tuple[str, Block]]:
        wanted = {partition for partition in self._logs() if partition_name(partition) in partitions}
        with self._fetching():
            fetched = self._fetcher.fetch(wanted)
            self.positions |= {partition_name(partition): self._fetcher.position(partition) for partition in wanted}
        for partition, lines in fetched.items():
            if len(lines):
                yield partition_name(partition), self._block(partition, lines)

    def heads(self) -> Iterator[Block]:
        with closing(self._broker.consumer()) as consumer, self._broker.talking():
            for partition, first in self._broker.offsets(consumer.beginning_offsets, self._logs()).items():
                if first < self._ends[partition]:
                    consumer.assign([partition])
                    consumer.seek(partition, max(first, self._ends[partition] - HEAD_RECORDS))
                    for records in consumer.poll(1000, HEAD_RECORDS).values():
                        lines = Lines.of_records([r.value or b"" for r in records], [r.offset for r in records])
                        yield self._block(partition, lines)

    def verdicts(self) -> list[Message]:
        found = [
            Message(p.topic, p.partition, record.offset, record.timestamp, record.value or b"")
            for p, record in self._catch_up("labels")
        ]
        self.positions |= {
            partition_name(p): self._small.position(p) for p, role in self._roles.items() if role == "labels"
        }
        return found

    def announcement(self) -> Announcement:
        while self._marks and all(self.positions.get(name, 0) >= end for name, end in self._marks[0]["ends"].items()):
            self._announced = Announcement(self._marks.popleft()["time"], self._announced.running)
        return self._announced

    def acknowledge(self) -> None:
        self._dealt_with = {partition: self.positions[partition_name(partition)] for partition in self._logs()}
        if time.monotonic() - self._shown_at > SHOW_SECONDS:
            self._show()

    def lag(self) -> int | None:
        return sum(max(self._ends[p] - self.positions[partition_name(p)], 0) for p in self._logs())

    def missing(self) -> list[str]:
        kinds = {self._formats[self._roles[partition]].kind for partition in self._logs()}
        return [self._broker.kafka.topic(log) for log in lacking(kinds)]

    def close(self) -> None:
        self._show()
        self._fetcher.close()
        self._small.close()
        self._broker.close()

    def _show(self) -> None:
        if self._dealt_with != self._shown:
            self._broker.show_offsets(self._dealt_with)
            self._shown, self._shown_at = self._dealt_with, time.monotonic()

    def _logs(self) -> list[TopicPartition]:
        return [partition for partition, role in self._roles.items() if role in self._formats]

    def _assign(self, roles: dict[TopicPartition, str], firsts: dict[TopicPartition, int]) -> None:
        self._roles = roles
        self._marks.clear()
        starts = {}
        for partition, first in firsts.items():
            if roles[partition] == "progress":
                starts[partition] = max(first, self._ends[partition] - MOST_MARKS)
                continue
            if not first <= self.positions.setdefault(partition_name(partition), first) <= self._ends[partition]:
                if not self._skip_lost:
                    raise self._lost(partition)
                self.positions[partition_name(partition)] = first
            starts[partition] = self.positions[partition_name(partition)]
        self._fetcher.assign({partition: starts.pop(partition) for partition in self._logs()})
        self._small.assign(starts)

    def _catch_up(self, role: str) -> Iterator[tuple[TopicPartition, Any]]:
        """All of a small topic, up to its end. A broker that has gone away must not hold the cycle for ever."""
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while time.monotonic() < deadline and (
            behind := {p for p, its in self._roles.items() if its == role and self._small.position(p) < self._ends[p]}
        ):
            with self._fetching():
                polled = self._small.poll(behind)
            yield from ((partition, record) for partition, records in polled.items() for record in records)

    @contextmanager
    def _fetching(self) -> Iterator[None]:
        try:
            with self._broker.talking():
                yield
        except Lost as error:
            raise self._lost(error.args[0]) from error

    def _block(self, partition: TopicPartition, lines: Lines) -> Block:
        return Block(self._roles[partition], partition.topic, lines, partition=partition.partition)

    def _note_mark(self, raw: bytes) -> None:
        with suppress(ValueError, TypeError, KeyError, AttributeError):  # a mark is only a hint
            mark = json.loads(raw)
            ends = {name: int(end) for name, end in mark["ends"].items()}
            self._marks.append({"time": int(mark["time"]), "ends": ends})
            self._announced = Announcement(self._announced.time, not mark["done"])

    def _lost(self, partition: TopicPartition) -> ConroError:
        return ConroError(
            f"{partition.topic}, partition {partition.partition}, no longer has offset "
            f"{self.positions.get(partition_name(partition))}, where this workdir stopped: retention removed it, or "
            "the topic was made anew. Go on with --skip-lost, then backfill the missing time from an archive"
        )
