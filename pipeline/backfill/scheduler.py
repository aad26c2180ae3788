"""Shares a backfill's work among the threads of a graph that may have started before there is any."""

import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from conro.sessionizer.sessions.external_sort import Spill

if TYPE_CHECKING:
    from conro.pipeline.graph.backlog import Backlog


class Scheduler:
    """The threads end together. A shard's batches come in order, one at a time."""

    def __init__(self) -> None:
        self._idle: list[tuple[int, Backlog]] = []
        self._lock, self._begun, self._closed = threading.Lock(), threading.Event(), False

    def begin(self, backlogs: Sequence["Backlog"], spill: Spill) -> None:
        """What has been through the graph is discarded from the `spill`."""
        self._idle, self._spill = [(len(backlog.slices), backlog) for backlog in backlogs], spill
        self._begun.set()

    def close(self) -> None:
        """No further turn is given."""
        self._closed = True
        self._begun.set()

    def __iter__(self) -> Iterator[object]:
        self._begun.wait()
        while turn := self._take():
            left, backlog = turn
            yield backlog.batch(-left)  # the steps are fused, so they have all run when this returns
            self._spill.discard(backlog.shard, backlog.slices[-left].end)
            if left > 1:
                with self._lock:
                    self._idle.append((left - 1, backlog))

    def _take(self) -> "tuple[int, Backlog] | None":
        with self._lock:
            self._idle.sort(key=lambda turn: turn[0])
            return self._idle.pop() if self._idle and not self._closed else None
