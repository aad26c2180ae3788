"""The filters that a mapping may apply to a value, as in `file.path|folder`. Each works on a column of texts."""

import re
from collections.abc import Callable
from typing import TypeAlias
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

Filter: TypeAlias = Callable[[pa.Array], pa.Array]

_READ_DATA, _WRITE_OR_APPEND, _DELETE = 0x1, 0x6, 0x10000
_ALL_BUT_SLASHES = bytes(byte for byte in range(256) if byte not in b"/\\")
_MAIL_ADDRESS = re.compile(r"(?<![\w.+'=-])[\w.+'=-]+@[\w-]+(?:\.[\w-]+)+")


def on_distinct(function: Callable[[str], object], texts: pa.Array, kind: pa.DataType | None = None) -> pa.Array:
    """Apply a Python function to a column, calling it once for each distinct text."""
    encoded = texts.dictionary_encode()
    results = pa.array(map(function, encoded.dictionary.to_pylist()), kind or pa.string())
    return results.take(encoded.indices)


def _each(function: Callable[[str], str]) -> Filter:
    return lambda texts: on_distinct(function, texts)


def _part(pattern: str) -> Filter:
    """Make a filter that keeps the group called `part`, and gives nothing where the pattern is not found."""
    return lambda texts: pc.struct_field(pc.extract_regex(texts, pattern), "part").fill_null("")


def without_file_names(paths: pa.Array) -> pa.Array:
    """Keep each path up to and with its last slash or backslash."""
    return pc.ascii_rtrim(paths, _ALL_BUT_SLASHES)


def _folder(paths: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(without_file_names(paths), 0, -1)


def _guest(names: pa.Array) -> pa.Array:
    """Turn Microsoft 365's names for a guest back into the guest's own mail address."""
    names = pc.replace_substring_regex(names, r"(?i)^(urn(:|%3a)spo(:|%3a)guest#|i:0#\.f\|membership\|)+", "")
    return pc.replace_substring_regex(names, r"(?i)^(.*)_([^_]+)#ext#@.*$", r"\1@\2")


def _access(masks: str) -> str:
    """Say what a Windows access mask did to a file's contents, if anything."""
    rights = 0
    for mask in re.findall(r"0x[0-9a-f]+", masks.lower()):
        rights |= int(mask, 16)
    if rights & _WRITE_OR_APPEND:
        return "write"
    if rights & _DELETE:
        return "delete"
    return "open" if rights & _READ_DATA else ""


FILTERS: dict[str, Filter] = {
    "lower": pc.utf8_lower,
    "first": _part(r"^(?P<part>[^;]*)"),
    "last": _part(r"(?P<part>[^; ]*)$"),
    "name": _part(r"(?P<part>[^\\/]*)$"),
    "folder": _folder,
    "drive": _part(r"(?i)^(?P<part>[a-z]:|\\device\\[^\\]+|/volumes/[^/]+)"),
    "library": _part(r"(?i)^(?P<part>https?://[^/]+/(?:(?:sites|teams|personal)/[^/]+/)?[^/]+)/"),
    "host": _part(r"^(?P<part>[^.]*)"),
    "decoded": _each(unquote),
    "addresses": _each(lambda text: ";".join(dict.fromkeys(_MAIL_ADDRESS.findall(text)))),
    "guest": _guest,
    "recipients": lambda texts: pc.replace_substring_regex(texts, "##[^;]*", ""),
    "nonzero": lambda texts: pc.if_else(pc.is_in(texts, pa.array(["-", "0", "0x0", "0.0.0.0", "::"])), "", texts),
    "account": lambda texts: pc.if_else(pc.match_substring(texts, " "), "", texts),
    "person": lambda texts: pc.if_else(pc.ends_with(texts, "$"), "", texts),
    "access": _each(_access),
    "count": pc.utf8_trim_whitespace,  # The counting is done where the array is read.
}
