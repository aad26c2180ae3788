"""The source on a cluster: a splittable DoFn with an element for each reader, and its place as the restriction."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import apache_beam as beam
from apache_beam.coders import StrUtf8Coder
from apache_beam.io.iobase import RestrictionProgress, RestrictionTracker
from apache_beam.io.watermark_estimators import ManualWatermarkEstimator
from apache_beam.transforms.window import TimestampedValue

from conro.pipeline.elements import Cycle
from conro.pipeline.graph.stateful import beam_time
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.read_ahead import ReadAhead
from conro.pipeline.reading.share import Share
from conro.pipeline.source import Source
from conro.pipeline.state.handover import leave_position
from conro.sessionizer.events import SECOND
from conro.store.workdir import Workdir

#: The restriction with nothing left to read. Any other is a ReaderPosition in JSON, and means all that follows it.
DONE = ""
#: A reader's number, and the place at which it starts, in JSON.
Start = tuple[int, str]


class PositionTracker(RestrictionTracker):
    """A claim is of the place after a cycle. If the runner has split first, the claim fails and the cycle is void."""

    def __init__(self, place: str) -> None:
        self._rest, self._split = place, False

    def current_restriction(self) -> str:
        return self._rest

    def try_claim(self, place: str) -> bool:
        if not self._split:
            self._rest = place
        return not self._split

    def try_split(self, fraction_of_remainder: float) -> tuple[str, str] | None:
        if fraction_of_remainder or self._rest == DONE:  # A reader merges its partitions, so it can only pause.
            return None
        residual, self._rest, self._split = self._rest, DONE, True
        return DONE, residual

    def current_progress(self) -> RestrictionProgress:
        return RestrictionProgress(completed=0, remaining=1)

    def check_done(self) -> None:
        if self._rest != DONE:
            raise ValueError("the reader stopped with records left")

    def is_bounded(self) -> bool:
        return False


class Positions(beam.RestrictionProvider):
    def initial_restriction(self, element: Start) -> str:
        _, place = element
        return place

    def create_tracker(self, restriction: str) -> PositionTracker:
        return PositionTracker(restriction)

    def restriction_size(self, element: Start, restriction: str) -> int:
        return 1

    def restriction_coder(self) -> StrUtf8Coder:
        return StrUtf8Coder()


class ReadLogs(beam.DoFn):
    """It turns each reader's start into cycles. Only the first reader gives pauses, in which it speaks for all."""

    def __init__(self, source: Source, workdir: Workdir) -> None:
        self.source, self.workdir = source, workdir

    @beam.DoFn.unbounded_per_element()
    def process(
        self,
        element: Start,
        tracker: Any = beam.DoFn.RestrictionParam(Positions()),  # noqa: B008
        watermark: Any = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider()),  # noqa: B008
    ) -> Iterator[Cycle]:
        if (start := tracker.current_restriction()) == DONE:
            return
        number, _ = element
        reader = self._reader_at(number, start)
        cycle, pause = reader.next()
        _readers[self.workdir, number] = reader
        if not tracker.try_claim(DONE if cycle.final else place_json(reader.place)):
            return
        if not cycle.idle:
            yield TimestampedValue(cycle, beam_time(cycle.since))
        if number == 0:
            yield TimestampedValue(pause, beam_time(cycle.watermark))
        watermark.set_watermark(beam_time(cycle.watermark))
        if cycle.final:
            leave_position(self.workdir, number, reader.place)
            _readers.pop((self.workdir, number)).close()
        else:
            tracker.defer_remainder()  # the runner takes checkpoints, and passes the watermark on, only between calls

    def _reader_at(self, number: int, place: str) -> ReadAhead:
        """The one that this process has open, unless the runner has gone back to an earlier place."""
        if reader := _readers.pop((self.workdir, number), None):
            if place_json(reader.place) == place:
                return reader
            reader.close()
        share = Share(number, self.source.readers)
        # Flink passes a source's watermark on in whole seconds, so a timer within the last one would never fire.
        return ReadAhead(self.source.open(self.workdir, ReaderPosition(**json.loads(place)), grain=SECOND, share=share))


def starts(place: ReaderPosition, readers: int) -> list[Start]:
    return [(number, place_json(Share(number, readers).of(place))) for number in range(readers)]


def place_json(place: ReaderPosition) -> str:
    return json.dumps(asdict(place))


_readers: dict[tuple[Workdir, int], ReadAhead] = {}
