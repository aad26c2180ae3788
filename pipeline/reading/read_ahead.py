"""With a backlog, reads the next cycle while the last goes down the graph."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy

from conro.pipeline.elements import Cycle
from conro.pipeline.reading.reader import Reader


class ReadAhead:
    """A cycle that is never asked for is not in `place`, so it is read again by whoever goes on from there."""

    def __init__(self, reader: Reader, between: Callable[[Reader], None] = lambda reader: None) -> None:
        self.place, self._reader, self._between = deepcopy(reader.place), reader, between
        self._thread = ThreadPoolExecutor(1)
        self._ahead: Future[Cycle] | None = None

    def next(self) -> tuple[Cycle, Cycle]:
        """A cycle, and the pause that follows it."""
        reader = self._reader
        cycle = self._ahead.result() if self._ahead else reader.cycle()
        self.place, pause = deepcopy(reader.place), reader.pause(cycle.final)
        self._between(reader)
        self._ahead = self._thread.submit(reader.cycle) if cycle.records and reader.feed.behind() else None
        return cycle, pause

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.feed.close()
