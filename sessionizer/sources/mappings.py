"""All the logs that conro knows: CERT's, those that it ships mappings for, and those of the settings."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from conro.sessionizer.sources.cert import LOGS, MIXED
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.templates import several

_ENDING = re.compile(r"\.(csv|tsv|txt|log|json|jsonl|ndjson|parquet)([.-]\d+)?(\.(gz|bz2|xz|zst))?$")
#: A file with such an ending is still being copied or edited.
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "~")


@cache
def _shipped() -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {log: {"kind": log} for log in (*LOGS, MIXED)}
    for path in sorted(Path(__file__).with_name("shipped").glob("*.toml")):
        tables |= tomllib.loads(path.read_text("utf-8"))
    return tables


def format_tables(given: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Give the user's tables first, and then the shipped ones.

    A user's table changes single fields of the shipped one of its name, and its rules come first. If it is of another
    kind, it takes that one's name, and the shipped one still reads what it recognises in other files.
    """
    tables = {}
    displaced = {}
    for name in [*given, *_shipped()]:
        ours, theirs = _shipped().get(name, {}), given.get(name, {})
        if ours.get("kind") == MIXED and theirs.get("kind", MIXED) != MIXED:
            if "columns" in ours:
                displaced[f"{name}-shipped"] = ours | {
                    "name": f"{name}-shipped",
                    "columns": {"source": f"'{name}'"} | ours["columns"],
                }
            ours = {}
        table = tables[name] = {**ours, **theirs, "name": name}
        if isinstance(columns := theirs.get("columns"), dict):
            table["columns"] = ours.get("columns", {}) | columns
            table["customised"] = tuple(columns)
        if isinstance(rules := theirs.get("rules"), list):
            table["rules"] = [*rules, *ours.get("rules", [])]
    return tables | displaced


@cache
def shipped_formats() -> dict[str, LogFormat]:
    return {name: LogFormat(**table) for name, table in format_tables({}).items()}


@dataclass(frozen=True)
class Formats:
    by_name: dict[str, LogFormat] = field(default_factory=shipped_formats)

    def __getitem__(self, name: str) -> LogFormat:
        return self.by_name[name]

    @cached_property
    def recognisable(self) -> list[LogFormat]:
        """The logs that are known by their content. The general ones, such as any proxy's, come last."""
        logs = [log for log in self.by_name.values() if log.recognised_by or log.lines]
        return sorted(logs, key=lambda log: log.kind != MIXED)

    def candidates(self, log: LogFormat) -> list[LogFormat]:
        """Give the logs that a record may turn out to be of, when it comes in a file or a topic of `log`."""
        if log.customised:
            return []
        return [other for other in self.recognisable if MIXED in (other.kind, log.kind)]

    def of_file(self, path: str) -> LogFormat | None:
        """Find a file's log by its name, such as `http.csv` or `HTTP-2010-06.csv.gz`."""
        name = PurePosixPath(path.rsplit(":", 1)[-1]).name.lower()
        named = (log for log in self.by_name.values() if log.holds(name))
        return next((log for log in named if _ENDING.search(name) or name.endswith(_plain_endings(log))), None)


def _plain_endings(log: LogFormat) -> tuple[str, ...]:
    """A pattern that spells out an ending of its own is believed."""
    return tuple(PurePosixPath(pattern.lower()).suffix or "/" for pattern in several(log.files))


def may_be_log(path: str) -> bool:
    """Say whether a file's content is worth a look: it is neither hidden nor unfinished."""
    name = PurePosixPath(path).name.lower()
    return not name.startswith(".") and not name.endswith(_UNFINISHED)
