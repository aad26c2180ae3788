"""Raw CSV lines and JSON objects become named text columns."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from conro.sessionizer.dialect import Dialect, column_name
from conro.sessionizer.lines import BAD_QUOTES, Fields, Lines
from conro.sessionizer.logs import LAYOUTS, READ, REQUIRED

MOST_RECORD_BYTES = 1 << 20

Columns = dict[str, pa.Array]


@dataclass
class Faults:
    """The rows of a block that give no event: rejected with a reason, or ignored by a rule."""

    size: int
    reasons: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.dropped = np.zeros(self.size, bool)

    def reject(self, row: int | np.integer, reason: str) -> None:
        if not self.dropped[row]:
            self.reasons[int(row)], self.dropped[row] = reason, True

    def ignore(self, rows: np.ndarray) -> None:
        self.dropped[rows] = True


def name_columns(log: str, lines: Lines, dialect: Dialect, faults: Faults) -> Iterator[tuple[np.ndarray, Columns]]:
    """For each layout in the block: the rows that have it, and their columns."""
    blank, is_json = lines.shapes()
    faults.ignore(blank)
    for row in np.flatnonzero(lines.ends - lines.starts > MOST_RECORD_BYTES):
        faults.reject(row, f"longer than the limit of {MOST_RECORD_BYTES:,} bytes")
    yield from _json_columns(log, lines, np.flatnonzero(is_json & ~faults.dropped), faults)

    layouts = {len(dialect.header): dialect.header} if dialect.header else LAYOUTS[log]
    widest = max(layouts)
    free_tail = layouts[widest][-1] == "content"
    fields = lines.split(dialect.separator, widest - free_tail, free_tail)
    unread = ~is_json & ~faults.dropped
    for count, layout in layouts.items():
        rows = np.flatnonzero(unread & (fields.counts == count))
        unread[rows] = False
        if len(rows):
            yield rows, {name: _text(fields, k, rows, faults) for k, name in enumerate(layout) if name in READ}
    for row in np.flatnonzero(unread):
        count, expected = int(fields.counts[row]), " or ".join(map(str, layouts))
        faults.reject(
            row, "unbalanced quotes" if count == BAD_QUOTES else f"{count} field{'s' * (count != 1)}, not {expected}"
        )


def standalone(log: str, lines: Lines, dialect: Dialect) -> list[bytes]:
    """The records in a form that needs no header: as they are if that will do, and otherwise as JSON objects."""
    records = lines.all_raw()
    if not dialect.is_bare(log):
        for rows, columns in name_columns(log, lines, dialect, faults := Faults(len(lines))):
            for row, record in zip(rows, pa.table(columns).to_pylist(), strict=True):
                if not faults.dropped[row]:
                    records[row] = json.dumps(record).encode()
    return records


def _text(fields: Fields, field: int, rows: np.ndarray, faults: Faults) -> pa.Array:
    binary = fields.column(field, rows)
    try:
        return binary.cast(pa.string())
    except pa.ArrowInvalid:
        values = binary.to_pylist()
        texts = [value.decode(errors="ignore") for value in values]
        for row, value, text in zip(rows, values, texts, strict=True):
            if text.encode() != value:
                faults.reject(row, "not UTF-8 text")
        return pa.array(texts, pa.string())


def _json_columns(log: str, lines: Lines, rows: np.ndarray, faults: Faults) -> Iterator[tuple[np.ndarray, Columns]]:
    by_layout: dict[frozenset[str], dict[int, dict[str, bytes]]] = defaultdict(dict)
    for row in rows:
        try:
            named = {column_name(key): value for key, value in json.loads(lines.raw(row)).items()}
            record = {name: _json_text(value).encode() for name, value in named.items() if name in READ}
        except (ValueError, RecursionError, AttributeError):
            faults.reject(row, "not a JSON object")
            continue
        if missing := [name for name in REQUIRED[log] if name not in record]:
            faults.reject(row, f'no field named "{missing[0]}"')
        else:
            by_layout[frozenset(record)][row] = record
    for layout, records in by_layout.items():
        columns = {name: pa.array([record[name] for record in records.values()], pa.string()) for name in layout}
        yield np.array(list(records)), columns


def _json_text(value: object) -> str:
    if isinstance(value, list):
        return ";".join(map(str, value))
    return "" if value is None else str(value).strip()
