"""An archive, sorted and waiting on disk, as batches for the graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import apache_beam as beam
from apache_beam.transforms.window import TimestampedValue

from conro.pipeline.elements import Batch
from conro.pipeline.graph.sessionize import beam_time
from conro.pipeline.state.handover import SharedSlice
from conro.sessionizer.events import END_OF_TIME, EVENTS
from conro.sessionizer.sessions.external_sort import Slice


@dataclass(frozen=True)
class Backlog:
    """One shard's part."""

    shard: int
    slices: Sequence[Slice | SharedSlice]
    watermark: int
    close_open: bool

    def batch(self, number: int) -> TimestampedValue:
        last = (part := self.slices[number]).end == END_OF_TIME
        watermark = self.watermark if last else part.end
        batch = Batch(part.read_compact(EVENTS), part.start, watermark, last, close_open=last and self.close_open)
        return TimestampedValue((self.shard, batch), beam_time(batch.since))


class ReadBacklog(beam.DoFn):
    def process(self, backlog: Backlog) -> Iterator[tuple[int, Batch]]:
        yield from map(backlog.batch, range(len(backlog.slices)))
