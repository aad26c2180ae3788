"""What a session found in its user's profile. A model scores from this alone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Column, bytes_of, cells_of, owners, whole
from conro.sessionizer.profiles import departures
from conro.sessionizer.profiles.amounts import AMOUNTS
from conro.sessionizer.profiles.days import DAYS, FEATURES
from conro.sessionizer.profiles.departures import SIGNALS

#: Each column holds a session's items as bytes, since Parquet spends some ten nanoseconds on each item of a list.
_TOKEN = np.dtype("<u2")  # one for each event
_SITE = np.dtype([("key", "<i8"), ("seen", "u1", 2)])  # one for each site: its recent days, and its baseline days
_FIXED = {
    "spans": np.dtype(("<i4", 2)),  # recent and baseline working days
    "times": np.dtype(("<i4", 3)),  # the oddest hour, baseline days with it, and baseline days on this weekday
    "amounts": np.dtype(("<i4", (len(AMOUNTS), 4))),  # observed, days that reached it, usual low, usual high
    "carried": np.dtype(("<f4", len(SIGNALS))),  # the departures of earlier days, fading
    "days": np.dtype(("u1", (DAYS, len(FEATURES)))),  # today so far, and the two working days before
}
CONTEXT = pa.schema(dict.fromkeys(["tokens", "sites", *_FIXED], pa.binary()))


def items_of(column: str, cell: bytes) -> np.ndarray:
    """One session's `tokens`, or the one item that it has in a column of a fixed size."""
    return np.frombuffer(cell, _FIXED.get(column, _TOKEN))


@dataclass(frozen=True)
class Context:
    """The CONTEXT columns as arrays."""

    tokens: np.ndarray
    token_bounds: np.ndarray
    site_keys: np.ndarray
    site_seen: np.ndarray
    site_bounds: np.ndarray
    spans: np.ndarray
    times: np.ndarray
    amounts: np.ndarray
    carried: np.ndarray
    days: np.ndarray

    @classmethod
    def of(cls, sessions: pa.Table) -> "Context":
        (tokens, token_bounds), (sites, site_bounds) = (
            _items(sessions["tokens"], _TOKEN),
            _items(sessions["sites"], _SITE),
        )
        fixed = (_items(sessions[name], item)[0] for name, item in _FIXED.items())
        return cls(tokens, token_bounds, sites["key"].copy(), sites["seen"].copy(), site_bounds, *fixed)

    @property
    def _fixed(self) -> tuple[np.ndarray, ...]:
        return self.spans, self.times, self.amounts, self.carried, self.days

    def __len__(self) -> int:
        return len(self.spans)

    def columns(self) -> list[pa.Array]:
        sites, each = np.empty(len(self.site_keys), _SITE), np.arange(len(self) + 1)
        sites["key"], sites["seen"] = self.site_keys, self.site_seen
        return [
            _cells(self.tokens, self.token_bounds, _TOKEN),
            _cells(sites, self.site_bounds, _SITE),
            *(_cells(items, each, item) for items, item in zip(self._fixed, _FIXED.values(), strict=True)),
        ]

    def surges(self) -> np.ndarray:
        return departures.surge(self.site_seen, self.spans.repeat(np.diff(self.site_bounds), 0))

    def departures(self) -> np.ndarray:
        """[session, signal]"""
        baseline = self.spans[:, 1]
        return np.column_stack(
            [
                departures.of_sites(self.surges(), owners(self.site_bounds), len(self)),
                departures.surprise(self.times[:, 1], baseline),
                departures.surprise(self.times[:, 2] * 7, baseline),
                departures.of_amounts(self.amounts, baseline),
            ]
        )


def _cells(items: np.ndarray, bounds: np.ndarray, item: np.dtype) -> pa.Array:
    offsets, data = (bounds * item.itemsize).astype(np.int32), np.ascontiguousarray(items, item.base).view(np.uint8)
    return cells_of(offsets, data, pa.binary())


def _items(column: Column, item: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """All the sessions' items end to end, and where each session's begin."""
    bounds, data = bytes_of(whole(column))
    return np.frombuffer(data[bounds[0] : bounds[-1]], item), (bounds - bounds[0]).astype(np.int64) // item.itemsize
