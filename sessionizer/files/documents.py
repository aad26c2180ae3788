"""JSON that is spread over lines, or held in an array, as one record a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.lines import Lines

MOST_DOCUMENT_BYTES = 256 << 20
_OPENING = re.compile(rb"\s*(\[\s*[{\]]|\{[ \t\r]*\n)")
_BETWEEN = re.compile(r"[\s,\[\]]*")


def is_document(top: bytes) -> bool:
    return bool(_OPENING.match(top))


def document_lines(name: str, data: bytes) -> Lines:
    """Each record's position is its number."""
    if len(data) > MOST_DOCUMENT_BYTES:
        raise InputError(f"{name}: JSON past {MOST_DOCUMENT_BYTES >> 20} MB must be written one object a line")
    try:
        records = [json.dumps(record).encode() for record in _objects(data.decode())]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not JSON: {error}") from error
    return Lines.of_records(records, range(1, len(records) + 1))


def _objects(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        record, at = decoder.raw_decode(text, gap.end())
        yield record
