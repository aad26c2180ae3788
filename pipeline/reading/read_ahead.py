"""Reads the next cycle of a backlog in a thread, while the last one goes through the graph."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy

from conro.pipeline.elements import Cycle
from conro.pipeline.reading.reader import Reader


class ReadAhead:
    """`place` covers only the cycles that have been returned, so one that was read ahead is not lost in a crash."""

    def __init__(self, reader: Reader, between: Callable[[Reader], None] = lambda reader: None) -> None:
        """`between` is called after each cycle, while the reader is at rest."""
        self.place = deepcopy(reader.place)
        self._reader = reader
        self._between = between
        self._thread = ThreadPoolExecutor(1)
        self._ahead: Future[Cycle] | None = None

    def next(self) -> tuple[Cycle, Cycle]:
        """Return a cycle, and the pause that follows it."""
        reader = self._reader
        cycle = self._ahead.result() if self._ahead else reader.cycle()
        self.place = deepcopy(reader.place)
        pause = reader.pause(cycle.final)
        self._between(reader)
        self._ahead = self._thread.submit(reader.cycle) if cycle.records and reader.feed.behind() else None
        return cycle, pause

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.feed.close()
