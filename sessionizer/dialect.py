"""How one file is laid out: its separator, its header and the title rows above it."""

import csv
import re
from dataclasses import dataclass

from conro.sessionizer.errors import InputError
from conro.sessionizer.lines import Lines
from conro.sessionizer.logs import LAYOUTS, READ, REQUIRED

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 20


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    header: tuple[str, ...] | None = None  # None: each record's layout follows from its number of fields
    first_record: int = 1  # its line number

    def is_bare(self, log: str) -> bool:
        """Whether a record reads the same without its file's header."""
        return self.separator == "," and self.header in (None, *LAYOUTS[log].values())


def column_name(text: str) -> str:
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    return "attachments" if name == "attachment_count" else name


def find_header(lines: Lines, known: frozenset[str], required: tuple[str, ...], where: str) -> Dialect | None:
    """The first row that names two or more known columns, if there is one near the top."""
    if len(lines) == 1 and b"\r" in lines.raw(0):
        raise InputError(f"{where}: its lines end in CR alone; save it with LF or CRLF")
    for row in range(min(len(lines), MOST_TITLE_ROWS)):
        text = lines.raw(row)[:10_000].decode(errors="replace").replace("\r", " ")
        for separator in SEPARATORS:
            names = [column_name(cell) for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
            if len(known.intersection(names)) < 2 or text.lstrip().startswith("{"):
                continue
            place = f"{where}, line {lines.positions[row]}"
            for name in required:
                if name not in names:
                    raise InputError(f'{place}: no column named "{name}" (found: {", ".join(names)})')
            for name in known:
                if names.count(name) > 1:
                    raise InputError(f'{place}: two columns are named "{name}"')
            return Dialect(separator, tuple(names), int(lines.positions[row]) + 1)
    return None


def sniff(log: str, lines: Lines, where: str) -> Dialect:
    """The dialect of a log file, from its first lines."""
    if dialect := find_header(lines, READ, REQUIRED[log], where):
        return dialect
    top = lines[:MOST_TITLE_ROWS]
    return Dialect(max(SEPARATORS, key=lambda mark: sum(n in LAYOUTS[log] for n in top.split(mark, 1).counts)))
