"""A small CSV file that people keep by hand, such as labels or a directory, as rows of named cells."""

import codecs
import csv
from collections.abc import Collection, Sequence
from typing import IO

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.dialect import find_header
from conro.sessionizer.files.unpacking import reading

MOST_FILE_BYTES = 256 << 20


def read_text(name: str, stream: IO[bytes]) -> str:
    with reading(name):
        data = stream.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise InputError(f"{name}: larger than the limit of {MOST_FILE_BYTES >> 20} MB")
    try:
        return data.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def read_rows(
    name: str, text: str, known: Collection[str], required: Sequence[str] = ()
) -> dict[str, dict[str, str]] | None:
    """Each row that is not blank, under its place in words. None if there is no header."""
    from conro.sessionizer.files.lines import Lines  # numba is too slow to load for a command that reads no file

    def lacking(names: list[str]) -> str | None:
        return next((f'named "{column}"' for column in required if column not in names), None)

    if not (dialect := find_header(Lines.of_text(text[: 1 << 18].encode()), known, lacking, name)):
        return None
    header, skipped, rows = dialect.header or (), dialect.first_record - 1, {}
    lines = [f"{line}\n" for line in text.split("\n")[skipped:]]
    reader = csv.reader(lines, delimiter=dialect.separator or ",", skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            place, cells = f"{name}, line {skipped + reader.line_num}", [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise InputError(f"{place}: {len(cells)} fields, and the header has {len(header)}")
            if any(cells) and tuple(cell.lower() for cell in cells) != header:
                rows[place] = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{name}, line {skipped + reader.line_num}: {error}") from error
    return rows
