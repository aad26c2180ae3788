"""The source on a cluster: a splittable DoFn whose restriction is the reader's place."""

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
from conro.pipeline.source import Source
from conro.pipeline.state.handover import leave_position
from conro.sessionizer.events import SECOND
from conro.store.workdir import Workdir

#: The restriction with nothing left to read. Any other is a ReaderPosition in JSON, and means all that follows it.
DONE = ""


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
        if fraction_of_remainder or self._rest == DONE:  # one reader merges all partitions, so it can only pause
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
    def initial_restriction(self, place: str) -> str:
        return place

    def create_tracker(self, restriction: str) -> PositionTracker:
        return PositionTracker(restriction)

    def restriction_size(self, element: str, restriction: str) -> int:
        return 1

    def restriction_coder(self) -> StrUtf8Coder:
        return StrUtf8Coder()


class ReadLogs(beam.DoFn):
    """From the place at which to start, in JSON, to cycles."""

    def __init__(self, source: Source, workdir: Workdir) -> None:
        self.source, self.workdir = source, workdir

    @beam.DoFn.unbounded_per_element()
    def process(
        self,
        element: str,
        tracker: Any = beam.DoFn.RestrictionParam(Positions()),  # noqa: B008
        watermark: Any = beam.DoFn.WatermarkEstimatorParam(ManualWatermarkEstimator.default_provider()),  # noqa: B008
    ) -> Iterator[Cycle]:
        if (start := tracker.current_restriction()) == DONE:
            return
        reader = self._reader_at(start)
        cycle, pause = reader.next()
        _readers[self.workdir] = reader
        if not tracker.try_claim(DONE if cycle.final else place_json(reader.place)):
            return
        if not cycle.idle:
            yield TimestampedValue(cycle, beam_time(cycle.since))
        yield TimestampedValue(pause, beam_time(cycle.watermark))
        watermark.set_watermark(beam_time(cycle.watermark))
        if cycle.final:
            leave_position(self.workdir, reader.place)
            _readers.pop(self.workdir).close()
        else:
            tracker.defer_remainder()  # the runner takes checkpoints, and passes the watermark on, only between calls

    def _reader_at(self, place: str) -> ReadAhead:
        """The one that this process has open, unless the runner has gone back to an earlier place."""
        if reader := _readers.pop(self.workdir, None):
            if place_json(reader.place) == place:
                return reader
            reader.close()
        # Flink passes a source's watermark on in whole seconds, so a timer within the last one would never fire.
        return ReadAhead(self.source.open(self.workdir, ReaderPosition(**json.loads(place)), grain=SECOND))


def place_json(place: ReaderPosition) -> str:
    return json.dumps(asdict(place))


_readers: dict[Workdir, ReadAhead] = {}
