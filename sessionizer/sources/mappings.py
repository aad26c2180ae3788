"""Which logs there are, and which of a log's columns holds each field."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.sources.cert import FIELDS, LAYOUTS, LOGS, MIXED, REQUIRED

#: In a mapping's `activities`.
IGNORE, ANY_OTHER = "ignore", "*"
_ENDING = re.compile(r"\.(csv|tsv|txt|log|json|jsonl|ndjson)([.-]\d+)?(\.(gz|bz2|xz|zst))?$")
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

#: Text and columns in turn, text first: "{date} {time}" is ("", "date", " ", "time", "").
Template = tuple[str, ...]


@lru_cache(maxsize=4096)
def column_name(text: str) -> str:
    name = re.sub(r"[\s-]+", "_", text.strip().lower())
    return "attachments" if name == "attachment_count" else name


@dataclass(frozen=True)
class LogFormat:
    """As a [logs.NAME] table of the settings gives it."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    name: str
    kind: str
    files: str | tuple[str, ...] = ()  # by default, those whose names begin with the log's
    columns: dict[str, str | tuple[str, ...]] = field(default_factory=dict)  # with none, they have CERT's names
    activities: dict[str, str] = field(default_factory=dict)
    order: tuple[str, ...] = ()  # the columns of records that come with no header
    separator: str = ","  # of those records
    timezone: str | None = None
    day_first: bool | None = None
    date_format: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in (*LOGS, MIXED):
            raise ValueError(f'the kind is "{self.kind}", not one of {", ".join((*LOGS, MIXED))}')
        if unknown := self.columns.keys() - FIELDS:
            raise ValueError(f'no field is called "{min(unknown)}"; there are {", ".join(sorted(FIELDS))}')
        if unknown := set(self.activities.values()) - {*ACTION_NAMES, IGNORE}:
            raise ValueError(f'no activity is called "{min(unknown)}"; there are {", ".join((*ACTION_NAMES, IGNORE))}')
        if len(self.separator.encode()) != 1:
            raise ValueError("the separator is one character")
        if self.kind != MIXED and (lacking := self.lacking([*map(column_name, self.order)] or self.wanted)):
            raise ValueError(f"it has no column {lacking}")

    @property
    def is_cert(self) -> bool:
        return self.name in LOGS and not self.columns and not self.order

    @cached_property
    def layouts(self) -> dict[int, tuple[str, ...]]:
        """For a record with no header: its columns, by how many there are."""
        if self.order:
            return {len(self.order): tuple(map(column_name, self.order))}
        return {} if self.columns else LAYOUTS.get(self.kind, {})

    @cached_property
    def wanted(self) -> frozenset[str]:
        """Every column that may be read."""
        return frozenset(name for its in self._templates.values() for template in its for name in template[1::2])

    def chosen(self, present: Collection[str]) -> dict[str, Template]:
        """For each field, the first of its alternatives whose columns are all there."""
        return {
            name: fitting[0]
            for name, its in self._templates.items()
            if (fitting := [template for template in its if all(part in present for part in template[1::2])])
        }

    def lacking(self, present: Collection[str]) -> str | None:
        """The first column that is needed and not there, in words."""
        chosen = self.chosen(present)
        for group in REQUIRED[self.kind]:
            if not chosen.keys() & set(group):
                names = [f'"{"".join(template)}"' for template in self._templates.get(group[0], ())]
                hint = f" (setting logs.{self.name}.columns.{group[0]})" * bool(self.columns)
                return (f"named {' or '.join(names)}" if names else f"for {group[0]}") + hint
        return None

    def holds(self, file_name: str) -> bool:
        patterns = _several(self.files) or (f"{self.name}[!a-z]*",)
        return any(fnmatchcase(file_name, pattern.lower()) for pattern in patterns)

    @cached_property
    def _templates(self) -> dict[str, list[Template]]:
        def template(text: str) -> Template:
            parts = _PLACEHOLDER.split(text) if _PLACEHOLDER.search(text) else ["", text, ""]
            return tuple(column_name(part) if k % 2 else part for k, part in enumerate(parts))

        columns = self.columns or {name: name for name in FIELDS}
        return {name: [template(text) for text in _several(texts)] for name, texts in columns.items()}


def _several(texts: str | tuple[str, ...]) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts)


def format_tables(given: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """The user's tables first, each over the shipped one of its name, field by field."""
    shipped = {log: {"kind": log} for log in LOGS} | tomllib.loads(
        Path(__file__).with_name("mappings.toml").read_text()
    )
    tables = {}
    for name in [*given, *shipped]:
        ours, theirs = shipped.get(name, dict[str, Any]()), given.get(name, {})
        tables[name] = {**ours, **theirs, "name": name}
        if "columns" in ours and isinstance(theirs.get("columns"), dict):
            tables[name]["columns"] = ours["columns"] | theirs["columns"]
    return tables


@dataclass(frozen=True)
class Formats:
    by_name: dict[str, LogFormat] = field(
        default_factory=lambda: {name: LogFormat(**table) for name, table in format_tables({}).items()}
    )

    def __getitem__(self, name: str) -> LogFormat:
        return self.by_name[name]

    def of_file(self, path: str) -> LogFormat | None:
        """By its name: `http.csv`, `HTTP-2010-06.csv.gz`."""
        name = PurePosixPath(path.rsplit(":", 1)[-1]).name.lower()
        named = (log for log in self.by_name.values() if log.holds(name))
        return next((log for log in named if _ENDING.search(name) or name.endswith(_plain_endings(log))), None)


def _plain_endings(log: LogFormat) -> tuple[str, ...]:
    """A pattern that spells out an ending of its own is believed."""
    return tuple(PurePosixPath(pattern.lower()).suffix or "/" for pattern in _several(log.files))


def may_be_log(path: str) -> bool:
    """Whether a file that no log claims by its name is worth a look."""
    name = PurePosixPath(path).name.lower()
    return bool(_ENDING.search(name)) and not name.startswith(".")
