"""Parse dates in which every digit has a fixed place, as in most logs. A full parser takes several times as long."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
from numba import njit

from conro.sessionizer.columnar.columns import bytes_of
from conro.sessionizer.events import DAY, HOUR, MINUTE, SECOND

#: How many digits each number has. `_read` takes the numbers in this order.
_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2}
_FIRST_YEAR = 1970
_YEARS = 300
#: The first day of each month of those years and of the month after them, in days since 1970.
_MONTH_STARTS = np.arange(12 * _YEARS + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int32)


def read_digits(texts: pa.Array, spelling: str) -> np.ndarray:
    """Return each text as milliseconds since 1970 in local time, or -1 where the full parser must decide."""
    layout = _layout(spelling)
    if layout is None:
        return np.full(len(texts), -1)
    return _read(*bytes_of(texts), *layout)


@cache
def _layout(spelling: str) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Return the lowest and the highest byte allowed at each place, and the place at which each number starts.

    A spelling has no layout unless it holds each of the six numbers once, and nothing else of varying width.
    """
    without_fraction = spelling.replace("%.f", "")  # A date that has a fraction goes to the full parser.
    parts = re.findall("%.?|[^%]", without_fraction, re.DOTALL)
    directives = [part for part in parts if part.startswith("%")]
    if sorted(directives) != sorted(_WIDTHS) or not spelling.isascii():
        return None
    lowest, highest = bytearray(), bytearray()
    places = {}
    for part in parts:
        places[part] = len(lowest)
        lowest += b"0" * _WIDTHS[part] if part in _WIDTHS else part.encode()
        highest += b"9" * _WIDTHS[part] if part in _WIDTHS else part.encode()
    return np.array(lowest), np.array(highest), np.array([places[directive] for directive in _WIDTHS])


@njit(cache=True, nogil=True)
def _read(
    bounds: np.ndarray, text: np.ndarray, lowest: np.ndarray, highest: np.ndarray, places: np.ndarray
) -> np.ndarray:
    times = np.full(len(bounds) - 1, -1)
    for row in range(len(times)):
        at = np.int64(bounds[row])
        if bounds[row + 1] - at != len(lowest):
            continue
        fits = True
        for place in range(len(lowest)):
            byte = text[np.uint64(at + place)]
            fits &= (lowest[place] <= byte) & (byte <= highest[place])
        if not fits:
            continue
        year = 100 * _two_digits(text, at + places[0]) + _two_digits(text, at + places[0] + 2) - _FIRST_YEAR
        month = _two_digits(text, at + places[1])
        day = _two_digits(text, at + places[2])
        hour = _two_digits(text, at + places[3])
        minute = _two_digits(text, at + places[4])
        second = _two_digits(text, at + places[5])
        if 0 <= year < _YEARS and 1 <= month <= 12 and day >= 1 and hour < 24 and minute < 60 and second < 60:
            days = _MONTH_STARTS[12 * year + month - 1] + day - 1
            if days < _MONTH_STARTS[12 * year + month]:
                times[row] = days * DAY + hour * HOUR + minute * MINUTE + second * SECOND
    return times


@njit(inline="always")
def _two_digits(text: np.ndarray, at: int) -> np.int64:
    tens = np.int64(text[np.uint64(at)]) - ord("0")
    units = np.int64(text[np.uint64(at + 1)]) - ord("0")
    return 10 * tens + units
