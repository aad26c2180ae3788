"""Reads how much was moved, from numbers as logs and spreadsheets spell them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Columns, marked
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.filters import on_distinct

_UNREADABLE = -1
_MOST = 10**18
_NUMBER = re.compile(
    r"(?:(?P<grouped>[1-9]\d{0,2}(?P<mark>[,.'\u2019\s])\d{3}(?:(?P=mark)\d{3})*)(?:(?!(?P=mark))[.,]\d+)?"
    r"|(?P<plain>\d{1,18}(?:[.,]\d*)?(?:e[+-]?\d{1,2})?))"
    r"\s*(?:(?P<prefix>[kmgt])i?b|b|bytes?)?",
    re.IGNORECASE,
)


def amounts_of(fields: Columns, rows: np.ndarray, faults: Faults) -> np.ndarray:
    """Read each record's size, times its number of copies. A size with no digit in it, such as "N/A", is 0."""
    if "size" not in fields:
        return np.zeros(len(rows), np.int64)
    amounts = _numbers(fields["size"])
    for k in np.flatnonzero(amounts == _UNREADABLE):
        faults.reject(rows[k], f'unreadable size "{fields["size"][k].as_py()[:40]}"')
    if "copies" in fields:
        amounts = np.minimum(amounts * np.maximum(_numbers(fields["copies"]), 1.0), _MOST).astype(np.int64)
    return amounts


def _numbers(texts: pa.Array) -> np.ndarray:
    lengths = pc.binary_length(texts).to_numpy()
    is_plain = marked(pc.ascii_is_decimal(texts)) & (lengths <= 18)
    numbers = np.zeros(len(texts), np.int64)
    numbers[is_plain] = texts.filter(is_plain).cast(pa.int64()).to_numpy()
    if (spelt := ~is_plain & (lengths > 0)).any():
        numbers[spelt] = on_distinct(_number, texts.filter(spelt), pa.int64()).to_numpy()
    return numbers


def _number(text: str) -> int:
    """Bytes, pages and rows are whole, so 1.234 and 1,234 both have a thousands separator. 1.234 MB could be either."""
    if text.startswith("-") or not re.search(r"\d", text):
        return 0
    found = _NUMBER.fullmatch(text)
    if not found or (found["prefix"] and found["grouped"] and found["mark"] in ".,"):
        return _UNREADABLE
    number = float(re.sub(r"\D", "", found["grouped"]) if found["grouped"] else found["plain"].replace(",", "."))
    if found["prefix"]:
        number *= 1024 ** ("kmgt".index(found["prefix"].lower()) + 1)
    return int(number) if number < _MOST else _UNREADABLE
