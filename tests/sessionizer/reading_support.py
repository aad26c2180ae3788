"""Reads made-up records, and describes the result in a few words."""

import json

from conro.console.preparation import parser_of
from conro.console.settings import load_settings
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.events import ResourceKind, Unit
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.identity.directory import Directory
from conro.sessionizer.reading.parser import Block
from tests.support import at, read_archive

WHEN = "2024-01-01T08:00:00Z"


def parser(**settings):
    return parser_of(load_settings(None, mail_domains="corp.example", **settings), Directory())


def parse(*records, log="events", **settings):
    raw = [(record if isinstance(record, str) else json.dumps(record)).encode() for record in records]
    return parser(**settings).parse(Block(log, "topic", Lines.of_records(raw, range(len(raw))), partition=0))


def words(event):
    """Say who did what, where and to what, and then give each further field that is filled."""
    details = [
        "failed" if event["outcome"] else "",
        f"{event['amount']} {Unit(event['unit']).name.lower()}" if event["amount"] else "",
        f"{ResourceKind(event['resource_kind']).name.lower()} {event['resource']}" if event["resource"] else "",
        f"to {event['destination']}" if event["destination"] else "",
        f"from {event['address']} {event['country']}".strip() if event["address"] else "",
    ]
    return "|".join(
        [event["user"], event["pc"], ACTION_NAMES[event["action"]], event["target"], *filter(None, details)]
    )


def outcome(record, **settings):
    """Describe the record's event, which must be at WHEN, or say why it gave none."""
    parsed = parse(record, **settings)
    if not len(parsed.events):
        return parsed.rejects[0].reason if parsed.rejects else next(iter(parsed.rules))
    assert parsed.times.tolist() == [at("08:00")]
    return words(parsed.events.to_pylist()[0])


def read_file(path, content, **settings):
    """Write a file, and describe its events in order of time. None may be rejected."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    events, rejects, _ = read_archive(path, parser(**settings))
    assert rejects == []
    return [words(event) for event in events.sort_by("time").to_pylist()]
