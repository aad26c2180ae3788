"""Dates whose every digit has a fixed place, as in most logs. A full parser takes several times as long."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
from numba import njit

from conro.sessionizer.columnar.texts import Spans
from conro.sessionizer.events import DAY, HOUR, MINUTE, SECOND

#: In the order of `_read`'s numbers.
_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2}
_FIRST_YEAR, _YEARS = 1970, 300
#: Each month's first day, and one more.
_MONTHS = np.arange(12 * _YEARS + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int32)


def read_digits(texts: pa.Array, spelling: str) -> np.ndarray:
    """Milliseconds since 1970 on the wall's clock; or -1, which leaves that text to the full parser."""
    if not (form := _form(spelling)):
        return np.full(len(texts), -1)
    return _read(*Spans.of(texts), *form)


@cache
def _form(spelling: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Each place's lowest byte and how far above it the highest is; and where each number starts."""
    parts = re.findall("%.?|[^%]", spelling.replace("%.f", ""), re.DOTALL)  # a fraction may be absent
    if sorted(part for part in parts if part[0] == "%") != sorted(_WIDTHS) or not spelling.isascii():
        return None
    places = np.cumsum([0, *(_WIDTHS.get(part, 1) for part in parts)])
    ranges = [
        (ord("0"), 9) if part in _WIDTHS else (ord(part), 0) for part in parts for _ in range(_WIDTHS.get(part, 1))
    ]
    return np.array(ranges, np.uint8), places[[parts.index(part) for part in _WIDTHS]]


@njit(cache=True, nogil=True)
def _read(text: np.ndarray, starts: np.ndarray, ends: np.ndarray, ranges: np.ndarray, places: np.ndarray) -> np.ndarray:
    times = np.full(len(starts), -1)
    for row in range(len(starts)):
        at, fits = np.int64(starts[row]), ends[row] - starts[row] == len(ranges)
        for k in range(len(ranges) if fits else 0):
            fits &= np.uint8(text[np.uint64(at + k)] - ranges[k, 0]) <= ranges[k, 1]
        if not fits:
            continue
        year = 100 * _two(text, at + places[0]) + _two(text, at + places[0] + 2) - _FIRST_YEAR
        month, day = _two(text, at + places[1]), _two(text, at + places[2])
        hour, minute, second = _two(text, at + places[3]), _two(text, at + places[4]), _two(text, at + places[5])
        if 0 <= year < _YEARS and 1 <= month <= 12 and day >= 1 and hour < 24 and minute < 60 and second < 60:
            days = _MONTHS[12 * year + month - 1] + day - 1
            if days < _MONTHS[12 * year + month]:
                times[row] = days * DAY + hour * HOUR + minute * MINUTE + second * SECOND
    return times


@njit(inline="always")
def _two(text: np.ndarray, at: int) -> np.int64:
    return 10 * np.int64(text[np.uint64(at)]) + np.int64(text[np.uint64(at + 1)]) - 11 * ord("0")
