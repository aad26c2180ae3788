"""Lays values out as the records of Kafka's batches. The client would take longer than all the rest of a replay."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from kafka.codec import lz4_encode
from numba import njit

from conro.pipeline.kafka.publisher import BATCH_BYTES, Packed
from conro.sessionizer.columnar.texts import Spans, copy_text, pointer, room_for

#: The most that a record takes beside its value.
_FRAME_BYTES = 20


def packed(values: Spans, rows: np.ndarray) -> Iterator[Packed]:
    """Those rows, in that order, with no keys. Only a batch of one record unpacks to over BATCH_BYTES."""
    data, cuts = _pack(*values.frozen, rows)
    for (start, first), (end, last) in pairwise(cuts.tolist()):
        batch = Packed(lz4_encode(data[start:end]))  # here, since the client would do it only once the broker is idle
        batch.size = last - first
        yield batch


@njit(cache=True, nogil=True)
def _pack(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The records; and the byte and the row at which each batch begins, and at which the last one ends."""
    sizes = ends[rows] - starts[rows]
    out, cuts = room_for(sizes.sum() + _FRAME_BYTES * len(rows)), np.zeros((len(rows) + 1, 2), np.int64)
    at = batch = 0
    for i, size in enumerate(sizes):
        if i > cuts[batch, 1] and at - cuts[batch, 0] + size + _FRAME_BYTES > BATCH_BYTES:
            batch += 1
            cuts[batch, 0], cuts[batch, 1] = at, i
        offset = i - cuts[batch, 1]
        at = _put(out, at, 4 + _width(offset) + _width(size) + size)
        for number in 0, 0, offset, -1:  # attributes, time within the batch, offset within it, and no key
            at = _put(out, at, number)
        at = _put(out, at, size)
        copy_text(pointer(out), at, pointer(data), starts[rows[i]], size, len(data))
        at = _put(out, at + size, 0)  # no headers
    cuts[batch + (len(rows) > 0)] = at, len(rows)
    return out, cuts[: batch + 1 + (len(rows) > 0)]


@njit(cache=True, nogil=True)
def _put(out: np.ndarray, at: int, number: int) -> int:
    """As a zigzag number of seven bits a byte. Gives the place after it."""
    rest = number << 1 ^ number >> 63
    while rest > 127:
        out[at], at, rest = rest & 127 | 128, at + 1, rest >> 7
    out[at] = rest
    return at + 1


@njit(cache=True, nogil=True)
def _width(number: int) -> int:
    """Of one that is not negative."""
    width = 1
    while 2 * number >> 7 * width:
        width += 1
    return width
