"""Recognises an event that is read again while its session is still open, so that no team's day counts it twice.

The store knows only the events of closed sessions. A shard would find the repeat too, but only after the organisation's
state had learnt from it.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl
import pyarrow as pa

from conro.pipeline.state.journalled import ENTRY_BYTES
from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import HOUR, LOGGED


class RecentEvents:
    """It keeps a hash of each recent event, by the hour. Visits add to no total, so it skips them."""

    PREFIX = "stamped-"

    def __init__(self, values: Mapping[str, bytes]) -> None:
        self._hashes: dict[int, list[np.ndarray]] = defaultdict(list)
        for name, value in values.items():
            if name.startswith(self.PREFIX):
                self._hashes[int(name.split("-")[1])].append(np.frombuffer(value, np.uint64))

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for parts in self._hashes.values() for part in parts)

    @property
    def values(self) -> dict[str, bytes]:
        """The hashes as a journal's values."""
        values = {}
        for hour in self._hashes:
            data = self._of_hour(hour).tobytes()
            for start in range(0, len(data), ENTRY_BYTES):
                values[f"{self.PREFIX}{hour}-{start}"] = data[start : start + ENTRY_BYTES]
        return values

    def note(self, events: pa.Table, since: int) -> None:
        """Remember the events from `since` on, and forget the hours before that."""
        for hour in [hour for hour in self._hashes if hour < since // HOUR]:
            del self._hashes[hour]
        _, hours, hashes = _hashed(events, millis(events["time"]) >= since)
        for hour in np.unique(hours).tolist():
            self._hashes[hour].append(hashes[hours == hour])

    def repeats(self, events: pa.Table, before: int) -> np.ndarray:
        """Mark the events before a time that have been noted already."""
        marks = np.zeros(len(events), bool)
        rows, hours, hashes = _hashed(events, millis(events["time"]) < before)
        for hour in self._hashes.keys() & np.unique(hours).tolist():
            marks[rows[hours == hour]] = np.isin(hashes[hours == hour], self._of_hour(hour))
        return marks

    def _of_hour(self, hour: int) -> np.ndarray:
        self._hashes[hour] = [np.concatenate(self._hashes[hour])]
        return self._hashes[hour][0]


def _hashed(events: pa.Table, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, the hours and the hashes of the wanted events that are no visits."""
    rows = np.flatnonzero(wanted & (events["action"].to_numpy() != Action.VISIT))
    if not len(rows):
        return rows, rows, np.zeros(0, np.uint64)
    chosen = plain(events.select(LOGGED.names).take(rows))
    return rows, millis(chosen["time"]) // HOUR, pl.DataFrame(chosen).hash_rows().to_numpy()
