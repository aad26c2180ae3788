"""A mapping's rules: which records are which action, and which are ignored."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ACTION_NAMES, Action
from conro.sessionizer.columnar.columns import marked
from conro.sessionizer.events import ResourceKind, Unit
from conro.sessionizer.sources.cells import Cells
from conro.sessionizer.sources.cert import FIELDS as CERT_FIELDS
from conro.sessionizer.sources.templates import Alternatives, Shorthands, parse_alternatives, references

#: Every field that a mapping may fill.
FIELDS = CERT_FIELDS | {
    *("target", "domain", "sid", "address", "country", "resource", "resource_kind", "destination"),
    *("unit", "copies", "method", "logon_ids", "source"),
}
_RULE_KEYS = {"when", "unless", "action", "ignore", "columns", "resource_kind", "unit"}
_COMPARISONS = {"= ": pc.equal, "< ": pc.less}


@dataclass(frozen=True)
class Condition:
    """A value matches a regular expression as a whole, or compares with another value. Letter case never matters."""

    value: Alternatives
    pattern: str
    other: Alternatives = ()

    def holds(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        if not self.other:
            return cells.matches(self.value, self.pattern, rows)
        ours, theirs = (pc.utf8_lower(cells.texts(value, rows)) for value in (self.value, self.other))
        return marked(_COMPARISONS[self.pattern](ours, theirs))


@dataclass(frozen=True)
class Rule:
    when: tuple[Condition, ...]  # All of these must hold,
    unless: tuple[Condition, ...]  # and none of these.
    action: Action | None  # With None, the record's `activity` says what it is.
    ignore: Alternatives  # the reason, if the records are to be ignored
    columns: dict[str, Alternatives]  # the mapping's, with the rule's own over them

    def applies(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """Return those of the rows that the rule applies to."""
        for conditions, wanted in (self.when, True), (self.unless, False):
            for condition in conditions:
                if len(rows):
                    rows = rows[condition.holds(cells, rows) == wanted]
        return rows

    @property
    def values(self) -> Alternatives:
        """Every template that the rule may evaluate."""
        compared = [its for condition in (*self.when, *self.unless) for its in (condition.value, condition.other)]
        return tuple(template for its in (*compared, self.ignore, *self.columns.values()) for template in its)


def parse_rule(table: Mapping[str, Any], columns: dict[str, Alternatives], shorthands: Shorthands) -> Rule:
    """Raises ValueError."""
    if unknown := table.keys() - _RULE_KEYS:
        raise ValueError(f'a rule has no key "{min(unknown)}"; there are {", ".join(sorted(_RULE_KEYS))}')
    if not all(isinstance(table.get(key, {}), dict) for key in ("when", "unless", "columns")):
        raise ValueError("a rule's when, unless and columns are tables")
    action = table.get("action")
    if action is not None and action not in ACTION_NAMES:
        raise ValueError(f'no action is called "{action}"; there are {", ".join(ACTION_NAMES)}')
    columns = columns | parse_columns(table.get("columns", {}), shorthands)
    for key, choices in ("resource_kind", ResourceKind), ("unit", Unit):
        if key in table:
            if str(table[key]).upper() not in choices.__members__:
                raise ValueError(f'the {key} is "{table[key]}", not one of {", ".join(choices.__members__).lower()}')
            columns[key] = ((table[key],),)
    reason = str(table.get("ignore", ""))
    ignore = parse_alternatives(reason if "{" in reason else f"'{reason}'", shorthands) if reason else ()
    when, unless = (_conditions(table.get(key, {}), shorthands) for key in ("when", "unless"))
    return Rule(when, unless, Action[action.upper()] if action else None, ignore, columns)


def parse_columns(table: Mapping[str, Any], shorthands: Shorthands) -> dict[str, Alternatives]:
    if unknown := table.keys() - FIELDS:
        raise ValueError(f'no field is called "{min(unknown)}"; there are {", ".join(sorted(FIELDS))}')
    return {name: parse_alternatives(texts, shorthands) for name, texts in table.items()}


def check_pattern(pattern: str) -> None:
    """Raise ValueError unless the text is a regular expression as RE2 reads them."""
    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid as error:
        raise ValueError(str(error)) from error


def _conditions(table: Mapping[str, Any], shorthands: Shorthands) -> tuple[Condition, ...]:
    conditions = []
    for key, wanted in table.items():
        if isinstance(wanted, dict):
            raise ValueError(f'put the path that begins with "{key}" between quotes')
        value = parse_alternatives(key, shorthands)
        pattern = "|".join(map(str, wanted)) if isinstance(wanted, list) else str(wanted)
        if pattern[:2] in _COMPARISONS:
            conditions.append(Condition(value, pattern[:2], parse_alternatives(pattern[2:], shorthands)))
        elif any(re.search(r"\[\D", "".join(reference.steps)) for reference in references(value)):
            conditions.append(Condition(value, f"(?is)(?:^|;)(?:{pattern})(?:;|$)"))  # Any item of the array may match.
        else:
            conditions.append(Condition(value, f"(?is)^(?:{pattern})$"))
    return tuple(conditions)
