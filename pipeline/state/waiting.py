"""The events that wait for the watermark."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import joined, plain
from conro.sessionizer.events import no_events


class _Part(NamedTuple):
    events: pa.Table
    first_time: int
    nbytes: int


class Waiting:
    """A live stream has hundreds of cycles waiting, so each is measured once, and is not touched until it is due."""

    def __init__(self, events: pa.Table) -> None:
        self._parts: list[_Part] = []
        self._add(events)

    def __len__(self) -> int:
        return sum(len(part.events) for part in self._parts)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self._parts)

    @property
    def events(self) -> pa.Table:
        return pa.concat_tables([no_events(), *(plain(part.events) for part in self._parts)])

    def take_before(self, fresh: pa.Table, limit: int) -> pa.Table:
        """Add events to those that wait, and take out all that lie before the limit."""
        reached = [part.events for part in self._parts if part.first_time < limit]
        self._parts = [part for part in self._parts if part.first_time >= limit]
        due = [no_events()]
        for events in [*reached, fresh]:
            is_due = millis(events["time"]) < limit
            if is_due.all():
                due.append(events)
            elif is_due.any():
                due.append(events.filter(is_due))
                self._add(plain(events.filter(~is_due), only_sparse=True))
            else:
                self._add(events)
        return joined(due)

    def forget(self, user: str) -> None:
        others = self.events.filter(pc.field("user") != user)
        self._parts = []
        self._add(others)

    def _add(self, events: pa.Table) -> None:
        if len(events):
            self._parts.append(_Part(events, int(millis(events["time"]).min()), events.nbytes))
