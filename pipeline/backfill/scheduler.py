"""Shares a backfill's work among the threads of a graph that may have started before there is any."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator

from conro.pipeline.elements import Batch

#: The next slice is read only while no shard has this many batches waiting.
MOST_WAITING = 2


class Scheduler:
    """Each thread iterates over it. A shard's batches come in order and one at a time, and the threads end together."""

    def __init__(self) -> None:
        self._slices: Iterator[list[tuple[int, Batch]]] | None = None
        self._waiting: dict[int, deque[Batch]] = defaultdict(deque)
        self._busy_shards: set[int] = set()
        self._is_reading = False
        self._is_exhausted = False
        self._is_closed = False
        self._changed = threading.Condition()

    def begin(self, slices: Iterator[list[tuple[int, Batch]]]) -> None:
        """Give it the work: for each slice of time, every shard's batch."""
        with self._changed:
            self._slices = slices
            self._changed.notify_all()

    def close(self) -> None:
        """Give out no more work."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[tuple[int, Batch]]:
        try:
            while (shard := self._next_shard()) is not None:
                yield shard, self._waiting[shard].popleft()  # The steps are fused, so all have run when this returns.
                with self._changed:
                    self._busy_shards.remove(shard)
                    self._changed.notify_all()
        except BaseException:  # The other threads must not wait for this one.
            self.close()
            raise

    def _next_shard(self) -> int | None:
        """Wait until a shard has a batch for this thread, reading further slices meanwhile. None means the end."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_over() or self._may_read() or self._ready_shards())
                if self._is_over():
                    return None
                if not self._may_read():
                    shard = max(self._ready_shards(), key=lambda shard: len(self._waiting[shard]))
                    self._busy_shards.add(shard)
                    return shard
                self._is_reading = True
            self._read_slice()

    def _read_slice(self) -> None:
        assert self._slices
        batches = next(self._slices, [])
        with self._changed:
            for shard, batch in batches:
                self._waiting[shard].append(batch)
            self._is_exhausted = not batches
            self._is_reading = False
            self._changed.notify_all()

    def _may_read(self) -> bool:
        has_room = all(len(batches) < MOST_WAITING for batches in self._waiting.values())
        return self._slices is not None and has_room and not self._is_reading and not self._is_exhausted

    def _ready_shards(self) -> list[int]:
        return [shard for shard, batches in self._waiting.items() if batches and shard not in self._busy_shards]

    def _is_over(self) -> bool:
        return self._is_closed or (self._is_exhausted and not any(self._waiting.values()))
