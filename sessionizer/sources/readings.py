"""Applies a log's mapping to the columns of its records."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Columns
from conro.sessionizer.sources.activities import BY_ACTIVITY, actions_of
from conro.sessionizer.sources.cells import Cells
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.rules import Rule
from conro.sessionizer.sources.templates import references

#: The records of this log are events that conro has read before, so they are taken as they are.
OWN_LOG = "conro"
#: A reason may repeat a value from its record. Past this many different reasons in a block, it stays general.
_MOST_REASONS = 200
_MOST_REASON_CHARACTERS = 120
_W3C_COLUMNS = frozenset({"cs_host", "cs_uri"})


class Group(NamedTuple):
    """Some records of one log, split into columns."""

    log: LogFormat
    rows: np.ndarray  # each record's row in its block
    columns: Columns
    from_json: bool = False


class Reading(NamedTuple):
    """Some records of one log, as its mapping reads them. They need not be in the order of their block."""

    log: LogFormat
    rows: np.ndarray  # each record's row in the block
    fields: Columns  # texts, by the names that a mapping uses
    actions: np.ndarray
    failed: np.ndarray
    found: set[str]  # those of the user's own fields that some record has
    is_w3c: bool  # If so, its times are UTC.


def read_cells(log: LogFormat, rows: np.ndarray, cells: Cells, faults: Faults) -> Reading:
    found = _found_fields(log, cells)
    parts = _by_rule(log, rows, cells, faults)
    kept = np.concatenate([np.zeros(0, np.int64), *(its for _, its in parts)])
    sizes = [len(its) for _, its in parts]
    fields = {}
    for name in dict.fromkeys(name for rule, _ in parts for name in rule.columns):
        pieces = [
            cells.values(rule.columns.get(name, ()), None if len(its) == len(rows) else its) for rule, its in parts
        ]
        if any(piece is not None for piece in pieces):
            filled = [
                pa.repeat("", size) if piece is None else piece for piece, size in zip(pieces, sizes, strict=True)
            ]
            fields[name] = filled[0] if len(filled) == 1 else pa.concat_arrays(filled)
    fields.setdefault("date", pa.repeat("", len(kept)))

    ruled = np.repeat(np.array([BY_ACTIVITY if rule.action is None else rule.action for rule, _ in parts], int), sizes)
    actions = actions_of(log, fields, ruled, rows[kept], faults)
    # This comes last, so that a record that is to be ignored need not be complete.
    if not log.recognises(cells.columns) and (lacking := log.lacking(cells.columns)):
        faults.reject_all(rows[kept], f"no field {lacking}")
    failed = np.zeros(len(rows), bool)
    for rule in log.failures:
        failed[rule.applies(cells, kept)] = True
    return Reading(log, rows[kept], fields, actions, failed[kept], found, not _W3C_COLUMNS.isdisjoint(cells.columns))


def _by_rule(log: LogFormat, rows: np.ndarray, cells: Cells, faults: Faults) -> list[tuple[Rule, np.ndarray]]:
    """Give each rule the records that it is the first to apply to, apart from those that it ignores."""
    parts = []
    undecided = np.arange(len(rows))
    is_undecided = np.ones(len(rows), bool)
    for rule in log.parsed_rules:
        if not len(its := rule.applies(cells, undecided)):
            continue
        if rule.ignore:
            _ignore(log, rule, cells, its, rows, faults)
        else:
            parts.append((rule, its))
        if len(its) == len(undecided):
            break
        is_undecided[its] = False
        undecided = np.flatnonzero(is_undecided)
    return parts


def _ignore(log: LogFormat, rule: Rule, cells: Cells, its: np.ndarray, rows: np.ndarray, faults: Faults) -> None:
    reasons = pc.utf8_slice_codeunits(cells.texts(rule.ignore, its), 0, _MOST_REASON_CHARACTERS).dictionary_encode()
    codes = reasons.indices.to_numpy()
    for code, reason in enumerate(reasons.dictionary[:_MOST_REASONS].to_pylist()):
        if reason:
            faults.ignore(rows[its[codes == code]], reason)
    faults.ignore(rows[its], f"a kind of record that the mapping {log.name} does not use")


def _found_fields(log: LogFormat, cells: Cells) -> set[str]:
    found = set()
    for name in log.customised:
        for template in log.fields[name]:
            if all(cells.has(reference) for reference in references((template,))):
                found.add(name)
    return found
