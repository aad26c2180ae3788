"""What HR or counsel is given: one person's sessions in a range of time, whole, with a manifest."""

import json
from dataclasses import asdict
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from conro.console.desk.desk import Desk
from conro.console.desk.events import EVENT_FIELDS, RECORD_FIELDS, Event
from conro.console.desk.rendering import STYLE, render, spreadsheet
from conro.console.plurals import counted
from conro.encoder.bundle import Bundle
from conro.sessionizer.columnar.columns import as_rows
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.models.bundles import model_folder
from conro.store.sessions.expiry import Expiry
from conro.store.sessions.index import Brief, event_columns
from conro.store.triage.audit import Act, audit, now

FORMAT = 2
MANIFEST = "SHA256SUMS"
MOST_EVENTS = 1_000_000
_SESSION_COLUMNS = ("score", "model", "close_reason", "implicit")


def evidence(desk: Desk, user: str, start: str, end: str, by: str) -> dict[str, bytes]:
    """Return the export's files by name, and enter it in the audit log."""
    with as_input_error():
        first, last = desk.parser.calendar.span(start, end)
    desk.refresh()
    briefs = desk.index.having("user", user, first, last)
    count = sum(brief.events for brief in briefs)
    if count > MOST_EVENTS:
        raise InputError(f"that is {count:,} events, and an export holds up to {MOST_EVENTS:,}; take a shorter range")
    sessions, events = _sessions(desk, briefs)
    unstored_alerts = _alerts_without_sessions(desk, user, first, last, {one["alert_id"] for one in sessions})
    expired_before = _expired_before(desk, user, first)
    if not sessions and not unstored_alerts:
        expiry = f"; the retention has removed those before {desk.when(expired_before, '%F')}" if expired_before else ""
        raise InputError(f"no stored session of {user} lies between {start} and {end}{expiry}")
    record: dict[str, Any] = {
        "format": FORMAT,
        "made_by": by,
        "made_at": now(),
        "conro": version("conro"),
        "user": user,
        "person": desk.about(user),
        "from": first,
        "to": last,
        "timezone": desk.zone.key,
        "models": [_model(desk, name) for name in sorted({session["model"] for session in sessions})],
        "expired_before": expired_before,
        "alerts_without_sessions": unstored_alerts,
        "sessions": sessions,
    }
    rows = (
        [desk.when(event["time"], "%Y-%m-%d %H:%M:%S%z"), session["session_id"], user, session["pc"], event["action"]]
        + [event[name] for name in RECORD_FIELDS]
        for session in sessions
        for event in session["events"]
    )
    files = {
        "chronology.html": render("chronology.html", record=record, events=events, desk=desk, style=STYLE).encode(),
        "events.csv": spreadsheet([["time", "session_id", "user", "pc", "action", *RECORD_FIELDS], *rows]),
        "evidence.json": json.dumps(record, indent=1).encode(),
    }
    manifest = "".join(f"{sha256(data).hexdigest()}  {name}\n" for name, data in files.items()).encode()
    days = f"{desk.when(first)} to {desk.when(last)}"
    detail = f"{days}: {counted(len(sessions), 'session')}; the manifest's SHA-256 is {sha256(manifest).hexdigest()}"
    audit(desk.workdir, Act(record["made_at"], by, "export", user, detail))
    return files | {MANIFEST: manifest}


def _expired_before(desk: Desk, user: str, first: int) -> int | None:
    """Return the time before which the retention has removed the person's sessions, if that is after `first`."""
    limit = Expiry.read(desk.workdir).before
    if first < limit:
        # Someone who was on hold has sessions from before the retention's limit.
        limit = min([limit, *(brief.start for brief in desk.index.having("user", user, 0, limit))])
    return limit if first < limit else None


def _sessions(desk: Desk, briefs: list[Brief]) -> tuple[list[dict[str, Any]], dict[str, list[Event]]]:
    """Return the sessions as they are exported, and each one's events by its id.

    An alert's reasons are about this person. Its similar case is about someone else, and so is no evidence.
    """
    stored = desk.index.read(briefs, [*_SESSION_COLUMNS, *event_columns(*EVENT_FIELDS)])
    if len(stored) < len(briefs):
        raise InputError("some of these sessions have just been scored again or removed; export them again")
    verdicts = desk.verdicts()
    sessions = []
    events = {}
    for brief in briefs:
        row = stored[brief.session_id]
        events[brief.session_id] = list(map(Event.of, as_rows(pa.Table.from_struct_array(row["timeline"][0].values))))
        finding = desk.alerts.latest.get(brief.alert_id)
        given = verdicts.on([brief.session_id, brief.alert_id], brief.user, brief.pc, brief.start, brief.end)
        sessions.append(
            {
                **{name: getattr(brief, name) for name in ("session_id", "pc", "start", "end", "alert", "alert_id")},
                **{name: row[name][0].as_py() for name in _SESSION_COLUMNS},
                "alert_closed_as": finding["unmapped"].get("closed_as") if finding else None,
                "reasons": [reason["text"] for reason in finding["unmapped"]["reasons"]] if finding else [],
                "verdicts": [asdict(decision) for decision in given],
                "events": [event.as_record() for event in events[brief.session_id]],
            }
        )
    return sessions, events


def _alerts_without_sessions(desk: Desk, user: str, first: int, last: int, stored: set[str]) -> list[dict[str, Any]]:
    """List the alerts of the range whose sessions have expired, or are still open."""
    alerts = (alert for case in desk.cases(user) for alert in case.alerts if alert.id not in stored)
    return [
        {
            "alert_id": alert.id,
            "pc": alert.finding["unmapped"]["pc"],
            "start": alert.finding["start_time"],
            "end": alert.finding["end_time"],
            "state": alert.state,
            "ongoing": alert.finding["unmapped"].get("ongoing", False),
            "reasons": [reason["text"] for reason in alert.finding["unmapped"]["reasons"]],
            "verdicts": [asdict(decision) for decision in alert.decisions],
        }
        for alert in sorted(alerts, key=lambda alert: alert.finding["start_time"])
        if alert.finding["start_time"] <= last and alert.finding["end_time"] >= first
    ]


def _model(desk: Desk, name: str) -> dict[str, Any]:
    try:
        about = Bundle.read(model_folder(desk.workdir, name)).about
    except InputError:
        return {"name": name}
    return {"name": name, "preset": about["recipe"]["preset"], "threshold": about["threshold"], **about["training"]}
