"""Finds the authority of each URL, which is what stands between its scheme and its path."""

import numpy as np
import pyarrow as pa
from numba import njit

from conro.sessionizer.columnar.columns import bytes_of
from conro.sessionizer.files.lines import copied

_SLASH, _COLON = b"/:"


def authorities_of(urls: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return the authorities of some rows. The column may be dictionary-encoded, and no path in it is copied."""
    if pa.types.is_dictionary(urls.type):
        rows = urls.indices.to_numpy().take(rows).astype(np.int64)
        urls = urls.dictionary
    bounds, data = bytes_of(urls)
    starts, ends = _spans(data, bounds, rows)
    return copied(data, starts, ends, pa.string())


@njit(cache=True, nogil=True)
def _spans(data: np.ndarray, bounds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.empty(len(rows), np.int64)
    ends = np.empty(len(rows), np.int64)
    for place, row in enumerate(rows):
        start, end = np.int64(bounds[row]), np.int64(bounds[row + 1])
        slash = _next_slash(data, start, end)
        if start < slash < end - 1 and data[slash - 1] == _COLON and data[slash + 1] == _SLASH:
            start = slash + 2
            slash = _next_slash(data, start, end)
        starts[place] = start
        ends[place] = slash
    return starts, ends


@njit(inline="always")
def _next_slash(data: np.ndarray, at: int, end: int) -> int:
    while at < end and data[np.uint64(at)] != _SLASH:  # An unsigned index needs no test of its sign.
        at += 1
    return at
