"""A run of files that holds each row exactly once, however often it is written.

Each row has a position in an order, such as a closing time or an offset. A file is named after the first position that
it covers, and it covers all up to the next file's. A row's file therefore follows from the names alone, and not from
the batch that the row came in. A write replaces one whole file, so after a crash the same rows land on themselves.
"""

from abc import ABC, abstractmethod

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.store.files.locations import Location, listing, put

#: A file of this size takes no rows that come after all of its own. That bounds what a stream rewrites.
FULL_BYTES = 1 << 19


class Ledger(ABC):
    """A ledger takes one writer at a time. Ledgers with different prefixes may share a folder."""

    suffix: str
    position: str  # the name of the column that orders the rows

    def __init__(self, folder: Location, prefix: str = "") -> None:
        self.folder = folder
        self._prefix = prefix

    @abstractmethod
    def load(self, path: Location, columns: list[str] | None = None) -> pa.Table: ...

    @abstractmethod
    def dump(self, rows: pa.Table) -> bytes | memoryview: ...

    @abstractmethod
    def superseded(self, stored: pa.Table, new: pa.Table) -> np.ndarray:
        """Mark the stored rows whose place a new row takes."""

    def files(self) -> list[Location]:
        return listing(self.folder, f"{self._prefix}[0-9]*{self.suffix}")

    def merge(self, rows: pa.Table) -> None:
        """Add the rows, and remove those that they supersede."""
        files = self.files()
        positions = millis(rows[self.position])
        starts = [int(path.stem.removeprefix(self._prefix)) for path in files]
        homes = np.searchsorted(starts, positions, "right") - 1
        for home in np.unique(homes):
            belongs = homes == home
            group = rows if belongs.all() else rows.filter(belongs)
            first = int(positions[belongs].min())
            if home < 0 or self._is_full_before(files[home], first):
                put(self.folder / f"{self._prefix}{first:016}{self.suffix}", self.dump(group))
            else:
                stored = self.load(files[home])
                kept = stored.filter(~self.superseded(stored, group))
                put(files[home], self.dump(pa.concat_tables([kept, group], promote_options="default")))

    def _is_full_before(self, path: Location, position: int) -> bool:
        if path.stat().st_size < FULL_BYTES:
            return False
        return position > millis(self.load(path, [self.position])[self.position]).max(initial=-1)
