"""A small CSV file that people keep by hand, such as labels or a directory, as rows of named cells."""

import csv
from collections.abc import Collection, Sequence
from typing import IO

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.dialect import SEPARATORS, find_header
from conro.sessionizer.files.encodings import NOT_TEXT, encoding_of
from conro.sessionizer.files.unpacking import reading
from conro.sessionizer.sources.templates import column_name

MOST_FILE_BYTES = 256 << 20
MOST_ROWS = 1_000_000
MOST_CELLS = 20_000_000


def read_text(name: str, stream: IO[bytes]) -> str:
    with reading(name):
        data = stream.read(MOST_FILE_BYTES + 1)
    if len(data) > MOST_FILE_BYTES:
        raise InputError(f"{name}: larger than the limit of {MOST_FILE_BYTES >> 20} MB")
    if data.count(b"\n") > MOST_ROWS:
        raise InputError(f"{name}: more than the limit of {MOST_ROWS:,} rows")
    if sum(map(data.count, SEPARATORS.encode())) > MOST_CELLS:
        raise InputError(f"{name}: more than the limit of {MOST_CELLS:,} cells")
    if not (encoding := encoding_of(data)):
        raise InputError(f"{name}: {NOT_TEXT}; save the file as UTF-8")
    return data.decode(encoding).removeprefix("\ufeff")


def read_rows(
    name: str, text: str, known: Collection[str], required: Sequence[str] = ()
) -> dict[str, dict[str, str]] | None:
    """Return each row that is not blank, keyed by its file and line, or None if there is no header."""
    from conro.sessionizer.files.lines import Lines  # numba is too slow to load for a command that reads no file

    def lacking(names: list[str]) -> str | None:
        return next((f'named "{column}"' for column in required if column not in names), None)

    if not (dialect := find_header(Lines.of_text(text[: 1 << 18].encode()), known, lacking, name)):
        return None
    header = dialect.header or ()
    skipped = dialect.first_record - 1
    if len(header) * text.count("\n") > MOST_CELLS:
        raise InputError(f"{name}: more than the limit of {MOST_CELLS:,} cells")
    rows = {}
    lines = [f"{line}\n" for line in text.split("\n")[skipped:]]
    reader = csv.reader(lines, delimiter=dialect.separator or ",", skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            place = f"{name}, line {skipped + reader.line_num}"
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise InputError(f"{place}: {len(cells)} fields, and the header has {len(header)}")
            if any(cells) and tuple(map(column_name, cells)) != header:
                rows[place] = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise InputError(f"{name}, line {skipped + reader.line_num}: {error}") from error
    return rows
