"""Divides Kafka's partitions, and a position in them, among the readers of a cluster."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer.clock import WITNESSES

Value = TypeVar("Value")


@dataclass(frozen=True)
class Share:
    """One reader's partitions. Their names decide, so a new partition has a reader at once."""

    number: int = 0
    readers: int = 1

    def owns(self, partition: str) -> bool:
        """Each topic's partitions go to the readers in turn, beginning with one that the topic's name picks."""
        if self.readers == 1:
            return True
        topic, _, index = partition.rpartition("/")
        is_of_kafka = index.isdigit()  # The workdir may also remember the files of a followed folder.
        return (zlib.crc32(topic.encode()) + int(index) if is_of_kafka else 0) % self.readers == self.number

    def of(self, place: ReaderPosition) -> ReaderPosition:
        """Return the part of a position that this reader goes on from."""
        if self.readers == 1:
            return place
        return replace(
            place,
            positions=self._own(place.positions),
            clocks=self._own(place.clocks),
            recent=self._own(place.recent),
            fast_hosts={},  # Only the reader that sees a host's records could strike it off again.
        )

    def _own(self, by_partition: Mapping[str, Value]) -> dict[str, Value]:
        return {name: value for name, value in by_partition.items() if self.owns(name)}


#: The share of a reader that is alone.
ALL = Share()


def combined(places: Sequence[ReaderPosition]) -> ReaderPosition:
    """Put the readers' positions together. Its watermark is the greatest, which is right once all have finished."""
    latest: Counter[int] = Counter()
    heard: dict[str, int] = {}
    for place in places:
        latest |= Counter(place.latest)  # A time that several readers know of is still one witness.
        heard |= {log: max(time, heard.get(log, 0)) for log, time in place.heard.items()}
    return replace(
        places[0],
        positions={name: offset for place in places for name, offset in place.positions.items()},
        watermark=max(place.watermark for place in places),
        clocks={name: time for place in places for name, time in place.clocks.items()},
        recent={name: times for place in places for name, times in place.recent.items()},
        latest=sorted(latest.elements())[-WITNESSES:],
        heard=heard,
        waiting=max(place.waiting for place in places),
        earliest=min((place.earliest for place in places if place.earliest), default=0),
        live=any(place.live for place in places),
        fast_hosts={host: ahead for place in places for host, ahead in place.fast_hosts.items()},
        topic_ids={topic: id_ for place in places for topic, id_ in place.topic_ids.items()},
    )
