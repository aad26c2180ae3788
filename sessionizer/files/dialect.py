"""How one file is laid out: its separator, its header and the title rows above it."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from conro.sessionizer.errors import InputError
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.templates import column_name

if TYPE_CHECKING:
    from conro.sessionizer.files.lines import Lines

SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 20
W3C_HEADER = "#Fields:"
#: In an export from Purview or Splunk, one of these columns holds the whole record.
RECORD_COLUMNS = ("auditdata", "audit_data", "_raw")


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None  # None stands for the log's own.
    header: tuple[str, ...] | None = None  # With None, each record's layout follows from its number of fields.
    first_record: int = 1  # its line number
    day_first: bool | None = None  # It is set where the file's own dates prove it.
    is_w3c: bool = False

    def is_bare(self, log: LogFormat) -> bool:
        """Say whether a record reads the same without its file."""
        return self.separator in (None, ",") and self.header in (None, *log.layouts.values()) and not self.day_first


def possible_headers(lines: "Lines") -> Iterator[Dialect]:
    """Read each of the first rows as a header, with each separator."""
    for row in range(min(len(lines), MOST_TITLE_ROWS)):
        text = re.split(r"[\r\n]", lines.raw(row)[:10_000].decode(errors="replace"))[0].replace("\0", " ")
        if text.lstrip().startswith("{"):
            continue
        is_w3c = text.startswith(W3C_HEADER)
        for separator in f"{SEPARATORS} " if is_w3c else SEPARATORS:
            cells = next(
                csv.reader([text.removeprefix(W3C_HEADER).strip(" ")], delimiter=separator, skipinitialspace=True)
            )
            if len(cells) > 1:
                yield Dialect(separator, tuple(map(column_name, cells)), int(lines.positions[row]) + 1, is_w3c=is_w3c)


def respelt(dialect: Dialect, known: Collection[str]) -> list[str]:
    """Spell the header's names as the known ones are spelt, so that "Sender Address" is SenderAddress."""
    spellings = {name.replace("_", ""): name for name in sorted(known)}
    return [name if name in known else spellings.get(name.replace("_", ""), name) for name in dialect.header or ()]


def check_line_ends(lines: "Lines", where: str) -> None:
    if len(lines) == 1 and re.search(rb"\r[^\n]", lines.raw(0)):
        raise InputError(f"{where}: its lines end in CR alone; save it with LF or CRLF")


def find_header(
    lines: "Lines", known: Collection[str], lacking: Callable[[list[str]], str | None], where: str
) -> Dialect | None:
    """Find the first row near the top that names two or more known columns."""
    check_line_ends(lines, where)
    for dialect in possible_headers(lines):
        names = respelt(dialect, known)
        if len(set(known).intersection(names)) < 2:
            continue
        place = f"{where}, line {dialect.first_record - 1}"
        if missing := lacking(names):
            raise InputError(f"{place}: no column {missing} (found: {', '.join(names)})")
        for name in known:
            if names.count(name) > 1:
                raise InputError(f'{place}: two columns are named "{name}"')
        return replace(dialect, header=tuple(names))
    return None


def log_header(log: LogFormat, lines: "Lines", where: str) -> Dialect | None:
    return find_header(lines, log.wanted | log.branches, log.lacking, where)


def headerless(log: LogFormat, lines: "Lines", where: str) -> Dialect:
    """Choose the separator that gives most of the first lines a known number of fields."""
    top = lines[:MOST_TITLE_ROWS]
    blank, is_json = top.shapes()
    if not log.layouts and not is_json.any() and not blank.all():
        raise InputError(f"{where}: no header that the setting logs.{log.name}.columns fits, and no `order` either")

    def fitting(separator: str) -> int:
        counts = top.split(separator, 1).counts
        return sum(count in log.layouts or (bool(log.order) and count > len(log.order)) for count in counts)

    return Dialect(max(log.separator + SEPARATORS, key=fitting))
