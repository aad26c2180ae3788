"""A reader that shares the partitions with others, on a cluster.

Each reader keeps its own watermark, and the runner holds the next step to the least of them. The readers also leave
reports for each other in the workdir. Those keep an idle reader from holding the rest back, and a quick one from
running far ahead.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from conro.pipeline.elements import Cycle
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.reader import Reader
from conro.pipeline.reading.share import Share, combined
from conro.store.files.locations import Location
from conro.store.files.notes import read_as, write_note

#: Cloud Storage takes one write a second to an object.
REPORT_SECONDS = 1.5
#: A reader pauses once it has read this many records that the slowest has not reached. Reports are some cycles old.
MOST_LEAD = 1_000_000


@dataclass(frozen=True)
class Report:
    """How a reader stands. The defaults describe one that has not begun."""

    place: ReaderPosition = field(default_factory=ReaderPosition)
    lag: int | None = None
    is_settled: bool = False

    @classmethod
    def read(cls, path: Location) -> "Report":
        return read_as(path, lambda place, **rest: cls(ReaderPosition(**place), **rest)) or cls()


class SharingReader(Reader):
    def __init__(self, share: Share, folder: Location, *arguments: Any, **options: Any) -> None:
        """The reports lie in `folder`. The other arguments are those of a Reader, whose feed has only its share."""
        super().__init__(*arguments, **options)
        self._paths = [folder / f"reader-{number}.json" for number in range(share.readers)]
        self._own_path = self._paths.pop(share.number)
        self._others: list[Report] = []
        self._reported_at = -math.inf
        self._lead: deque[tuple[int, int]] = deque()  # each recent cycle's watermark and records

    def cycle(self) -> Cycle:
        is_due = self._now() - self._reported_at >= REPORT_SECONDS
        if is_due:
            self._others = [Report.read(path) for path in self._paths]
            everyone = self._everyone()
            self.place.live = everyone.live
            self.place.latest = everyone.latest
        cycle = super().cycle()
        if cycle.records:
            self._lead.append((cycle.watermark, cycle.records))
        if is_due or cycle.final:
            self._reported_at = self._now()
            write_note(self._own_path, asdict(Report(self.place, self.feed.lag(), super()._settled())))
        return cycle

    def pause(self, last: bool) -> Cycle:
        """Speak for all the readers."""
        self.feed.acknowledge()
        everyone = replace(self._everyone(), watermark=min(self.place.watermark, self._least_watermark()))
        lag = sum(filter(None, [self.feed.lag(), *(other.lag for other in self._others)]))
        return self._pause_at(everyone, lag, last)

    def _everyone(self) -> ReaderPosition:
        return combined([self.place, *(other.place for other in self._others)])

    def _least_watermark(self) -> int:
        return min(other.place.watermark for other in self._others)

    def _holding_times(self) -> list[int]:
        """With no partition to wait for, it keeps up with the foremost of the others."""
        return super()._holding_times() or [max(other.place.watermark for other in self._others) + self._lateness]

    def _wanted(self) -> set[str]:
        least = self._least_watermark()
        while self._lead and self._lead[0][0] <= least:
            self._lead.popleft()
        return super()._wanted() if sum(records for _, records in self._lead) < MOST_LEAD else set()

    def _is_caught_up(self) -> bool:
        return super()._is_caught_up() and all(other.lag == 0 for other in self._others)

    def _settled(self) -> bool:
        return super()._settled() and all(other.is_settled for other in self._others)

    def _has_records(self, counts: Mapping[str, int]) -> bool:
        elsewhere = any(other.lag or any(other.place.positions.values()) for other in self._others)
        return super()._has_records(counts) or elsewhere
