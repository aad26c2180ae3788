"""Finds parts of URLs and paths without a regular expression, which would take several times as long."""

import numpy as np
import pyarrow as pa
from numba import njit

from conro.sessionizer.columnar.columns import bytes_of
from conro.sessionizer.files.line_kernels import find
from conro.sessionizer.files.lines import copied
from conro.sessionizer.sources.filters import without_file_names

_SLASH, _COLON = b"/:"


def file_names(paths: pa.Array) -> pa.Array:
    """Return what follows each path's last slash or backslash."""
    bounds, data = bytes_of(paths)
    folder_bounds, _ = bytes_of(without_file_names(paths))
    return copied(data, bounds[:-1] + np.diff(folder_bounds).astype(np.int64), bounds[1:].astype(np.int64), pa.string())


def authorities_of(urls: pa.Array, rows: np.ndarray) -> pa.Array:
    """Return what stands between the scheme and the path in some rows. The column may be dictionary-encoded."""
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
        slash = find(data, _SLASH, start, end)
        if start < slash < end - 1 and data[slash - 1] == _COLON and data[slash + 1] == _SLASH:
            start = slash + 2
            slash = find(data, _SLASH, start, end)
        starts[place] = start
        ends[place] = slash
    return starts, ends
