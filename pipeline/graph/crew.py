"""Shares the embedded stream's work among threads: one passes each cycle on, and all take its shards' batches."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from conro.pipeline.elements import Batch, Cycle


class Crew:
    """Each thread iterates over it. The next cycle is asked for only when every shard is done with the last."""

    def __init__(self, cycles: Generator[Cycle, None, None]) -> None:
        self._cycles = cycles
        self._waiting: deque[tuple[int, Batch]] = deque()
        self._unfinished = 0
        self._has_leader = False
        self._is_closed = False
        self._changed = threading.Condition()

    def add(self, element: tuple[int, Batch]) -> None:
        """Take a shard's batch, which the graph has made of the current cycle."""
        with self._changed:
            self._waiting.append(element)
            self._unfinished += 1
            self._changed.notify_all()

    def close(self) -> None:
        """Give out no more work."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Cycle | tuple[int, Batch]]:
        with self._changed:
            leads = not self._has_leader
            self._has_leader = True
        with closing(self):  # If a step fails in this thread, the others must not wait for it.
            yield from self._lead() if leads else self._batches(until=lambda: False)

    def _lead(self) -> Iterator[Cycle | tuple[int, Batch]]:
        with closing(self._cycles):
            for cycle in self._cycles:
                yield cycle  # The steps are fused, so they have added its batches when this returns.
                yield from self._batches(until=lambda: not self._unfinished)
                if self._is_closed:
                    return

    def _batches(self, until: Callable[[], bool]) -> Iterator[tuple[int, Batch]]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self._waiting or until())
                if self._is_closed or not self._waiting:
                    return
                element = self._waiting.popleft()
            yield element
            with self._changed:
                self._unfinished -= 1
                self._changed.notify_all()
