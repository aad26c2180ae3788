"""What flows through the graph: whole Arrow tables, never single events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.reading.rejects import Reject


@dataclass(frozen=True)
class Rows:
    """A table that crosses between workers as Arrow IPC bytes, and between fused steps with no copy."""

    table: pa.Table

    @cached_property
    def _packed(self) -> bytes:
        return to_bytes(plain(self.table, only_sparse=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._packed, {f.name: getattr(self, f.name) for f in fields(self)[1:]})


def _rebuild(kind: type[Rows], data: bytes, rest: dict[str, Any]) -> Rows:
    rows = kind(from_bytes(data), **rest)
    vars(rows)["_packed"] = data  # it may go on into a runner's state
    return rows


@dataclass(frozen=True)
class OpenRows(Rows):
    """Sessions that are still open. They are scored for early alerts, and are not stored."""


@dataclass(frozen=True)
class Batch(Rows):
    """Events from `since` on, with the promise that none before `watermark` is still to come."""

    since: int
    watermark: int
    final: bool = False
    close_open: bool = field(default=False, kw_only=True)
    has_more: bool = field(default=False, kw_only=True)  # It is a piece of a larger batch, and not the last.

    def events(self) -> pa.Table:
        """Return the events, which a subclass may keep elsewhere than in `table`."""
        return self.table

    @property
    def due(self) -> int:
        """The time at which its timer fires: as the watermark arrives or, if that has not moved, once it does."""
        return max(self.since, self.watermark - 1)


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    time: int
    value: bytes


class TooLate(NamedTuple):
    """Sound events of one file or partition that are too old for a stream to score."""

    events: pa.Table
    source: str
    partition: int | None
    positions: np.ndarray


class Pause(NamedTuple):
    """The moment between two cycles."""

    last: bool
    lag: int | None  # records not yet read, where the feed can tell
    silent: list[str]
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Cycle(Batch):
    """All that a reader took in during one moment, before it is keyed by user."""

    rejects: list[Reject] = field(default_factory=list)
    records: int = 0
    ignored: int = 0
    verdicts: list[Message] = field(default_factory=list)
    pause: Pause | None = None
    too_late: list[TooLate] = field(default_factory=list)
    is_tick: bool = False  # It goes through the graph though it brings nothing, for the work that was put off.

    @property
    def idle(self) -> bool:
        return not (self.records or self.verdicts or self.final or self.is_tick) and self.watermark == self.since
