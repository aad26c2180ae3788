"""Joins the lines of a CSV record whose quoted field holds a line break."""

import numpy as np

from conro.sessionizer.files.lines import Lines

MOST_LINES_A_RECORD = 200
_QUOTE = ord('"')


def joined(lines: Lines, separator: str, width: int) -> tuple[Lines, int]:
    """Return the records, and how many of the last are lines that a later one may yet complete.

    Lines are joined only if they then have the header's number of fields, so a stray quote still fails alone.
    """
    first = int(lines.starts[0])
    quotes = first + np.flatnonzero(lines.data[first : lines.ends[-1]] == _QUOTE)
    odd = np.flatnonzero((np.searchsorted(quotes, lines.ends) - np.searchsorted(quotes, lines.starts)) % 2)
    if not len(odd):
        return lines, 0
    spans = Lines(lines.data, lines.starts[odd[:-1]], lines.ends[odd[1:]], lines.positions[odd[:-1]])
    counts = spans.split(separator, 1).counts
    fits = (np.abs(counts - width) <= 1) & (counts > 0) & (np.diff(odd) < MOST_LINES_A_RECORD)
    ends = lines.ends.copy()
    is_kept = np.ones(len(lines), bool)
    for k in np.flatnonzero(fits).tolist():
        if is_kept[odd[k]]:
            ends[odd[k]] = lines.ends[odd[k + 1]]
            is_kept[odd[k] + 1 : odd[k + 1] + 1] = False
    waiting = len(lines) - int(odd[-1]) if is_kept[odd[-1]] else 0
    records = Lines(lines.data, lines.starts, ends, lines.positions)[is_kept]
    return records, waiting if waiting < MOST_LINES_A_RECORD else 0
