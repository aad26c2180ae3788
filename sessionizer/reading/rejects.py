"""A record that gave no event, described without its text.

A line that cannot be split may hold a mail's body anywhere in it, so none of a rejected record is safe to store. Its
outline still shows what is usually wrong with it: the separators, the quotes and the shape of the date.
"""

import re
import time
from dataclasses import dataclass, replace

import numpy as np

MOST_OUTLINE_CHARACTERS = 200
_DIGITS = re.compile(r"\d")
_ALL_BUT_PUNCTUATION = re.compile(r"[^9 \t!-/:-@\[-`{-~]")


@dataclass(frozen=True)
class Reject:
    source: str  # a file, or a topic
    partition: int | None  # None for a file
    position: int  # the line, or the offset
    reason: str  # Any text that it repeats from the record stands between double quotes.
    record: str  # the record's outline
    time: int = 0  # about when it was logged, which decides when it expires
    event: bytes = b""  # If the record was sound and only came at the wrong time, this is its event, as conro's JSON.


def outline(text: str) -> str:
    """Replace each digit of the text's beginning by 9, and each letter or unusual character by x."""
    return _ALL_BUT_PUNCTUATION.sub("x", _DIGITS.sub("9", text[:MOST_OUTLINE_CHARACTERS]))


def dated(rejects: list[Reject], positions: np.ndarray, times: np.ndarray) -> list[Reject]:
    """Give each reject the time of the event before it, or the present if its block has no event.

    `positions` and `times` are those of the block's events.
    """
    if not len(times):
        return [replace(reject, time=int(time.time() * 1000)) for reject in rejects]
    neighbours = np.maximum(np.searchsorted(positions, [reject.position for reject in rejects]) - 1, 0)
    return [replace(reject, time=int(times[row])) for reject, row in zip(rejects, neighbours, strict=True)]


def without_quotations(reason: str) -> str:
    """Outline what a reason quotes from its record: if the fields were split wrongly, that may be private text."""
    return re.sub(r'(?s)".*"', lambda quoted: outline(quoted[0]), reason)
