"""Dates as logs and spreadsheets spell them, and as conro prints them."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columns import millis
from conro.sessionizer.events import DAY, TIME

UNREADABLE = -1
_TIMES_OF_DAY = ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_ZONED = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f %#z", "%Y-%m-%dT%H:%M%#z")


@dataclass(frozen=True)
class Calendar:
    """How to read a date that names no zone, and whether 01/02 is in February."""

    timezone: str = "UTC"
    day_first: bool = False

    def parse(self, texts: pa.Array, bare_dates: bool = False) -> np.ndarray:
        """Milliseconds since 1970, or UNREADABLE. A date with no time of day counts only with `bare_dates`."""
        slashed = "%d/%m/" if self.day_first else "%m/%d/"
        days = (slashed + "%Y", "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%d %b %Y", slashed + "%y")
        spellings = [f"{day} {time}" for day in days for time in _TIMES_OF_DAY]
        spellings[1:1] = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", *_ZONED, "epoch"]
        times, series = np.full(len(texts), UNREADABLE), pl.Series(texts)
        left = np.arange(len(texts))
        if bare_dates:  # each spelling tried costs time, so those with no time of day go first where none has one
            spellings = [*spellings, *days] if series.str.contains(":").all() else [*days, *spellings]
        for spelling in spellings:
            if not len(left):
                break
            found = self._read(series, spelling)
            times[left] = found
            left, series = left[found < 0], series.filter(found < 0)
        return np.maximum(times, UNREADABLE)

    def span(self, start: str, end: str) -> tuple[int, int]:
        """Both ends included: an end with no time of day takes in all of that day. Raises ValueError."""
        texts = pa.array([start, end])
        timed = self.parse(texts, bare_dates=True).tolist()
        for text, time in zip((start, end), timed, strict=True):
            if time == UNREADABLE:
                raise ValueError(
                    f'unreadable date "{text[:40]}"; write 2010-06-30 17:00:00, or see the setting day_first'
                )
        first, last = timed[0], timed[1] + (DAY - 1) * (":" not in end and not end.replace(".", "", 1).isdigit())
        if last < first:
            raise ValueError(f"it ends ({end}) before it starts ({start})")
        return first, last

    def local(self, times: np.ndarray) -> np.ndarray:
        """What the clocks on the wall showed, as milliseconds since their 1970."""
        if self.timezone == "UTC":
            return times
        return millis(pc.local_timestamp(pa.array(times, TIME).cast(pa.timestamp("ms", self.timezone))))

    def _read(self, texts: pl.Series, spelling: str) -> np.ndarray:
        if spelling == "epoch":
            number = texts.str.extract(r"^(\d{9,10}(?:\.\d+)?|\d{12,13})$").cast(pl.Float64).fill_null(-1).to_numpy()
            return np.round(np.where(number < 1e11, number * 1000, number)).astype(np.int64)
        times = texts.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False).cast(pl.Int64)
        found = times.fill_null(UNREADABLE).to_numpy()
        if spelling in _ZONED or self.timezone == "UTC":
            return found
        # An hour that a clock change repeats or skips is still read: no event is lost to it.
        naive = pa.array(np.maximum(found, 0), pa.timestamp("ms"))
        placed = pc.assume_timezone(naive, self.timezone, ambiguous="earliest", nonexistent="latest")
        return np.where(found < 0, UNREADABLE, millis(placed))


def spell(time: int) -> str:
    return datetime.fromtimestamp(time / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
