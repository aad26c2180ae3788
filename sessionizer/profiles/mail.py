"""What sent mail shows: where it went, to how many, and whether anything was attached."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from unicodedata import category

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from conro.sessionizer.columnar.columns import marked, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.columnar.texts import Spans

#: The fields of an event that are looked at.
FIELDS = ["target", "sender", "attachments", "id"]
_NO_ATTACHMENT = r"(?i)^(0*([.,]0*)?|-|false|no|none|n/a|nan|null|\[\])$"
_MAY_BE_IN_DOMAIN = np.array([byte > 127 or bool(re.match(r"[\w.-]", chr(byte))) for byte in range(256)])
_AT = ord("@")


class Mail(NamedTuple):
    outside: np.ndarray  # the first outside domain, as an index into `domains`, or -1
    domains: pa.Array  # each starts with "@"
    recipients: np.ndarray
    attached: np.ndarray


def read_mail(sent: pa.Table, session: np.ndarray, own: tuple[str, ...]) -> Mail:
    """With no domain that is `own`, a mail goes outside when it leaves its sender's."""
    count = len(sent)
    rows, codes, domains = _addresses(pa.concat_arrays([whole(sent["target"]), whole(sent["sender"])]))
    to = rows < count
    if own:
        is_outside = ~marked(pc.is_in(domains, pa.array([f"@{domain.lower()}" for domain in own])))[codes[to]]
    else:
        is_outside = codes[to] != _firsts(rows[~to] - count, codes[~to], count)[rows[to]]
    outside = _firsts(rows[to][is_outside], codes[to][is_outside], count)

    recipients, (mail, ids) = np.bincount(rows[to], minlength=count), numbered(sent["id"])
    if len(ids) < count:  # a mail trace has a record for each recipient
        together = np.unique(session * len(ids) + mail, return_inverse=True)[1]
        summed = np.bincount(together, recipients).astype(np.int64)[together]
        recipients = np.where(marked(pc.equal(ids, ""))[mail], recipients, summed)
    listed, lists = numbered(sent["attachments"])
    return Mail(outside, domains, recipients, ~marked(pc.match_substring_regex(lists, _NO_ATTACHMENT))[listed])


def _addresses(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each address in the texts, its row and its domain's number; and the domains."""
    spans = Spans.of(texts)
    rows, starts, ends = _after_at_signs(*spans)
    found, spelt = numbered(Spans(spans.data, starts, ends))
    named = pc.dictionary_encode(pa.array(map(_domain, spelt.to_pylist()), pa.string()))
    codes = named.indices.fill_null(-1).to_numpy()[found]
    return rows[codes >= 0], codes[codes >= 0], named.dictionary


@lru_cache(maxsize=1 << 16)
def _domain(spelt: str) -> str | None:
    """Of the text from an @ on. Marks count, without which no Hindi or Thai name is whole."""
    name = "".join(takewhile(lambda c: c.isalnum() or c in "_.-" or category(c)[0] == "M", spelt[1:].lower()))
    return f"@{name}" if name else None


def _firsts(rows: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    """Each row's first code, or -1. The rows ascend."""
    firsts, is_first = np.full(count, -1), np.diff(rows, prepend=-1) > 0
    firsts[rows[is_first]] = codes[is_first]
    return firsts


@njit(cache=True, nogil=True)
def _after_at_signs(text: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    signs = np.flatnonzero(text[starts[0] : ends[-1]] == _AT) + starts[0] if len(starts) else np.zeros(0, np.int64)
    rows, lasts, row = np.empty(len(signs), np.int64), np.empty(len(signs), np.int32), 0
    for i, sign in enumerate(signs):
        while ends[row] <= sign:
            row += 1
        at = sign + 1
        while at < ends[row] and _MAY_BE_IN_DOMAIN[text[np.uint64(at)]]:
            at += 1
        rows[i], lasts[i] = row, at
    return rows, signs.astype(np.int32), lasts
