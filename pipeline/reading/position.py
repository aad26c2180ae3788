"""Where a reader has got to. A checkpoint stores it as JSON."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class ReaderPosition:
    """All that a reader needs to go on from where another stopped. Every field has a default, for older checkpoints."""

    positions: dict[str, int] = field(default_factory=dict)  # Each partition's next offset, or a file's records read.
    watermark: int = 0
    clocks: dict[str, int] = field(default_factory=dict)  # The log time that each partition has reached.
    recent: dict[str, list[int]] = field(default_factory=dict)  # The times of each partition's last few records.
    latest: list[int] = field(default_factory=list)  # The latest few times of all.
    heard: dict[str, int] = field(default_factory=dict)  # The time of each log's newest record.
    waiting: int = 0  # How many records so far were dated far ahead.
    earliest: int = 0  # About when the logs began.
    live: bool = False  # Whether the feed has been seen to keep up with the wall clock.
    ends_checksum: int = 0  # It changes whenever a partition grows.
    grew_at: float = 0  # When it last changed in this run, on the wall clock.
    fast_hosts: dict[str, int] = field(default_factory=dict)  # By how much each host's clock is ahead.
    topic_ids: dict[str, str] = field(default_factory=dict)  # Kafka's id of each topic that the offsets belong to.
    files: dict[str, dict[str, Any]] = field(default_factory=dict)  # A `Bookmark` for each file of a followed folder.
    former_files: list[dict[str, Any]] = field(default_factory=list)  # Those of files that were removed or replaced.
