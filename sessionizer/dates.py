"""Dates as logs and spreadsheets spell them, and as conro prints them."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.events import DAY, MINUTE, TIME

UNREADABLE = -1
OTHER_DATE_ORDER = "day and month may be the other way round: see the setting day_first"
EITHER_DATE_ORDER = "day and month could be either way round: set day_first to true or false, or write 2010-06-30"
_TIMES_OF_DAY = ("%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_UNMISTAKABLE_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%b %d, %Y")
_WHOLE = (
    *("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M%#z", "epoch"),
    *("%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f %#z", "%d/%b/%Y:%H:%M:%S %z", "%a %b %e %H:%M:%S %Y"),
    *(
        *(f"%b %d %Y %H:%M:%S{zone}" for zone in ("", " UTC", " GMT")),
        "%a, %d-%b-%y %H:%M:%S GMT",
        "%Y-%m-%d %H:%M:%S%.f UTC",
        "odata",
    ),
)
_ODATA = r"^\\?/Date\((\d+)(?:[+-]\d{4})?\)\\?/$"
#: This matches a date that begins with two numbers, either of which could be the month.
_TWO_WAYS = r"^(?P<first>\d{1,2})[/-](?P<second>\d{1,2})[/-]\d"
#: The spelling that last read a text of each shape. Each one that is tried costs a pass over the block.
_last_read: dict[tuple[str, "Calendar"], str] = {}
_SHAPE = str.maketrans("123456789", "0" * 9)


@dataclass(frozen=True)
class Calendar:
    """Says how to read a date that names no zone, and whether 01/02 is in February.

    While `day_first` is None, a date that could be read both ways is unreadable.
    """

    timezone: str = "UTC"
    day_first: bool | None = None
    spelling: str | None = None  # This is tried before the usual ones.

    def parse(self, texts: pa.Array, bare_dates: bool = False) -> np.ndarray:
        """Return milliseconds since 1970, or UNREADABLE. A date with no time of day counts only with `bare_dates`."""
        if not len(texts):
            return np.zeros(0, np.int64)
        if self.day_first is None and not self.spelling:
            times, rows = replace(self, day_first=False).parse(texts, bare_dates), _two_way_rows(texts)
            ours, other = times[rows], replace(self, day_first=True).parse(texts.take(rows), bare_dates)
            times[rows] = np.where((ours < 0) | (other < 0) | (ours == other), np.maximum(ours, other), UNREADABLE)
            return times
        times, left = np.full(len(texts), UNREADABLE), np.arange(len(texts))
        shape = texts[0].as_py()[:40].translate(_SHAPE), self
        spellings = [self.spelling, _last_read.get(shape), *_spellings(bool(self.day_first), bare_dates)]
        for spelling in dict.fromkeys(filter(None, spellings)):
            times[left] = found = self._read(texts, spelling)
            if left[0] == 0 and found[0] >= 0 and not bare_dates:
                _last_read[shape] = spelling
            if (found >= 0).all():
                break
            if (found >= 0).any():
                left, texts = left[found < 0], texts.filter(found < 0)
        return np.maximum(times, UNREADABLE)

    def faults(self, unread: pa.Array, bare_dates: bool = False) -> list[str]:
        """Say why each of the texts could not be read."""
        swapped = replace(self, day_first=not self.day_first).parse(unread, bare_dates) != UNREADABLE
        hint = EITHER_DATE_ORDER if self.day_first is None else OTHER_DATE_ORDER
        return [
            f'unreadable date "{text[:40]}"' + (f"; {hint}" if would_read else "") if text else "no date"
            for text, would_read in zip(unread.to_pylist(), swapped, strict=True)
        ]

    def settled_by(self, texts: pa.Array, proofs: int = 1) -> "Calendar":
        """Take the order of day and month from the dates, if `proofs` of them show it and few show the other."""
        if self.day_first is not None:
            return self
        numbers = pc.extract_regex(texts, _TWO_WAYS)
        texts, (first, second) = texts.filter(numbers.is_valid()), numbers.drop_null().flatten()
        for_months, for_days = (  # only a date that exists proves anything
            int(np.sum(replace(self, day_first=order).parse(texts.filter(is_day), bare_dates=True) >= 0))
            for order, is_day in ((False, _is_over_twelve(second)), (True, _is_over_twelve(first)))
        )
        if max(for_months, for_days) < max(proofs, 10 * min(for_months, for_days)):
            return self
        return replace(self, day_first=bool(for_days > for_months))

    def moment(self, text: str) -> int:
        """Read one date that a person typed. Raises ValueError."""
        texts = pa.array([text.strip()])
        if (time := int(self.parse(texts, bare_dates=True)[0])) == UNREADABLE:
            fault = self.faults(texts, bare_dates=True)[0]
            raise ValueError(fault if "day_first" in fault else f'{fault}; write 2010-06-30 or "2010-06-30 17:00"')
        return time

    def span(self, start: str, end: str) -> tuple[int, int]:
        """Read a range, both ends included. An end with no time of day takes in that whole day. Raises ValueError."""
        first, last = self.moment(start), self.moment(end)
        if ":" not in end and not end.replace(".", "", 1).isdigit():
            shown = self.local(np.array([last, last + DAY]))  # a day with a clock change is longer, or shorter
            last += 2 * DAY - int(shown[1] - shown[0]) - 1
        if last < first:
            raise ValueError(f"it ends ({end}) before it starts ({start})")
        return first, last

    def local(self, times: np.ndarray) -> np.ndarray:
        """Convert times to what local clocks showed, as milliseconds since 1970."""
        if self.timezone == "UTC":
            return times
        return millis(pc.local_timestamp(pa.array(times, TIME).cast(pa.timestamp("ms", self.timezone))))

    def before_repeat(self, time: int) -> int:
        """Return the time or, if it is in an hour that clocks show twice, the start of that hour's first showing."""

        def repeats(time: int) -> bool:
            shown = datetime.fromtimestamp(time / 1000, ZoneInfo(self.timezone))
            return shown.replace(fold=0).utcoffset() != shown.replace(fold=1).utcoffset()

        if self.timezone == "UTC" or time <= 0 or not repeats(time):
            return time
        time -= time % (15 * MINUTE)
        while repeats(time - 1):
            time -= 15 * MINUTE
        return time

    def second_showing(self, times: np.ndarray) -> np.ndarray:
        """Move each time in an hour that clocks show twice to the second showing. The others stay as they are."""
        naive = pa.array(self.local(times), pa.timestamp("ms"))
        return millis(pc.assume_timezone(naive, self.timezone, ambiguous="latest", nonexistent="latest"))

    def _read(self, texts: pa.Array, spelling: str) -> np.ndarray:
        if spelling == "odata":
            return self._read(pc.replace_substring_regex(texts, _ODATA, r"\1"), "epoch")
        if spelling == "epoch":  # seconds, or thousandths, millionths or billionths of them
            if _are_millis(texts):
                return texts.cast(pa.int64()).to_numpy()
            is_epoch = pc.match_substring_regex(texts, r"^[0-9]{9,10}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?$")
            number = pc.if_else(is_epoch, texts, "-1").cast(pa.float64()).to_numpy()
            scale = np.select([number < 1e11, number < 1e14, number < 1e17], [1e3, 1, 1e-3], 1e-6)
            return np.round(number * scale).astype(np.int64)
        found = _as_spelt(texts, spelling)
        if re.search("%[:#]*z|GMT|UTC", spelling) or self.timezone == "UTC":
            return found
        # An hour that a clock change repeats or skips is still read: no event is lost to it.
        naive = pa.array(np.maximum(found, 0), pa.timestamp("ms"))
        placed = pc.assume_timezone(naive, self.timezone, ambiguous="earliest", nonexistent="latest")
        return np.where(found < 0, UNREADABLE, millis(placed))


def _as_spelt(texts: pa.Array, spelling: str) -> np.ndarray:
    """Read dates of one spelling. numba and Polars are slow to load, so each is imported only if it is needed."""
    found = np.full(len(texts), UNREADABLE)
    if len(texts) > 1:
        from conro.sessionizer.fixed_width_dates import read_digits

        found = read_digits(texts, spelling)
    if len(rest := np.flatnonzero(found < 0)):
        import polars as pl

        times = pl.Series(texts.take(rest)).str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
        found[rest] = times.to_arrow().cast(pa.int64()).fill_null(UNREADABLE).to_numpy()
    return found


def _are_millis(texts: pa.Array) -> bool:
    """Tell whether every text is thirteen digits with no leading zero, as most logs in JSON have it."""
    is_long_enough = pc.and_(pc.equal(pc.binary_length(texts), 13), pc.greater_equal(texts, "1"))
    return bool(pc.all(pc.and_(is_long_enough, pc.ascii_is_decimal(texts))).as_py())


def _is_over_twelve(numbers: pa.Array) -> pa.Array:
    return pc.greater(numbers.cast(pa.int8()), 12)


def reads_two_ways(texts: pa.Array) -> bool:
    return bool(len(_two_way_rows(texts)))


def _two_way_rows(texts: pa.Array) -> np.ndarray:
    return np.flatnonzero(marked(pc.match_substring_regex(texts, _TWO_WAYS)))


@cache
def _spellings(day_first: bool, bare_dates: bool) -> list[str]:
    order = "%d/%m/" if day_first else "%m/%d/"
    days = (order + "%Y", *_UNMISTAKABLE_DAYS, order + "%y", order.replace("/", "-") + "%Y")
    timed = [f"{day} {time}" for day in days for time in _TIMES_OF_DAY]
    return [timed[0], *(days if bare_dates else ()), *_WHOLE, *timed[1:]]


def zone_named(name: str) -> str:
    """Return a time zone's name in its proper letter case. Raises ValueError."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name).key
    if found := _zones().get(name.strip().lower()):
        return found
    raise ValueError(f'no time zone is called "{name}"; write it as in Europe/Berlin')


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def spell(time: int) -> str:
    return datetime.fromtimestamp(time / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
