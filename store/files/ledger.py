"""A folder of files that holds each row exactly once, however often it is written.

Rows have a place in an order (a closing time, an offset) and a key. Each file is named after the first place that it
covers, and covers all up to the next file's. So a row's file follows from the names alone, not from the batch that
the row came in, and a write is one whole-file replacement: after a crash, the same rows land on themselves.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import millis
from conro.store.files.locations import Location, listing, put

#: A fuller file is left alone by rows that come after all of its own. This bounds what a stream rewrites.
FULL_BYTES = 1 << 19


class Ledger(ABC):
    """One writer at a time."""

    suffix: str
    place: str
    key: str

    def __init__(self, folder: Location) -> None:
        self.folder = folder

    @abstractmethod
    def load(self, path: Location, columns: list[str] | None = None) -> pa.Table: ...

    @abstractmethod
    def dump(self, rows: pa.Table) -> bytes | memoryview: ...

    def files(self) -> list[Location]:
        return listing(self.folder, f"[0-9]*{self.suffix}")

    def merge(self, rows: pa.Table) -> None:
        """Add the rows, each in the stead of any with its key."""
        files, places = self.files(), millis(rows[self.place])
        homes = np.searchsorted([int(path.stem) for path in files], places, "right") - 1
        for home in np.unique(homes):
            here = homes == home
            group, first = rows if here.all() else rows.filter(here), places[here].min()
            if home < 0 or (files[home].stat().st_size >= FULL_BYTES and first > self.last_place(files[home])):
                put(self.folder / f"{first:016}{self.suffix}", self.dump(group))
            else:
                held = self.load(files[home])
                held = held.filter(pc.invert(pc.is_in(held[self.key], group[self.key].combine_chunks())))
                put(files[home], self.dump(pa.concat_tables([held, group], promote_options="default")))

    def files_from(self, place: int) -> list[Location]:
        """The files that hold rows at or after a place."""
        files = self.files()
        earlier = [path for path in files if int(path.stem) < place]
        straddles = bool(earlier) and self.last_place(earlier[-1]) >= place
        return files[len(earlier) - straddles :]

    def drop_from(self, place: int) -> None:
        for path in self.files_from(place):
            if int(path.stem) >= place:
                path.unlink()
            else:
                self.drop(path, lambda rows: millis(rows[self.place]) >= place)

    def files_before(self, place: int) -> list[Location]:
        """The files that hold rows before a place."""
        earlier = (path for path in self.files() if int(path.stem) < place)
        return [
            path for path in earlier if millis(self.load(path, [self.place])[self.place]).min(initial=place) < place
        ]

    def drop(self, path: Location, which: Callable[[pa.Table], np.ndarray]) -> None:
        """The rows of one file that `which` marks."""
        held = self.load(path)
        if (dropped := which(held)).all():
            path.unlink()
        elif dropped.any():
            put(path, self.dump(held.filter(~dropped)))

    def last_place(self, path: Location) -> int:
        return int(millis(self.load(path, [self.place])[self.place]).max(initial=-1))
