"""What the merging reader asks of a source of records."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from conro.pipeline.elements import Message
from conro.sessionizer.reading.parser import Block


@dataclass(frozen=True)
class Announcement:
    """What a replay has said of itself."""

    time: int = 0  # every earlier record has been read
    running: bool = False


class Feed(Protocol):
    """Partitions of logs, each of which only grows."""

    positions: dict[str, int]  # how far each partition has been read

    def look(self) -> dict[str, int]:
        """The partitions that there are now, each with a number that changes as it grows."""

    def behind(self) -> set[str]:
        """The partitions that have not been read to where `look` found their ends."""

    def poll(self, partitions: set[str]) -> Iterator[tuple[str, Block]]:
        """A little more of these partitions."""

    def heads(self) -> Iterator[Block]:
        """The last few records of each partition, without counting them as read."""

    def verdicts(self) -> list[Message]:
        """Those that `look` found and that have not been given out yet."""

    def announcement(self) -> Announcement: ...

    def acknowledge(self) -> None:
        """All that has been read is being dealt with."""

    def lag(self) -> int | None:
        """How many records wait to be read, if that is known."""

    def missing(self) -> list[str]:
        """The names of the logs that it lacks."""

    def close(self) -> None: ...
