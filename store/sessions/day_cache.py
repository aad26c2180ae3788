"""Keeps in memory a small table for each file of sessions, but only of the days that have been asked for lately."""

import threading
from collections import OrderedDict
from collections.abc import Callable

import pyarrow as pa

from conro.store.files.locations import Changes, Location
from conro.store.sessions.parquet import SESSION_FILES


class _Day:
    def __init__(self, folder: Location, read: Callable[[Location], pa.Table]) -> None:
        self._files = Changes(folder, SESSION_FILES, read)
        self._looking = threading.Lock()
        self._rows_of_file: dict[Location, slice] = {}
        self.table: pa.Table | None = None
        self.is_loaded = False

    def look(self) -> None:
        """Read the files that have changed. The day stays one chunk, which is much quicker to filter than many."""
        with self._looking:
            changed = self._files.look()
            if changed:
                kept = {path: self.table[rows] for path, rows in self._rows_of_file.items() if self.table}
                tables = {path: table for path, table in (kept | changed).items() if table}
                self._rows_of_file = {}
                first = 0
                for path, table in tables.items():
                    self._rows_of_file[path] = slice(first, first + len(table))
                    first += len(table)
                self.table = pa.concat_tables(tables.values()).combine_chunks() if tables else None
            self.is_loaded = True


class DayCache:
    """Threads may read it while it is refreshed."""

    def __init__(self, read: Callable[[Location], pa.Table], schema: pa.Schema, most_rows: int) -> None:
        self._read = read
        self._schema = schema
        self._most_rows = most_rows
        self._days: OrderedDict[Location, _Day] = OrderedDict()  # the least recently used first
        self._changing = threading.Lock()

    def rows(self, folders: list[Location], is_fresh: bool = False) -> pa.Table:
        """Return the rows of these days, as of the last refresh or, with `is_fresh`, as of now."""
        with self._changing:
            for folder in folders:
                if folder not in self._days:
                    self._days[folder] = _Day(folder, self._read)
                self._days.move_to_end(folder)
            days = [self._days[folder] for folder in folders]
        for day in days:
            if is_fresh or not day.is_loaded:
                day.look()
        return pa.concat_tables([self._schema.empty_table(), *filter(None, (day.table for day in days))])

    def refresh(self) -> None:
        """Drop the days that no longer fit, and bring the others up to date."""
        with self._changing:
            rows = sum(len(day.table or ()) for day in self._days.values())
            while rows > self._most_rows:
                rows -= len(self._days.popitem(last=False)[1].table or ())
            days = list(self._days.values())
        for day in days:
            day.look()
