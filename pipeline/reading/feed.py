"""What the merging reader needs from a source of records."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from conro.pipeline.elements import Message
from conro.sessionizer.reading.parser import Block


@dataclass(frozen=True)
class Announcement:
    """What a replay has reported of its progress."""

    time: int = 0  # Every record before this log time has been read.
    running: bool = False


class Feed(Protocol):
    """A set of partitions of logs, each of which only grows: Kafka's partitions, or the files of a folder."""

    positions: dict[str, int]  # How far each partition has been read.

    def look(self) -> dict[str, int]:
        """Return the partitions that there are now, each with a number that changes as it grows."""

    def behind(self) -> set[str]:
        """Return the partitions that have not been read to where `look` found their ends."""

    def poll(self, partitions: set[str]) -> Iterator[tuple[str, Block]]:
        """Read a little more of these partitions."""

    def heads(self) -> Iterator[Block]:
        """Yield the last few records of each partition, without counting them as read."""

    def verdicts(self) -> list[Message]:
        """Return the verdicts that `look` found and that have not been returned yet."""

    def announcement(self) -> Announcement:
        """Return what a replay has reported about the records that have been read."""

    def acknowledge(self) -> None:
        """Note that all that has been read is being dealt with."""

    def lag(self) -> int | None:
        """Return how many records wait to be read, if that is known."""

    def missing(self) -> list[str]:
        """Return the names of the logs that the feed lacks."""

    def warnings(self) -> list[str]:
        """Return what is wrong with the feed now, in sentences for `conro status`."""

    def close(self) -> None:
        """Release the feed's connections."""
