"""One log's mapping: how its records are recognised, and where each field is in them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.sources import cert
from conro.sessionizer.sources.cert import LAYOUTS, LOGS, MIXED, REQUIRED
from conro.sessionizer.sources.rules import Rule, check_pattern, parse_columns, parse_rule
from conro.sessionizer.sources.templates import (
    Alternatives,
    Reference,
    Template,
    column_name,
    in_words,
    references,
    several,
)

#: In a mapping's `activities`, the first leaves a record out, and the second stands for all other words.
IGNORE, ANY_OTHER = "ignore", "*"


@dataclass(frozen=True)
class LogFormat:
    """A [logs.NAME] table of the settings, or one that conro ships."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str
    kind: str
    files: str | tuple[str, ...] = ()  # By default, these are the files whose names begin with the log's.
    columns: dict[str, str | tuple[str, ...]] = field(default_factory=dict)  # With none, they have CERT's names.
    activities: dict[str, str] = field(default_factory=dict)
    rules: tuple[dict[str, Any], ...] = ()  # The first that applies to a record decides.
    failed_when: tuple[dict[str, Any], ...] = ()  # An attempt failed if it meets all the conditions of any of these.
    shorthands: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    recognised_by: tuple[tuple[str, ...], ...] = ()  # A record is of this log if it has all the keys of any of these.
    lines: tuple[str, ...] = ()  # A line is of this log if it matches one. Named groups, or `order`, give its columns.
    exact_keys: bool = False  # If the mapping spells the keys as the log does, whole blocks of JSON are read at once.
    order: tuple[str, ...] = ()  # the leading columns of records that come with no header
    separator: str = ","  # of those records
    timezone: str | None = None
    day_first: bool | None = None
    date_format: str | None = None
    customised: tuple[str, ...] = ()  # the fields whose columns the settings give

    def __post_init__(self) -> None:
        if self.kind not in (*LOGS, MIXED):
            raise ValueError(f'the kind is "{self.kind}", not one of {", ".join((*LOGS, MIXED))}')
        if unknown := set(self.activities.values()) - {*ACTION_NAMES, IGNORE}:
            raise ValueError(f'no activity is called "{min(unknown)}"; there are {", ".join((*ACTION_NAMES, IGNORE))}')
        if len(self.separator.encode()) != 1:
            raise ValueError("the separator is one character")

    def check(self) -> None:
        """Raise ValueError if the mapping could read no record."""
        for rule in (*self.parsed_rules, *self.failures):
            for condition in (*rule.when, *rule.unless):
                check_pattern(condition.pattern)
        for pattern in self.lines:
            check_pattern(pattern)
            if "(?P<" not in pattern and not self.order:
                raise ValueError("a pattern of `lines` needs named groups, or else `order` must name the columns")
        if not self.is_mixture and (lacking := self.lacking([*map(column_name, self.order)] or self.wanted)):
            raise ValueError(f"it has no column {lacking}")

    @property
    def is_cert(self) -> bool:
        return self.name in LOGS and not self.columns and not self.order

    @property
    def is_mixture(self) -> bool:
        """Whether it has no mapping of its own, and holds only records that are recognised by their content."""
        return self.kind == MIXED and not self.columns

    @cached_property
    def layouts(self) -> dict[int, tuple[str, ...]]:
        """The columns of a record with no header, by how many there are."""
        if self.order:
            return {len(self.order): tuple(map(column_name, self.order))}
        return {} if self.columns else LAYOUTS.get(self.kind, {})

    @cached_property
    def fields(self) -> dict[str, Alternatives]:
        return parse_columns(self.columns or {name: name for name in cert.FIELDS}, self.shorthands)

    @cached_property
    def parsed_rules(self) -> list[Rule]:
        """The rules, and a last one for the records that none of them applies to."""
        return [parse_rule(table, self.fields, self.shorthands) for table in (*self.rules, {})]

    @cached_property
    def failures(self) -> list[Rule]:
        return [parse_rule({"when": conditions}, {}, self.shorthands) for conditions in self.failed_when]

    @cached_property
    def paths(self) -> dict[str, str]:
        """Every column that may be read, with its spelling in the mapping."""
        used = [reference for rule in (*self.parsed_rules, *self.failures) for reference in references(rule.values)]
        markers = {column_name(key): key for keys in self.recognised_by for key in keys}
        return markers | {reference.column: reference.spelt for reference in used}

    @cached_property
    def wanted(self) -> frozenset[str]:
        return frozenset(self.paths)

    @cached_property
    def branches(self) -> frozenset[str]:
        """The paths of the JSON objects that hold a wanted column."""
        return frozenset(name[:k] for name in self.wanted for k, character in enumerate(name) if character == ".")

    @cached_property
    def markers(self) -> list[frozenset[str]]:
        return [frozenset(map(column_name, keys)) for keys in self.recognised_by]

    def recognises(self, present: Collection[str]) -> bool:
        return any(keys.issubset(present) for keys in self.markers)

    def chosen(self, present: Collection[str]) -> dict[str, Template]:
        """For each field, give the first of its alternatives whose columns are all there."""

        def is_there(part: str | Reference) -> bool:
            if isinstance(part, str):
                return True
            return part.column in present or any(part.column.startswith(f"{cell}.") for cell in present)

        fitting = {
            name: [its for its in templates if all(map(is_there, its))] for name, templates in self.fields.items()
        }
        return {name: templates[0] for name, templates in fitting.items() if templates}

    def lacking(self, present: Collection[str]) -> str | None:
        """Name the first column that is needed and not there."""
        supplied = {name for rule in self.rules for name in rule.get("columns", {})} | self.chosen(present).keys()
        if self.rules or ANY_OTHER in self.activities:
            supplied.add("activity")
        if "target" in supplied:
            supplied |= {"url", "filename", "to"}
        for group in REQUIRED[self.kind]:
            if supplied.isdisjoint(group):
                names = [f'"{in_words(template)}"' for template in self.fields.get(group[0], ())]
                hint = f" (setting logs.{self.name}.columns.{group[0]})" if self.columns else ""
                return (f"named {' or '.join(names)}" if names else f"for {group[0]}") + hint
        return None

    def holds(self, file_name: str) -> bool:
        """Whether the file's name says that it is of this log. A log that is known by its content needs no name."""
        by_default = () if self.recognised_by or self.lines else (f"{self.name}[!a-z]*",)
        return any(fnmatchcase(file_name, pattern.lower()) for pattern in several(self.files) or by_default)
