"""Reads records one at a time: JSON in any spelling or wrapping, XML, CEF and key=value pairs.

It also writes conro's own JSON for an event.
"""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pyarrow as pa

from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import LOGGED
from conro.sessionizer.files.documents import records_in_page
from conro.sessionizer.files.encodings import NOT_TEXT, decoded
from conro.sessionizer.reading.flattening import Flat, Flattener
from conro.sessionizer.reading.worker_pool import run_in_worker
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.readings import Group
from conro.sessionizer.sources.templates import column_name
from conro.sessionizer.sources.text_records import text_record
from conro.sessionizer.sources.windows_shapes import Record, as_winlogbeat

if TYPE_CHECKING:  # A worker process does without numba.
    from conro.sessionizer.files.lines import Lines

#: So many records are worth sending to another process.
MANY_RECORDS = 5000
#: This key marks a record that conro has read already, and has written again.
OWN = "conro_event"
#: Shippers and exports put the record that they carry under one of these keys, as an object or as text.
_WRAPPERS = ("_source", "AuditData", "auditData", "properties", "result", "event", "detail", "json", "o365audit")
_WRAPPED_TEXTS = ("AuditData", "CloudTrailEvent", "_raw", "original", "message", "event", "log")
_MOST_WRAPPINGS = 3


def own_records(events: pa.Table) -> list[bytes]:
    """Write events as records that need no header, no mapping and no time zone."""
    named = events.select(LOGGED.names).rename_columns({"amount": "size"})
    named = named.append_column("date", pa.array(millis(events["time"]))).drop_columns("time")
    return [orjson.dumps({OWN: 1, "activity": ACTION_NAMES[row.pop("action")], **row}) for row in named.to_pylist()]


def single_groups(
    log: LogFormat,
    candidates: list[LogFormat],
    lines: "Lines",
    rows: np.ndarray,
    faults: Faults,
    zone_is_set: bool,
    is_inner: bool,
) -> tuple[list[Group], dict[int, bytes]]:
    """Return the groups of records that were read, and the texts that other records turned out to wrap."""
    decoder = _Decoder(log, candidates, zone_is_set, is_inner)
    records = lines[rows].all_raw()
    groups, wrapped, found = run_in_worker(decoder, records) if len(rows) >= MANY_RECORDS else decoder(records)
    faults.add(found, rows)
    groups = [group._replace(rows=rows[group.rows]) for group in groups]
    return groups, {int(rows[k]): text for k, text in wrapped.items()}


class _Decoder:
    def __init__(self, log: LogFormat, candidates: list[LogFormat], zone_is_set: bool, is_inner: bool) -> None:
        self._log = log
        self._candidates = candidates
        self._zone_is_set = zone_is_set
        self._is_inner = is_inner  # If so, the records were wrapped in others, and text in them is not unwrapped again.
        self._likely: dict[tuple[str, ...], list[LogFormat]] = {}  # by a record's keys
        self._flatteners: dict[str, Flattener] = {}  # by a log's name

    def __call__(self, records: pa.Array) -> tuple[list[Group], dict[int, bytes], Faults]:
        faults = Faults(len(records))
        logs = {log.name: log for log in (self._log, *self._candidates)}
        by_layout: dict[tuple[str, ...], dict[int, Flat]] = defaultdict(dict)
        wrapped = {}
        for row, text in enumerate(decoded(records.to_pylist())):
            try:
                found = self._read(text)
            except (ValueError, OverflowError, orjson.JSONEncodeError) as error:
                faults.reject(row, str(error)[:200])
                continue
            if isinstance(found, str):
                wrapped[row] = found.encode()
            else:
                log, flat = found
                # For a log that is not recognised, it matters which keys a record has, as a header would.
                by_layout[(log.name,) if log is not self._log else (log.name, *flat)][row] = flat
        groups = [_group(logs[layout[0]], flats) for layout, flats in by_layout.items()]
        return groups, wrapped, faults

    def _read(self, text: str | None) -> tuple[LogFormat, Flat] | str:
        """Return the record's log and values, or the text that it wraps. Raises ValueError with the reason."""
        if text is None:
            raise ValueError(NOT_TEXT)
        log = self._log
        if not text.lstrip(' \t\r\n",;|').startswith("{"):
            if (record := text_record(text)) is None:
                hint = f"not a JSON object, and the setting logs.{log.name}.order does not name a line's columns"
                raise ValueError("not a JSON object, nor a line of any known log" if log.is_mixture else hint)
        else:
            try:
                record = orjson.loads(text)
            except orjson.JSONDecodeError as error:
                raise ValueError(f"not a JSON object: {error.msg}") from error
            if type(record) is not dict:
                raise ValueError("not a JSON object")
        if found := self._recognised(record, _MOST_WRAPPINGS):
            return found
        flat = {} if log.is_mixture else self._flattened(record, log)
        if len(flat) < 2 and not self._is_inner:  # A shipper's wrapping has at most the time in common with a log.
            if text := _wrapped_text(record):
                return text
            if page := records_in_page(record):
                raise ValueError(f"a page of {len(page)} records; have the shipper send them one by one")
        if log.is_mixture:
            raise ValueError("a record of no known log")
        return log, flat

    def _recognised(self, record: Record, wrappings: int) -> tuple[LogFormat, Flat] | None:
        for log in self._likely_logs(tuple(record)):
            if log.recognises(flat := self._flattened(record, log)):
                return log, flat
        if not self._candidates or not wrappings:
            return None
        reshaped = as_winlogbeat(record, self._zone_is_set)
        for inner in reshaped, *map(record.get, _WRAPPERS):
            if type(inner) is dict and (found := self._recognised(inner, wrappings - 1)):
                return found
        return None

    def _flattened(self, record: Record, log: LogFormat) -> Flat:
        if log.name not in self._flatteners:
            self._flatteners[log.name] = Flattener(log)
        return self._flatteners[log.name].flat(record)

    def _likely_logs(self, keys: tuple[str, ...]) -> list[LogFormat]:
        if keys not in self._likely:
            roots = {column_name(key).partition(".")[0] for key in keys}
            self._likely[keys] = [
                log
                for log in self._candidates
                if any(roots.issuperset(key.partition(".")[0] for key in markers) for markers in log.markers)
            ]
        return self._likely[keys]


def _wrapped_text(record: Record) -> str | None:
    holders = [record, *(record[key] for key in ("_source", "result") if type(record.get(key)) is dict)]
    holders = [*(holder["event"] for holder in holders if type(holder.get("event")) is dict), *holders]
    texts: list[Any] = [holder.get(key) for key in _WRAPPED_TEXTS for holder in holders]
    return next((text for text in texts if type(text) is str and text.strip()), None)


def _group(log: LogFormat, flats: dict[int, Flat]) -> Group:
    """A key whose value is null is there, and empty."""
    names = dict.fromkeys(name for flat in flats.values() for name in flat)
    columns = {
        name: pa.array([flat[name] or "" if name in flat else None for flat in flats.values()], pa.string())
        for name in names
    }
    return Group(log, np.array(list(flats)), columns, from_json=True)
