"""Sums up, for `conro check`, how one file was read."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.columnar.columns import as_rows
from conro.sessionizer.dates import spell
from conro.sessionizer.events import END_OF_TIME, Outcome, Unit
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Block, Parsed
from conro.sessionizer.sessions.logon_ids import introductions, under_own_names
from conro.sessionizer.sources.templates import in_words

MOST_SHOWN = 5


@dataclass
class FileReport:
    first: Block
    records: int = 0
    span: tuple[int, int] = END_OF_TIME, 0
    sources: Counter[str] = field(default_factory=Counter)
    actions: Counter[int] = field(default_factory=Counter)
    failed: Counter[int] = field(default_factory=Counter)
    users: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    examples: dict[int, dict[str, Any]] = field(default_factory=dict)  # by their positions

    def add(self, block: Block, parsed: Parsed) -> None:
        self.records += len(block.lines)
        self.ignored += parsed.rules
        if not len(parsed.events):
            return
        events = under_own_names(parsed.events, introductions(parsed.events))
        self.span = min(self.span[0], int(parsed.times.min())), max(self.span[1], int(parsed.times.max()))
        self.sources.update(_counts(events["source"]))
        self.actions.update(_counts(events["action"]))
        self.failed.update(_counts(events["action"].filter(pc.equal(events["outcome"], Outcome.FAILURE))))
        self.users.update(_counts(events["user"]))
        self.examples.update(zip(block.lines.positions[parsed.rows], as_rows(events[:MOST_SHOWN]), strict=False))

    def summary(self, archive: Archive) -> dict[str, Any]:
        formats = archive.parser.formats
        log = formats[self.first.log]
        dialect = self.first.dialect
        checked = archive.files[self.first.source]
        sources = [name for name, _ in self.sources.most_common()]
        logs = [*(formats[name] for name in sources[:1] if name in formats.by_name), log]
        calendar = archive.parser.calendar_of(*logs, is_w3c=dialect.is_w3c)
        day_first = dialect.day_first if calendar.day_first is None else calendar.day_first
        chosen = log.chosen(dialect.header) if dialect.header else {}
        people = self.users.keys() - {""}
        known = archive.parser.names.directory
        examples = [event for _, event in sorted(self.examples.items())[:MOST_SHOWN]]
        return {
            "file": self.first.source,
            "log": log.name,
            "kind": log.kind,
            "sources": sources,
            "header_line": dialect.first_record - 1 if dialect.header else None,
            "separator": dialect.separator if dialect.header else None,
            "columns": {name: in_words(template) for name, template in sorted(chosen.items())},
            "timezone": calendar.timezone,
            "day_first": False if checked.assumes_month_first else day_first,
            "records": self.records,
            "events": _by_name(self.actions),
            "failed": _by_name(self.failed),
            "first": spell(self.span[0]) if self.actions else None,
            "last": spell(self.span[1]) if self.actions else None,
            "people": len(people),
            "not_in_directory": sorted(people - known.people.keys()) if known else [],
            "to_be_inferred": self.users[""],
            "ignored": dict(self.ignored.most_common()),
            "rejected": [
                {"records": count, "line": checked.examples[cause].position, "reason": checked.examples[cause].reason}
                for cause, count in checked.causes.most_common()
            ],
            "examples": list(map(_example, examples)),
            "details": list(map(_details, examples)),
        }


def _example(event: dict[str, Any]) -> dict[str, str]:
    who = {"time": spell(event["time"]), "user": event["user"], "pc": event["pc"]}
    return who | {"action": ACTION_NAMES[event["action"]], "target": event["target"]}


def _details(event: dict[str, Any]) -> dict[str, str]:
    details = {
        "outcome": "failure" if event["outcome"] else "",
        "amount": f"{event['amount']:,} {Unit(event['unit']).name.lower()}" if event["amount"] else "",
        **{name: event[name] for name in ("resource", "destination", "address", "country")},
    }
    return {name: value for name, value in details.items() if value}


def _by_name(actions: Counter[int]) -> dict[str, int]:
    return dict(sorted((ACTION_NAMES[action], count) for action, count in actions.items()))


def _counts(column: pa.ChunkedArray) -> dict[Any, int]:
    return {pair["values"]: pair["counts"] for pair in pc.value_counts(column).to_pylist()}
