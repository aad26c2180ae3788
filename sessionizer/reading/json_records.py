"""JSON objects become named text columns: by what they say they are, or else by their log's mapping."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pyarrow as pa

from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.columnar.columns import Columns, millis
from conro.sessionizer.events import LOGGED
from conro.sessionizer.reading.worker_pool import elsewhere
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.mappings import LogFormat, column_name
from conro.sessionizer.sources.ocsf import is_ocsf, read_ocsf
from conro.sessionizer.sources.readings import Ignored, Reading, text
from conro.sessionizer.sources.windows import is_windows, read_windows

if TYPE_CHECKING:  # the other process does without numba
    from conro.sessionizer.files.lines import Lines

#: So many are worth sending to another process.
MANY_RECORDS = 5000
#: The key of a record that conro has read already, and wrote again for a topic.
OWN = "conro_event"
_READ = [part.name for part in fields(Reading)]


#: For each layout: the kind of log that it is, the rows that have it, and their columns.
Groups = list[tuple[str, np.ndarray, Columns]]


def json_columns(log: LogFormat, lines: "Lines", rows: np.ndarray, faults: Faults, zone_is_set: bool) -> Groups:
    if not len(rows):
        return []
    arguments = log, lines.data, np.stack([rows, lines.starts[rows], lines.ends[rows]]), len(lines), zone_is_set
    groups, found = elsewhere(_decode, *arguments) if len(rows) >= MANY_RECORDS else _decode(*arguments)
    faults.add(found)
    return groups


def _decode(
    log: LogFormat, block: np.ndarray, spans: np.ndarray, size: int, zone_is_set: bool
) -> tuple[Groups, Faults]:
    groups, faults = Groups(), Faults(size)
    readings: dict[int, Reading] = {}
    ignored: dict[str, list[int]] = defaultdict(list)
    mapped: dict[tuple[str, ...], dict[int, list[str]]] = defaultdict(dict)
    data, branches = block.data, {name[:k] for name in log.wanted for k, c in enumerate(name) if c == "."}
    for row, start, end in zip(*spans.tolist(), strict=True):
        try:
            if type(record := orjson.loads(data[start:end])) is not dict:
                faults.reject(row, "not a JSON object")
            elif (reading := None if log.columns else _read(record, zone_is_set)) is None:
                flat = dict(_flattened(record, log.wanted, branches))
                mapped[tuple(flat)][row] = list(flat.values())
            elif isinstance(reading, Ignored):
                ignored[reading].append(row)
            else:
                readings[row] = reading
        except orjson.JSONDecodeError as error:
            faults.reject(row, f"not a JSON object: {error.msg}")
        except (ValueError, OverflowError) as error:
            faults.reject(row, str(error)[:200])
    for rule, its in ignored.items():
        faults.ignore(its, str(rule))
    if readings:
        columns = {name: pa.array(list(map(attrgetter(name), readings.values())), pa.string()) for name in _READ}
        groups.append((MIXED, np.array(list(readings)), columns))
    for names, records in mapped.items():
        if log.kind == MIXED or (lacking := log.lacking(names)):
            for row in records:
                faults.reject(row, "neither OCSF nor a Windows event" if log.kind == MIXED else f"no field {lacking}")
        else:
            groups.append((log.kind, np.array(list(records)), _columns(names, records)))
    return groups, faults


def own_records(events: pa.Table) -> list[bytes]:
    """Events as records that need no header, no mapping and no time zone."""
    named = events.select(LOGGED.names).rename_columns({"amount": "size"})
    named = named.append_column("date", pa.array(millis(events["time"]))).drop_columns("time")
    return [orjson.dumps({OWN: 1, "activity": ACTION_NAMES[row.pop("action")], **row}) for row in named.to_pylist()]


def _read(record: dict[str, Any], zone_is_set: bool) -> Reading | Ignored | None:
    if is_ocsf(record):
        return read_ocsf(record)
    if is_windows(record):
        return read_windows(record, zone_is_set)
    if OWN in record:
        return Reading(*(text(record.get(name)) for name in _READ))
    return None


def _flattened(
    record: dict[str, Any], wanted: frozenset[str], branches: set[str], above: str = ""
) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        name = above + column_name(key)
        if name in branches and type(value) is dict:
            yield from _flattened(value, wanted, branches, f"{name}.")
        elif name in wanted:
            yield name, text(value)


def _columns(names: tuple[str, ...], records: dict[int, Any]) -> Columns:
    values = zip(*records.values(), strict=True)
    return {name: pa.array(its, pa.string()) for name, its in zip(names, values, strict=True)}
