"""`conro check`"""

import json
import threading
from collections import Counter
from typing import Any

from conro.console.commands.file_report import MOST_SHOWN, FileReport
from conro.console.preparation import archive_of, parser_of, remark_on_mappings
from conro.console.settings import Settings
from conro.console.terminal import note, say, say_table
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import InputError
from conro.sessionizer.identity.directory import Directory, find_directory
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.reading.parser import Block, Parsed, Parser


def check(settings: Settings, known: Directory, location: str, kind: str | None, as_json: bool) -> None:
    """Show how a file is read, and store nothing."""
    parser = parser_of(settings, known)
    if kind in ("labels", "directory"):
        found = _labels(location, parser) if kind == "labels" else _directory(location, settings)
        if as_json:
            say(json.dumps(found))
        else:
            say_table([list(found[0]), *(list(row.values()) for row in found)], left=len(found[0]))
        return
    if kind and kind not in parser.formats.by_name:
        raise InputError(f'--as: no log is called "{kind}"; there are {", ".join(parser.formats.by_name)}')
    archive = archive_of(settings, parser, location)
    archive.log = parser.formats[kind] if kind else None
    files: dict[str, FileReport] = {}
    lock = threading.Lock()

    def keep(block: Block, parsed: Parsed) -> None:
        with lock:
            files.setdefault(block.source, FileReport(block)).add(block, parsed)

    try:
        archive.read(keep, lambda _: None)
    finally:  # A file that is refused is the one that most needs showing.
        reports = [files[name].summary(archive) for name in sorted(files)]
        say(*([json.dumps(reports)] if as_json else [line for report in reports for line in _in_words(report)]))
        for name in archive.unread:
            note(f"{name} is of no known log, and would not be read; see --as, for a log, labels or a directory")
        for name, reason in archive.skipped.items():
            note(f"{name} would not be read: {reason}")
        remark_on_mappings(archive)


def _in_words(report: dict[str, Any]) -> list[str]:
    order = {None: "", True: ", day first", False: ", month first"}[report["day_first"]]
    events = [
        f"{count:,} {action.replace('_', ' ')}"
        + (f", of which {report['failed'][action]:,} failed or were blocked" if action in report["failed"] else "")
        for action, count in report["events"].items()
    ]
    people = [f"{report['people']:,}"] if events else []
    if strangers := report["not_in_directory"]:
        people.append(f"{len(strangers):,} not in the directory: {', '.join(strangers[:MOST_SHOWN])}")
    if nameless := report["to_be_inferred"]:
        people.append(f"{nameless:,} events name nobody, and go to whoever was logged on there")
    lines = {
        "read as": [", ".join(report["sources"]) or report["log"]],
        "header": [f"line {report['header_line']}, parted by {report['separator']!r}"] if report["header_line"] else [],
        "columns": [f"{name} from {column}" for name, column in report["columns"].items() if name != column],
        "dates": [f"in {report['timezone']} unless they name a zone{order}"],
        "records": [f"{report['records']:,}"],
        "events": events or ["none"],
        "time": [f"{report['first']} to {report['last']}"] if events else [],
        "people": people,
        "ignored": [f"{count:,}: {rule}" for rule, count in report["ignored"].items()],
        "rejected": [f"{one['records']:,}, as on line {one['line']}: {one['reason']}" for one in report["rejected"]],
        "first events": list(map(_event_in_words, report["examples"], report["details"])),
    }
    body = (f"  {'' if k else name:14}{text}" for name, texts in lines.items() for k, text in enumerate(texts))
    return [report["file"], *body, ""]


def _event_in_words(example: dict[str, str], details: dict[str, str]) -> str:
    words = "  ".join(value[:80] or "-" for value in example.values())
    return f"{words}  ({', '.join(f'{name} {value[:60]}' for name, value in details.items())})" if details else words


def _labels(location: str, parser: Parser) -> list[dict[str, str]]:
    labels = read_labels(location, parser.calendar, parser.names)
    answers = Counter(".".join(answer.release_and_scenario[:1]) for answer in labels.answers)
    return [
        {"user": w.user, "start": spell(w.start), "end": spell(w.end), "verdict": w.verdict.name.lower(), "pc": w.pc}
        for w in labels.windows
    ] or [{"release": release, "answer rows": str(count)} for release, count in sorted(answers.items())]


def _directory(location: str, settings: Settings) -> list[dict[str, str]]:
    directory = find_directory(location, named=True, day_first=settings.day_first)
    return [
        {"kind": kind, "name": name, "is": owner}
        for kind, names in (("user", directory.users), ("host", directory.hosts))
        for name, owner in sorted(names.items(), key=lambda pair: pair[::-1])
    ]
