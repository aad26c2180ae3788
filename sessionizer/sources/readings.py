"""Applies a log's mapping to the columns of its records."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columnar.columns import Columns, blank_texts
from conro.sessionizer.sources.activities import BY_ACTIVITY, actions_of
from conro.sessionizer.sources.cells import Cells
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.rules import Rule
from conro.sessionizer.sources.templates import Alternatives, references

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
    """Some records of one log, as its mapping reads them."""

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
    rule_of_row = np.full(len(rows), -1)
    for number, (_, its) in enumerate(parts):
        rule_of_row[its] = number
    kept = np.flatnonzero(rule_of_row >= 0)
    rules = [rule for rule, _ in parts]
    rule_of_kept = rule_of_row[kept]
    fields = {}
    for name in dict.fromkeys(name for rule in rules for name in rule.columns):
        if (values := _field(cells, [rule.columns.get(name, ()) for rule in rules], rule_of_kept, kept)) is not None:
            fields[name] = values
    fields.setdefault("date", blank_texts(len(kept)))

    ruled = np.array([BY_ACTIVITY if rule.action is None else rule.action for rule in rules], int).take(rule_of_kept)
    actions = actions_of(log, fields, ruled, rows[kept], faults)
    # This comes last, so that a record that is to be ignored need not be complete.
    if not log.recognises(cells.columns) and (lacking := log.lacking(cells.columns)):
        faults.reject_all(rows[kept], f"no field {lacking}")
    failed = np.zeros(len(rows), bool)
    for rule in log.failures:
        failed[rule.applies(cells, kept)] = True
    return Reading(log, rows[kept], fields, actions, failed[kept], found, not _W3C_COLUMNS.isdisjoint(cells.columns))


def _field(cells: Cells, by_rule: list[Alternatives], rule_of_row: np.ndarray, rows: np.ndarray) -> pa.Array | None:
    """Return one field of the rows, in their order. The rules that map it in the same way are evaluated together."""
    ways = list(dict.fromkeys(by_rule))
    if len(ways) == 1:
        return cells.values(ways[0], None if len(rows) == cells.size else rows)
    way_of_row = np.array([ways.index(way) for way in by_rule], np.int16).take(rule_of_row)
    pieces = [blank_texts(1)]
    places = np.zeros(len(rows), np.int64)
    for number, way in enumerate(ways):
        theirs = np.flatnonzero(way_of_row == number)
        if (values := cells.values(way, rows.take(theirs))) is not None:
            places[theirs] = sum(map(len, pieces)) + np.arange(len(theirs))
            pieces.append(values)
    return pa.concat_arrays(pieces).take(places) if len(pieces) > 1 else None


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
