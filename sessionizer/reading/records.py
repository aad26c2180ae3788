"""Sends each raw record to the reader of its form (JSON, CSV or a line of text), and then through its log's mapping."""

from collections.abc import Iterator

import numpy as np

from conro.sessionizer.files.dialect import Dialect
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.csv_records import csv_groups, patterned_groups, wrapped_records
from conro.sessionizer.reading.json_blocks import json_groups
from conro.sessionizer.reading.json_records import single_groups
from conro.sessionizer.sources.cells import Cells
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.mappings import Formats
from conro.sessionizer.sources.readings import OWN_LOG, Group, Reading, read_cells

MOST_RECORD_BYTES = 1 << 20
_COMMENT = ord("#")


class RecordReader:
    """Reads the records that come in one log's file or topic."""

    def __init__(self, formats: Formats, log: LogFormat, zone_is_set: bool) -> None:
        self._log = log
        self._candidates = formats.candidates(log)
        self._zone_is_set = zone_is_set

    def read(self, lines: Lines, dialect: Dialect, faults: Faults) -> list[Reading]:
        readings = []
        for group in list(self._groups(lines, dialect, faults)):
            verbatim = group.log.name == OWN_LOG or (group.log.is_cert and not group.from_json)
            cells = Cells(group.columns, len(group.rows), group.from_json, verbatim)
            readings.append(read_cells(group.log, group.rows, cells, faults))
        return readings

    def _groups(self, lines: Lines, dialect: Dialect, faults: Faults, is_inner: bool = False) -> Iterator[Group]:
        log = self._log
        blank, is_json = lines.shapes()
        faults.ignore(np.flatnonzero(blank), "blank")
        too_long = np.flatnonzero(lines.ends - lines.starts > MOST_RECORD_BYTES)
        faults.reject_all(too_long, f"longer than the limit of {MOST_RECORD_BYTES:,} bytes")
        if not log.is_cert:
            filled = np.flatnonzero(~blank)
            faults.ignore(filled[lines.data[lines.starts[filled]] == _COMMENT], "a comment")

        unread = ~faults.dropped
        inner: dict[int, bytes] = {}  # the records that others wrap, by their row
        yield from json_groups(self._candidates, lines, is_json, unread)
        if log.is_mixture and dialect.header:
            inner = wrapped_records(lines, dialect, unread, faults)
        elif dialect.header or (log.layouts and not log.lines):
            yield from csv_groups(log, lines, dialect, np.flatnonzero(unread & ~is_json), faults)
            unread &= is_json
        else:
            yield from patterned_groups([log, *self._candidates], lines, is_json, unread, faults)
        if len(rows := np.flatnonzero(unread)):
            groups, wrapped = single_groups(log, self._candidates, lines, rows, faults, self._zone_is_set, is_inner)
            inner |= wrapped
            yield from groups

        if inner:
            rows = np.array(list(inner))
            inner_faults = Faults(len(rows))
            for group in self._groups(
                Lines.of_records(list(inner.values()), list(inner)), Dialect(), inner_faults, True
            ):
                yield group._replace(rows=rows[group.rows])
            faults.add(inner_faults, rows)
