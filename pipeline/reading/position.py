"""Where a reader has got to. A checkpoint stores it as JSON."""

from dataclasses import dataclass, field


@dataclass
class ReaderPosition:
    """All that a reader needs to go on from where another stopped."""

    positions: dict[str, int] = field(default_factory=dict)
    watermark: int = 0
    clocks: dict[str, int] = field(default_factory=dict)
    recent: dict[str, list[int]] = field(default_factory=dict)
    latest: list[int] = field(default_factory=list)
    heard: dict[str, int] = field(default_factory=dict)  # each log's newest record
    waiting: int = 0  # records so far that were dated far ahead
    earliest: int = 0  # about when the logs began
    live: bool = False  # whether the feed has been seen to keep up with the wall clock
