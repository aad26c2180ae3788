"""Raw CSV lines and JSON objects become text columns, one for each field that their log has."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Columns
from conro.sessionizer.files.dialect import Dialect
from conro.sessionizer.files.lines import BAD_QUOTES, Lines
from conro.sessionizer.reading.json_records import json_columns
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.mappings import LogFormat

MOST_RECORD_BYTES = 1 << 20
_COMMENT = ord("#")


def read_fields(
    log: LogFormat, lines: Lines, dialect: Dialect, faults: Faults, zone_is_set: bool
) -> Iterator[tuple[str, np.ndarray, Columns]]:
    """For each layout in the block: the kind of log that it is, the rows that have it, and their fields."""
    blank, is_json = lines.shapes()
    faults.ignore(np.flatnonzero(blank), "blank")
    for row in np.flatnonzero(lines.ends - lines.starts > MOST_RECORD_BYTES):
        faults.reject(row, f"longer than the limit of {MOST_RECORD_BYTES:,} bytes")
    if log.columns:
        filled = np.flatnonzero(~blank)
        faults.ignore(filled[lines.data[lines.starts[filled]] == _COMMENT], "a comment")
    for kind, rows, columns in json_columns(log, lines, np.flatnonzero(is_json & ~faults.dropped), faults, zone_is_set):
        yield kind, rows, columns if kind == MIXED else _mapped(log, columns)
    for rows, columns in _csv_columns(log, lines, dialect, ~is_json & ~faults.dropped, faults):
        yield log.kind, rows, _mapped(log, columns)


def _csv_columns(
    log: LogFormat, lines: Lines, dialect: Dialect, unread: np.ndarray, faults: Faults
) -> Iterator[tuple[np.ndarray, Columns]]:
    layouts = {len(dialect.header): dialect.header} if dialect.header else log.layouts
    if not layouts or not unread.any():
        hint = "" if log.kind == MIXED else f", and the setting logs.{log.name}.order does not name a line's columns"
        for row in np.flatnonzero(unread):
            faults.reject(row, f"not a JSON object{hint}")
        return
    widest = max(layouts)
    free_tail = layouts[widest][-1] == "content"
    fields = lines.split(dialect.separator or log.separator, widest - free_tail, free_tail)
    for count, layout in layouts.items():
        rows = np.flatnonzero(unread & (fields.counts == count))
        unread[rows] = False
        if len(rows):
            used = {name for template in log.chosen(layout).values() for name in template[1::2]}
            places = {name: k for k, name in enumerate(layout) if name in used}
            columns = fields.columns(list(places.values()), rows)
            yield rows, {name: _text(column, rows, faults) for name, column in zip(places, columns, strict=True)}
    for row in np.flatnonzero(unread):
        count, expected = int(fields.counts[row]), " or ".join(map(str, layouts))
        faults.reject(
            row, "unbalanced quotes" if count == BAD_QUOTES else f"{count} field{'s' * (count != 1)}, not {expected}"
        )


def _mapped(log: LogFormat, columns: Columns) -> Columns:
    fields = {}
    for name, template in log.chosen(columns).items():
        parts = [columns[part] if k % 2 else part for k, part in enumerate(template) if part]
        fields[name] = parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, "")
    return fields


def _text(binary: pa.Array, rows: np.ndarray, faults: Faults) -> pa.Array:
    try:
        return binary.cast(pa.string())
    except pa.ArrowInvalid:
        values = binary.to_pylist()
        texts = [value.decode(errors="ignore") for value in values]
        for row, value, text in zip(rows, values, texts, strict=True):
            if text.encode() != value:
                faults.reject(row, "not UTF-8 text")
        return pa.array(texts, pa.string())
