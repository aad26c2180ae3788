"""Reads a block of JSON records at once, with DuckDB, where they are spelt as their mapping spells them."""

import json
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from conro.sessionizer.columnar.columns import Columns, marked, whole
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.flattening import Flattener
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.readings import Group
from conro.sessionizer.sources.templates import column_name

#: Fewer records than this are read sooner one by one.
FEWEST_RECORDS = 300
#: This many records of a block, evenly spread, show which logs it holds.
_SAMPLES = 5
_per_thread = threading.local()


def json_groups(logs: list[LogFormat], lines: Lines, is_json: np.ndarray, unread: np.ndarray) -> Iterator[Group]:
    """Read the records that fit, and clear their marks in `unread`. The others are left to be read one by one."""
    logs = [log for log in logs if log.exact_keys and log.wanted.isdisjoint(log.branches)]
    while len(rows := np.flatnonzero(is_json & unread)) >= FEWEST_RECORDS:
        samples = {k: _decoded(lines.raw(rows[k])) for k in range(0, len(rows), len(rows) // _SAMPLES + 1)}
        flat = ((log, {k: Flattener(log).flat(record) for k, record in samples.items()}) for log in logs)
        log, expected = next((pair for pair in flat if any(map(pair[0].recognises, pair[1].values()))), (None, {}))
        if not log:
            return
        logs.remove(log)
        try:
            columns = _columns(log, lines[rows].all_raw().cast(pa.string()))
        except pa.ArrowInvalid:  # Some record is not UTF-8.
            return
        # If a sample has a key in another letter case, or a dotted one, the others may well have it too.
        if any(
            value is not None and not columns[name][k].is_valid for k in expected for name, value in expected[k].items()
        ):
            continue
        fits = np.any(
            [np.all([marked(columns[key].is_valid()) for key in keys], axis=0) for keys in log.markers], axis=0
        )
        if not fits.all():
            columns = {name: column.filter(fits) for name, column in columns.items() if column.null_count < len(column)}
        unread[rows[fits]] = False
        yield Group(log, rows[fits], columns, from_json=True)


def _decoded(record: bytes) -> dict[str, Any]:
    try:
        decoded = dict(orjson.loads(record))
        orjson.dumps(decoded)  # What is nested too deeply to be written again cannot be flattened either.
        return decoded
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return {}


def _columns(log: LogFormat, records: pa.Array) -> Columns:
    """Extract every path of the mapping. A record that is not JSON gives nulls."""
    import duckdb

    if not hasattr(_per_thread, "database"):
        _per_thread.database = duckdb.connect(config={"threads": 1, "enable_external_access": False})
    structure: dict[str, Any] = {}
    for path in log.paths.values():
        *above, key = path.split(".")
        node = structure
        for name in above:
            node = node.setdefault(name, {})
        node[key] = "VARCHAR"
    literal = json.dumps(structure).replace("'", "''")
    table = _per_thread.database.from_arrow(pa.table({"record": records}))
    try:
        extracted = table.project(f"json_transform(record, '{literal}')").to_arrow_table()
    except duckdb.InvalidInputException:  # To allow for broken records from the start would copy every column again.
        extracted = table.project(f"try(json_transform(record, '{literal}'))").to_arrow_table()
    return dict(_leaves(whole(extracted[0])))


def _leaves(objects: pa.StructArray, above: str = "") -> Iterator[tuple[str, pa.Array]]:
    for field, column in zip(objects.type, objects.flatten(), strict=True):
        if pa.types.is_struct(field.type):
            yield from _leaves(column, f"{above}{column_name(field.name)}.")
        else:
            yield above + column_name(field.name), column
