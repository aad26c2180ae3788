"""A table of fixed-size rows, found by key, that is saved in small pages."""

import zlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

#: Nothing that happened more than this many days before an event changes its stamps.
MEMORY_DAYS = 64
_PAGE_ROWS = 64


class KeyedRows:
    """A new key gets a row of zeros, and a row that was not used for MEMORY_DAYS is given up.

    Rows are numbered in the order in which their keys came, so the busy ones share few pages.
    """

    def __init__(self, name: str, fields: list[tuple], entries: Mapping[str, bytes]) -> None:
        self._prefix = f"{name}-"
        dtype = np.dtype([("key", "<i8"), ("last_day", "<i8"), *fields], align=True)
        pages = {
            int(key.removeprefix(self._prefix)): page for key, page in entries.items() if key.startswith(self._prefix)
        }
        self.rows = np.zeros((max(pages, default=0) + 1) * _PAGE_ROWS, dtype)
        for number, page in pages.items():
            if page:
                self.rows[number * _PAGE_ROWS : (number + 1) * _PAGE_ROWS] = np.frombuffer(zlib.decompress(page), dtype)
        #: The kernels mark here the rows that they change.
        self.changed = np.zeros(len(self.rows), bool)
        used = np.flatnonzero(self.rows["key"])
        self._places = dict(zip(self.rows["key"][used].tolist(), used.tolist(), strict=True))
        self._free: list[int] = np.flatnonzero(self.rows["key"] == 0)[::-1].tolist()

    def places(self, keys: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Return each key's row, and note that it was used on that day."""
        encoded = pa.array(keys).dictionary_encode()
        codes = encoded.indices.to_numpy().astype(np.intp)
        distinct = encoded.dictionary.to_numpy().tolist()
        found = np.array([self._places[key] if key in self._places else self._add(key) for key in distinct], np.int64)
        last_days = np.zeros(len(found), np.int64)
        np.maximum.at(last_days, codes, days)
        is_later = last_days > self.rows["last_day"][found]
        self.rows["last_day"][found[is_later]] = last_days[is_later]
        self.changed[found[is_later]] = True
        return found.take(codes)

    def find(self, key: int) -> int | None:
        return self._places.get(key)

    def expire(self, today: int) -> None:
        self.remove(np.flatnonzero((self.rows["key"] != 0) & (self.rows["last_day"] < today - MEMORY_DAYS)))

    def remove(self, places: np.ndarray) -> None:
        for key in self.rows["key"][places].tolist():
            del self._places[key]
        self.rows[places] = np.zeros(1, self.rows.dtype)
        self.changed[places] = True
        self._free += places.tolist()

    def take_changes(self) -> dict[str, bytes]:
        """Return the pages that changed since the last call. A page with no row left is empty."""
        changes = {}
        for number in np.flatnonzero(self.changed.reshape(-1, _PAGE_ROWS).any(1)).tolist():
            page = self.rows[number * _PAGE_ROWS : (number + 1) * _PAGE_ROWS]
            changes[f"{self._prefix}{number}"] = zlib.compress(page.tobytes(), 1) if page["key"].any() else b""
        self.changed[:] = False
        return changes

    def _add(self, key: int) -> int:
        if not self._free:
            size = len(self.rows)
            rows = np.zeros(2 * size, self.rows.dtype)
            rows[:size] = self.rows
            self.rows = rows
            self.changed = np.append(self.changed, np.zeros(size, bool))
            self._free = list(range(2 * size - 1, size - 1, -1))
        place = self._places[key] = self._free.pop()
        self.rows["key"][place] = key
        return place
