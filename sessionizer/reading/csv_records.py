"""Splits lines of text into columns: at a separator, or by a mapping's pattern."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import marked
from conro.sessionizer.files.dialect import RECORD_COLUMNS, Dialect
from conro.sessionizer.files.encodings import NOT_TEXT, decoded
from conro.sessionizer.files.lines import BAD_QUOTES, Lines
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.readings import Group
from conro.sessionizer.sources.templates import column_name


def csv_groups(log: LogFormat, lines: Lines, dialect: Dialect, rows: np.ndarray, faults: Faults) -> Iterator[Group]:
    """Yield a group for each layout that the rows have."""
    if not len(rows):
        return
    layouts = {len(dialect.header): dialect.header} if dialect.header else log.layouts
    separator = dialect.separator or log.separator
    widest = max(layouts)
    ends_in_content = layouts[widest][-1] == "content"
    leading_only = bool(log.order) and not dialect.header
    fields = lines.split(separator, widest - 1 if ends_in_content else widest, ends_in_content or leading_only)
    counts = fields.counts[rows]
    if leading_only:
        counts = np.minimum(counts, widest)
    elif dialect.header and not ends_in_content:
        counts = _without_trailing_separator(lines, rows, counts, dialect.header, separator)
    for count, layout in layouts.items():
        if len(its := rows[counts == count]):
            places = {name: k for k, name in enumerate(layout) if name in log.wanted or name in log.branches}
            columns = fields.columns(list(places.values()), its)
            yield Group(
                log, its, {name: _text(column, its, faults) for name, column in zip(places, columns, strict=True)}
            )
    _reject_misfits(rows, counts, list(layouts), faults)


def wrapped_records(lines: Lines, dialect: Dialect, unread: np.ndarray, faults: Faults) -> dict[int, bytes]:
    """Take out the cell that holds the whole record, such as Purview's AuditData. No row is left unread."""
    header = dialect.header or ()
    separator = dialect.separator or ","
    rows = np.flatnonzero(unread)
    unread[:] = False
    fields = lines.split(separator, len(header))
    counts = _without_trailing_separator(lines, rows, fields.counts[rows], header, separator)
    _reject_misfits(rows, counts, [len(header)], faults)
    rows = rows[counts == len(header)]
    (cells,) = fields.columns([next(k for k, name in enumerate(header) if name in RECORD_COLUMNS)], rows)
    records = dict(zip(rows.tolist(), cells.cast(pa.binary()).to_pylist(), strict=True))
    for row, record in records.items():
        if not record:
            faults.reject(row, "the cell that should hold the record is empty")
        elif len(record) < 20 and column_name(record.decode(errors="replace")) in RECORD_COLUMNS:
            faults.ignore([row], "a repeated header")
    return {row: record for row, record in records.items() if not faults.dropped[row]}


def patterned_groups(
    logs: list[LogFormat], lines: Lines, is_json: np.ndarray, unread: np.ndarray, faults: Faults
) -> Iterator[Group]:
    """Read the lines that some log's pattern matches, and clear their marks in `unread`."""
    if not len(rows := np.flatnonzero(unread & ~is_json)):
        return
    texts = _text(lines[rows].all_raw(), rows, faults)
    unread &= ~faults.dropped
    for log in logs:
        for pattern in log.lines:
            matching = marked(pc.match_substring_regex(texts, pattern))
            if not matching.any():
                continue
            its = rows[matching]
            unread[its] = False
            if "(?P<" not in pattern:
                yield from csv_groups(log, lines, Dialect(), its, faults)
            else:
                parts = pc.extract_regex(texts.filter(matching), pattern)
                yield Group(log, its, {column_name(part.name): parts.field(part.name) for part in parts.type})
            rows, texts = rows[~matching], texts.filter(~matching)


def _without_trailing_separator(
    lines: Lines, rows: np.ndarray, counts: np.ndarray, header: tuple[str, ...], separator: str
) -> np.ndarray:
    """Count a row as fitting if only it, or only the header, ends in a separator."""
    width = len(header)
    if len(longer := np.flatnonzero(counts == width + 1)):
        (last,) = lines[rows[longer]].split(separator, width + 1).columns([width], np.arange(len(longer)))
        counts[longer[pc.binary_length(last).to_numpy() == 0]] = width
    if not header[-1]:
        counts[counts == width - 1] = width
    return counts


def _reject_misfits(rows: np.ndarray, counts: np.ndarray, widths: list[int], faults: Faults) -> None:
    for count in np.unique(counts[~np.isin(counts, widths)]).tolist():
        reason = f"{count} field{'' if count == 1 else 's'}, not {' or '.join(map(str, widths))}"
        faults.reject_all(rows[counts == count], "unbalanced quotes" if count == BAD_QUOTES else reason)


def _text(binary: pa.Array, rows: np.ndarray, faults: Faults) -> pa.Array:
    try:
        return binary.cast(pa.string())
    except pa.ArrowInvalid:
        texts = pa.array(decoded(binary.to_pylist()), pa.string())
        faults.reject_all(rows[marked(texts.is_null())], NOT_TEXT)
        return texts.fill_null("")
