"""`conro check`"""

import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from conro.console.preparation import archive_of, parser_of
from conro.console.settings import Settings
from conro.console.terminal import note, say, say_table
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import END_OF_TIME
from conro.sessionizer.identity.directory import Directory, find_directory
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Block, Parsed, Parser
from conro.sessionizer.sources.templates import in_words

MOST_SHOWN = 5


def check(settings: Settings, known: Directory, location: str, kind: str | None, as_json: bool) -> None:
    """Nothing is stored."""
    parser = parser_of(settings, known)
    if kind in ("labels", "directory"):
        found = _labels(location, parser) if kind == "labels" else _directory(location)
        if as_json:
            say(json.dumps(found))
        else:
            say_table([list(found[0]), *(list(row.values()) for row in found)], left=len(found[0]))
        return
    if kind and kind not in parser.formats.by_name:
        raise InputError(f'--as: no log is called "{kind}"; there are {", ".join(parser.formats.by_name)}')
    archive, files, lock = archive_of(settings, parser, location), dict[str, _File](), threading.Lock()
    archive.log = parser.formats[kind] if kind else None

    def keep(block: Block, parsed: Parsed) -> None:
        with lock:
            files.setdefault(block.source, _File(block)).add(block, parsed)

    try:
        archive.read(keep, lambda _: None)
    finally:  # a file that is refused is the one that most needs showing
        reports = [files[name].report(archive) for name in sorted(files)]
        say(*([json.dumps(reports)] if as_json else [line for report in reports for line in _in_words(report)]))
        for name in archive.unread:
            note(f"{name} is of no known log, and would not be read; see --as, for a log, labels or a directory")


@dataclass
class _File:
    first: Block
    records: int = 0
    span: tuple[int, int] = END_OF_TIME, 0
    actions: Counter[str] = field(default_factory=Counter)
    users: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    examples: list[tuple[int, dict[str, Any]]] = field(default_factory=list)

    def add(self, block: Block, parsed: Parsed) -> None:
        self.records += len(block.lines)
        self.ignored += parsed.rules
        if len(events := parsed.events):
            self.span = min(self.span[0], int(parsed.times.min())), max(self.span[1], int(parsed.times.max()))
            self.actions.update({ACTION_NAMES[action]: count for action, count in _counts(events["action"]).items()})
            self.users.update(_counts(events["user"]))
            rows = events[:MOST_SHOWN].select(["user", "pc", "action", "target"]).to_pylist()
            for row, time, place in zip(rows, millis(events["time"]), block.lines.positions[parsed.rows], strict=False):
                self.examples.append((place, {"time": spell(time), **row, "action": ACTION_NAMES[row["action"]]}))

    def report(self, archive: Archive) -> dict[str, Any]:
        log, dialect, checked = (
            archive.parser.formats[self.first.log],
            self.first.dialect,
            archive.files[self.first.source],
        )
        calendar, chosen = archive.parser.calendar_of(log), log.chosen(dialect.header or ())
        day_first = dialect.day_first if calendar.day_first is None else calendar.day_first
        people = self.users.keys() - {""}
        return {
            "file": self.first.source,
            "log": log.name,
            "kind": log.kind,
            "header_line": dialect.first_record - 1 if dialect.header else None,
            "separator": dialect.separator if dialect.header else None,
            "columns": {name: in_words(template) for name, template in sorted(chosen.items())},
            "timezone": calendar.timezone,
            "day_first": False if checked.assumes_month_first else day_first,
            "records": self.records,
            "events": dict(sorted(self.actions.items())),
            "first": spell(self.span[0]) if self.actions else None,
            "last": spell(self.span[1]) if self.actions else None,
            "people": len(people),
            "not_in_directory": sorted(people - known.people.keys())
            if (known := archive.parser.names.directory)
            else [],
            "to_be_inferred": self.users[""],
            "ignored": dict(self.ignored.most_common()),
            "rejected": [
                {
                    "records": count,
                    "line": checked.examples[cause].position,
                    "reason": checked.examples[cause].reason,
                }
                for cause, count in checked.causes.most_common()
            ],
            "examples": [row for _, row in sorted(self.examples, key=lambda pair: pair[0])[:MOST_SHOWN]],
        }


def _in_words(report: dict[str, Any]) -> list[str]:
    order = {None: "", True: ", day first", False: ", month first"}[report["day_first"]]
    strangers, events = report["not_in_directory"], report["events"]
    lines = {
        "read as": [report["log"] + f" ({report['kind']})" * (report["log"] != report["kind"])],
        "header": [f"line {report['header_line']}, parted by {report['separator']!r}"] * bool(report["header_line"]),
        "columns": [f"{name} from {column}" for name, column in report["columns"].items() if name != column],
        "dates": [f"in {report['timezone']} unless they name a zone{order}"],
        "records": [f"{report['records']:,}"],
        "events": [f"{count:,} {action.replace('_', ' ')}" for action, count in events.items()] or ["none"],
        "time": [f"{report['first']} to {report['last']}"] * bool(events),
        "people": [f"{report['people']:,}"] * bool(events)
        + [f"{len(strangers):,} not in the directory: {', '.join(strangers[:MOST_SHOWN])}"] * bool(strangers)
        + [f"{report['to_be_inferred']:,} events name nobody, and go to whoever was logged on there"]
        * bool(report["to_be_inferred"]),
        "ignored": [f"{count:,}: {rule}" for rule, count in report["ignored"].items()],
        "rejected": [f"{one['records']:,}, as on line {one['line']}: {one['reason']}" for one in report["rejected"]],
        "first events": ["  ".join(value[:80] or "-" for value in row.values()) for row in report["examples"]],
    }
    body = (f"  {'' if k else name:14}{text}" for name, texts in lines.items() for k, text in enumerate(texts))
    return [report["file"], *body, ""]


def _counts(column: pa.ChunkedArray) -> dict[Any, int]:
    return {pair["values"]: pair["counts"] for pair in pc.value_counts(column).to_pylist()}


def _labels(location: str, parser: Parser) -> list[dict[str, str]]:
    labels = read_labels(location, parser.calendar, parser.names)
    answers = Counter(".".join(answer.release_and_scenario[:1]) for answer in labels.answers)
    return [
        {"user": w.user, "start": spell(w.start), "end": spell(w.end), "verdict": w.verdict.name.lower(), "pc": w.pc}
        for w in labels.windows
    ] or [{"release": release, "answer rows": str(count)} for release, count in sorted(answers.items())]


def _directory(location: str) -> list[dict[str, str]]:
    directory = find_directory(location, named=True)
    return [
        {"kind": kind, "name": name, "is": owner}
        for kind, names in (("user", directory.users), ("host", directory.hosts))
        for name, owner in sorted(names.items(), key=lambda pair: pair[::-1])
    ]
