"""Numbering a column's texts by their values. Arrow's general kernel takes three times as long on short ones."""

import secrets
from typing import Any

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from conro.sessionizer.columnar.columns import Column, whole
from conro.sessionizer.columnar.texts import Spans, pointer

#: So that no log can be written to make its texts collide. The numbers do not depend on it.
_SECRET = tuple(np.frombuffer(secrets.token_bytes(24), np.int64).tolist())
#: What is kept of each distinct text. Its first and last eight bytes are all of a short one.
_HEAD, _TAIL, _SIZE, _START, _HASH, _KEPT = range(6)
_memcmp = types.ExternalFunction("memcmp", types.intc(types.intp, types.intp, types.intp))


def numbered(texts: Column | Spans) -> tuple[np.ndarray, pa.Array]:
    """Each one's place among the distinct ones, and those. None may be null.

    They are in the order in which they first came or, if they had numbers already, in that of the dictionary.
    """
    if not isinstance(texts, Spans):
        if pa.types.is_dictionary((texts := whole(texts)).type):
            codes, distinct = numbered(texts.dictionary)
            return codes.take(texts.indices.to_numpy()), distinct
        texts = Spans.of(texts)
    codes, kept = _number(*texts.frozen, _SECRET)
    starts = kept[:, _START].astype(np.int32)
    return codes, Spans(texts.data, starts, starts + kept[:, _SIZE].astype(np.int32)).gather(np.arange(len(kept)))


@njit(cache=True, nogil=True)
def _number(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, secret: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    codes, kept, row, count = np.empty(len(starts), np.int32), np.empty((0, _KEPT), np.int64), 0, 0
    while row < len(starts):
        known, kept = kept, np.empty((max(4 * count, 1024), _KEPT), np.int64)
        slots = np.full(4 * len(kept), -1, np.int32)
        for code in range(count):
            slot = known[code, _HASH] % len(slots)
            while slots[slot] >= 0:
                slot = (slot + 1) % len(slots)
            slots[slot] = code
            for k in range(_KEPT):
                kept[code, k] = known[code, k]
        row, count = _fill(data, starts, ends, secret, codes, kept, slots, row, count)
    return codes, kept[:count]


@njit(cache=True, nogil=True)
def _fill(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    secret: tuple[int, ...],
    codes: np.ndarray,
    kept: np.ndarray,
    slots: np.ndarray,
    row: int,
    count: int,
) -> tuple[int, int]:
    """Number the texts from `row` on, until `kept` is full. `slots` is a hash table of its rows."""
    text, address, known, code_in = pointer(data), np.int64(data.ctypes.data), pointer(kept), pointer(slots)
    mask = len(slots) - 1
    while row < len(starts) and count < len(kept):
        at, end = np.int64(pointer(starts)[row]), np.int64(pointer(ends)[row])
        size, middle = end - at, secret[2]
        if size >= 8:
            head, tail = _word(text, at), _word(text, end - 8)
            for place in range(at + 8, end - 8, 16):
                middle = _mix(_word(text, place) ^ secret[0], _word(text, min(place + 8, end - 8)) ^ middle)
        elif at + 8 <= len(data):
            head = tail = _word(text, at) & (1 << 8 * size) - 1
        else:
            head = 0
            for k in range(size):
                head |= np.int64(text[at + k]) << 8 * k
            tail = head
        slot = mixed = _mix(_mix(head ^ secret[0], tail ^ middle) ^ size, secret[1])
        while True:
            code = int(code_in[slot & mask])
            if code < 0:
                code, its, code_in[slot & mask], count = count, count * _KEPT, count, count + 1
                known[its + _HEAD], known[its + _TAIL], known[its + _SIZE] = head, tail, size
                known[its + _START], known[its + _HASH] = at, mixed
                break
            its = code * _KEPT
            is_alike = known[its + _HEAD] == head and known[its + _TAIL] == tail and known[its + _SIZE] == size
            if is_alike and (size <= 16 or not _memcmp(address + at, address + known[its + _START], size)):
                break
            slot += 1
        pointer(codes)[row], row = code, row + 1
    return row, count


@intrinsic
def _word(_: Any, source: Any, at: Any) -> Any:
    """The eight bytes from there, as a number."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(builder.bitcast(builder.gep(given[0], [given[1]]), ir.IntType(64).as_pointer()), align=1)

    return types.int64(source, types.intp), build


@intrinsic
def _mix(_: Any, a: Any, b: Any) -> Any:
    """The two halves of their whole product, one over the other."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        product = builder.mul(*(builder.zext(factor, ir.IntType(128)) for factor in given))
        halves = product, builder.lshr(product, product.type(64))
        return builder.xor(*(builder.trunc(half, given[0].type) for half in halves))

    return types.int64(types.int64, types.int64), build
