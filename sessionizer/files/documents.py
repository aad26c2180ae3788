"""Finds the records in JSON that is not one record a line: an array, indented objects, or an API's pages."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from conro.sessionizer.errors import InputError

MOST_DOCUMENT_BYTES = 256 << 20
#: Each value of a document becomes a Python object, which takes many times the space of its text.
MOST_VALUES = 10_000_000
MOST_RECORDS = 1_000_000
_OPENING = re.compile(rb"\s*(\[\s*[{\]]|\{[ \t\r]*\n)")
_BETWEEN = re.compile(r"[\s,\[\]]*")
#: A page of results has its records under one of these keys. The first two hold another page.
_PAGE_KEYS = ("d", "hits", "value", "Records", "records", "items", "results", "events")
_PAGE = re.compile(rb'\s*\{[^\n\[]{0,4000}?"(?:' + "|".join(_PAGE_KEYS).encode() + rb')"\s*:\s*\[\s*[{\]]')
_MOST_PAGE_KEYS = 8
#: An object with one of these keys is a record itself, whatever arrays it has.
_RECORD_KEYS = frozenset({"class_uid", "id", "Id", "time", "timestamp", "@timestamp", "date"})


def is_document(top: bytes) -> bool:
    return bool(_OPENING.match(top))


def may_be_pages(top: bytes) -> bool:
    """Say whether the first line may be a page of records."""
    return bool(_PAGE.match(top))


def records_in_page(value: Any) -> list[Any] | None:
    """Return the records of a page such as {"value": [...]}, or None if the value is no page."""
    if isinstance(value, dict) and len(value) <= _MOST_PAGE_KEYS and _RECORD_KEYS.isdisjoint(value):
        for key in _PAGE_KEYS:
            if isinstance(inner := value.get(key), list) and all(isinstance(item, dict) for item in inner):
                return inner
            if key in _PAGE_KEYS[:2] and (records := records_in_page(inner)) is not None:
                return records
    return None


def document_records(name: str, data: bytes, text: str) -> list[bytes]:
    """Split a whole file into its records. `text` is the decoded `data`."""
    _check_size(name, data)
    records: list[bytes] = []
    try:
        for value in _values(text):
            page = records_in_page(value)
            _add(name, records, [value] if page is None else page)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not JSON: {error}") from error
    return records


def paged_records(name: str, lines: Iterable[bytes]) -> list[bytes]:
    """Split each line that is a page into its records. Any other line is one record, and may fail alone."""
    records: list[bytes] = []
    for line in lines:
        _check_size(name, line)
        try:
            page = records_in_page(json.loads(line))
        except (ValueError, RecursionError):
            page = None
        if page is None:
            records.append(line)
        else:
            _add(name, records, page)
    return records


def _add(name: str, records: list[bytes], values: list[Any]) -> None:
    if len(records) + len(values) > MOST_RECORDS:
        raise InputError(f"{name}: JSON of more than {MOST_RECORDS:,} records must be written one object a line")
    records += (json.dumps(value).encode() for value in values)


def _check_size(name: str, data: bytes) -> None:
    if len(data) > MOST_DOCUMENT_BYTES:
        raise InputError(f"{name}: JSON past {MOST_DOCUMENT_BYTES >> 20} MB must be written one object a line")
    if len(data) > MOST_VALUES and sum(map(data.count, b",[{")) > MOST_VALUES:
        raise InputError(f"{name}: JSON of more than {MOST_VALUES:,} values must be written one object a line")


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    at = 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        value, at = decoder.raw_decode(text, gap.end())
        yield value
