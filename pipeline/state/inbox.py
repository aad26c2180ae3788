"""Decides what a key does with the batches that wait for it on a cluster, where they come in any order."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from conro.pipeline.elements import Batch
from conro.pipeline.state.journalled import ENTRY_BYTES, in_pieces
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import joined, plain
from conro.sessionizer.events import no_events, with_fields


class Taken(NamedTuple):
    merged: Batch
    kept: list[Batch]


@dataclass(frozen=True)
class Inbox:
    senders: int = 1  # The input has ended once each of them has sent its final batch.
    takes_ahead: bool = False  # Whether the state takes events at once, and itself holds them for the watermark.

    def on_timer(self, batches: Sequence[Batch], reached: int, now: int) -> Taken:
        """The runner's watermark, which is the least of the senders', has passed `now`."""
        taken = self._take(batches, reached, limit=now + 1, since=now)
        finals = [batch for batch in batches if batch.final and batch.due <= now]
        if len(finals) < self.senders:
            return taken
        return Taken(replace(taken.merged, final=True, close_open=finals[0].close_open), [])

    def at_once(self, batches: Sequence[Batch], reached: int, since: int) -> Taken:
        """Take what needs no watermark beyond the one that has been reached. No timer fires while that stands still."""
        return self._take(batches, reached, limit=reached, since=since)

    def _take(self, batches: Sequence[Batch], reached: int, limit: int, since: int) -> Taken:
        tables = [no_events()]
        kept = []
        for batch in batches:
            is_ready = batch.watermark <= limit
            if not is_ready and not self.takes_ahead:
                kept.append(batch)
                continue
            tables.append(batch.events())
            if is_ready:
                reached = max(reached, batch.watermark)
            if batch.final or not (is_ready or batch.has_more):  # Its promise is still needed, without its events.
                kept.append(Batch(no_events(), batch.since, batch.watermark, batch.final, close_open=batch.close_open))
        return Taken(Batch(joined(tables), since, reached), kept)


def must_wait(batch: Batch, reached: int) -> bool:
    return batch.final or batch.has_more or batch.watermark > reached


def marked_as_late(batch: Batch, reached: int) -> Batch:
    """Mark the events of a batch that the watermark has overtaken, as a reader marks those that come late."""
    added = batch.table["added"].to_numpy()
    is_late = (millis(batch.table["time"]) < reached) & (added == 0)
    return replace(batch, table=with_fields(batch.table, added=np.where(is_late, int(time.time() * 1000), added)))


def small_batches(batch: Batch) -> Iterator[Batch]:
    """Divide a batch, since it is to wait in a runner's state, which limits the size of a value."""
    if batch.table.nbytes <= ENTRY_BYTES:
        yield batch
        return
    *pieces, last = in_pieces(plain(batch.table))
    for piece in pieces:
        yield Batch(piece, batch.since, batch.watermark, has_more=True)
    yield replace(batch, table=last)
