"""A record that gave no event, described without its text.

A line that cannot be split may hold a mail's body anywhere in it, so none of a rejected record is safe to store. Its
outline still shows what is usually wrong with it: the separators, the quotes and the shape of the date.
"""

import re
from dataclasses import dataclass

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


def outline(text: str) -> str:
    """Replace each digit of the text's beginning by 9, and each letter or unusual character by x."""
    return _ALL_BUT_PUNCTUATION.sub("x", _DIGITS.sub("9", text[:MOST_OUTLINE_CHARACTERS]))


def without_quotations(reason: str) -> str:
    """Outline what a reason quotes from its record: if the fields were split wrongly, that may be private text."""
    return re.sub(r'(?s)".*"', lambda quoted: outline(quoted[0]), reason)
