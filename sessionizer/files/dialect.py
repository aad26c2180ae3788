"""How one file is laid out: its separator, its header and the title rows above it."""

import csv
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from conro.sessionizer.errors import InputError
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.mappings import LogFormat, column_name

if TYPE_CHECKING:
    from conro.sessionizer.files.lines import Lines

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 20
_W3C_HEADER = "#Fields:"


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None  # None: the log's own
    header: tuple[str, ...] | None = None  # None: each record's layout follows from its number of fields
    first_record: int = 1  # its line number
    day_first: bool | None = None  # where the file's own dates prove it

    def is_bare(self, log: LogFormat) -> bool:
        """Whether a record reads the same without its file."""
        return self.separator in (None, ",") and self.header in (None, *log.layouts.values()) and not self.day_first


def find_header(
    lines: "Lines", known: Collection[str], lacking: Callable[[list[str]], str | None], where: str
) -> Dialect | None:
    """The first row that names two or more known columns, if there is one near the top."""
    if len(lines) == 1 and b"\r" in lines.raw(0):
        raise InputError(f"{where}: its lines end in CR alone; save it with LF or CRLF")
    spelt = {name.replace("_", ""): name for name in sorted(known)}  # "Sender Address" is SenderAddress
    for row in range(min(len(lines), MOST_TITLE_ROWS)):
        text = lines.raw(row)[:10_000].decode(errors="replace").replace("\r", " ").replace("\0", " ")
        for separator in SEPARATORS + " " * text.startswith(_W3C_HEADER):
            cells = csv.reader([text.removeprefix(_W3C_HEADER)], delimiter=separator, skipinitialspace=True)
            names = [spelt.get(name.replace("_", ""), name) for name in map(column_name, next(cells))]
            if len(set(known).intersection(names)) < 2 or text.lstrip().startswith("{"):
                continue
            place = f"{where}, line {lines.positions[row]}"
            if missing := lacking(names):
                raise InputError(f"{place}: no column {missing} (found: {', '.join(names)})")
            for name in known:
                if names.count(name) > 1:
                    raise InputError(f'{place}: two columns are named "{name}"')
            return Dialect(separator, tuple(names), int(lines.positions[row]) + 1)
    return None


def sniff(log: LogFormat, lines: "Lines", where: str) -> Dialect:
    """The dialect of a log file, from its first lines."""
    if log.kind == MIXED:
        return Dialect()
    if dialect := find_header(lines, log.wanted, log.lacking, where):
        return dialect
    top = lines[:MOST_TITLE_ROWS]
    blank, is_json = top.shapes()
    if not log.layouts and not is_json.any() and not blank.all():
        raise InputError(f"{where}: no header that the setting logs.{log.name}.columns fits, and no `order` either")
    marks = log.separator + SEPARATORS
    return Dialect(max(marks, key=lambda mark: sum(n in log.layouts for n in top.split(mark, 1).counts)))
