"""The compiled loops behind `Lines`, which walk through the bytes of each record."""

import numpy as np
from numba import njit

QUOTE, SPACE, TAB, CR, LF = b'" \t\r\n'
COMMA, SEMICOLON, PIPE, OPEN_BRACE = b",;|{"
#: This stands for the number of fields in a record whose quotes do not pair up.
BAD_QUOTES = -1
#: A search compares this many bytes at a time.
_WINDOW = 64


@njit(inline="always")
def find(data: np.ndarray, byte: int, at: int, end: int) -> int:
    """Return the first index from `at` at which the data has this byte, or `end` if there is none before that."""
    while at < end and at + _WINDOW <= len(data):
        # The compiler vectorises a loop that has no exit, and whose index is unsigned.
        first = np.uint8(_WINDOW)
        for step in range(_WINDOW):
            first = min(first, np.uint8(step if data[np.uint64(at + step)] == np.uint8(byte) else _WINDOW))
        if first < _WINDOW:
            return min(at + int(first), end)
        at += _WINDOW
    while at < end and data[at] != byte:
        at += 1
    return min(at, end)


@njit(cache=True, nogil=True)
def line_ends(data: np.ndarray) -> np.ndarray:
    """Return the index of each line feed, and the length of the data if its last line has none."""
    ends = []
    at = 0
    while at < len(data):
        ends.append(find(data, LF, at, len(data)))
        at = ends[-1] + 1
    return np.array(ends, np.int64)


@njit(cache=True, nogil=True)
def classify(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tell which records are blank or hold only separators, and which are JSON objects."""
    is_blank = np.zeros(len(starts), np.bool_)
    is_json = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        while at < end and data[at] in (SPACE, TAB, CR, LF, QUOTE, COMMA, SEMICOLON, PIPE):
            at += 1
        is_blank[row] = at == end
        if at < end and data[at] == OPEN_BRACE:
            at += 1
            while at < end and data[at] <= SPACE:
                at += 1
            is_json[row] = at < end and data[at] == QUOTE  # CERT's ids open with a brace too, but no quote follows.
    return is_blank, is_json


@njit(cache=True, nogil=True)
def split(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, separator: int, most: int, rest_is_free: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each record's number of fields, and where its first `most` fields start and end, by [field, record]."""
    counts = np.empty(len(starts), np.int32)
    field_starts = np.zeros((most, len(starts)), np.int32)
    field_ends = np.zeros((most, len(starts)), np.int32)
    for row in range(len(starts)):
        at, end = np.int64(starts[row]), np.int64(ends[row])
        while at < end and data[end - 1] in (CR, LF):
            end -= 1
        count = 0
        while at <= end:
            if rest_is_free and count == most:
                count += 1
                break
            while at < end and data[at] == SPACE:
                at += 1
            first = at
            if at < end and data[at] == QUOTE:
                at = last = _closing_quote(data, at + 1, end) + 1
                while at < end and data[at] == SPACE and separator != SPACE:
                    at += 1
                if at > end or (at < end and data[at] != separator):
                    count = BAD_QUOTES
                    break
            else:
                at = last = find(data, separator, at, end)
                while last > first and data[last - 1] == SPACE:
                    last -= 1
            if count < most:
                field_starts[count, row] = first
                field_ends[count, row] = last
            count += 1
            at += 1
        counts[row] = count
    return counts, field_starts, field_ends


@njit(inline="always")
def _closing_quote(data: np.ndarray, at: int, end: int) -> int:
    """Return the index of the next quote that is not doubled, or `end` if there is none."""
    while at < end:
        if data[at] != QUOTE:
            at += 1
        elif at + 1 < end and data[at + 1] == QUOTE:
            at += 2
        else:
            break
    return at


@njit(cache=True, nogil=True)
def copy_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, unquote: bool) -> tuple[np.ndarray, np.ndarray]:
    """Copy spans of the data, given as [column, row], into one array. Return each column's bounds in it, and that.

    It goes row by row, so that a record is fetched from memory once for all of its columns.
    """
    columns, rows = starts.shape
    bounds = np.empty((columns, rows + 1), np.int32)
    size = 0
    for column in range(columns):
        bounds[column, 0] = size
        size += (ends[column] - starts[column]).sum()
    if size >= 1 << 31:
        raise OverflowError("more than 2 GB of text in one batch")
    text = np.empty(size, np.uint8)
    for row in range(rows):
        for column in range(columns):
            at, end, written = np.int64(starts[column, row]), np.int64(ends[column, row]), np.int64(bounds[column, row])
            if unquote and at < end and data[at] == QUOTE:
                at += 1
                while at < end - 1:
                    text[written] = data[at]
                    written += 1
                    at += 2 if data[at] == QUOTE else 1
            else:
                for step in range(end - at):  # With unsigned indices, the compiler copies many bytes at a time.
                    text[np.uint64(written + step)] = data[np.uint64(at + step)]
                written += end - at
            bounds[column, row + 1] = written
    return bounds, text
