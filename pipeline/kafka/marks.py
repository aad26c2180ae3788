"""The marks on the progress topic, by which a replay tells a stream how far in log time it has sent."""

import json
from collections import deque
from contextlib import suppress

from conro.pipeline.reading.feed import Announcement
from conro.pipeline.reading.share import Share


def encode_mark(log_time: int, ends: dict[str, int], done: bool) -> bytes:
    """Say that every record before `log_time` lies before these offsets."""
    return json.dumps({"format": 1, "time": log_time, "ends": ends, "done": done}).encode()


class Marks:
    """Holds each mark until the records that it speaks of have been read."""

    def __init__(self, share: Share) -> None:
        self._share = share
        self._waiting: deque[tuple[int, dict[str, int]]] = deque()
        self._announced = Announcement()

    def add(self, value: bytes) -> None:
        with suppress(ValueError, TypeError, KeyError, AttributeError):  # A mark is only a hint.
            mark = json.loads(value)
            ends = {name: int(end) for name, end in mark["ends"].items() if self._share.owns(name)}
            self._waiting.append((int(mark["time"]), ends))
            self._announced = Announcement(self._announced.time, running=not mark["done"])

    def clear(self) -> None:
        self._waiting.clear()

    def announcement(self, positions: dict[str, int]) -> Announcement:
        while self._waiting and all(positions.get(name, 0) >= end for name, end in self._waiting[0][1].items()):
            log_time, _ = self._waiting.popleft()
            self._announced = Announcement(log_time, self._announced.running)
        return self._announced
