"""What HR or counsel is given: one person's sessions in a range of time, whole, with a manifest."""

import json
from dataclasses import asdict
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from conro.console.desk.desk import Desk
from conro.console.desk.rendering import STYLE, render, spreadsheet
from conro.console.desk.timeline import Session, sessions_of
from conro.encoder.bundle import Bundle
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.models.bundles import model_folder
from conro.store.sessions.expiry import Expiry
from conro.store.triage.audit import Act, audit, now

FORMAT = 2
MANIFEST = "SHA256SUMS"
MOST_EVENTS = 1_000_000
_EVENT_FIELDS = ("id", "source", "inferred", "target", "sender", "amount", "attachments")


def evidence(desk: Desk, user: str, start: str, end: str, by: str) -> dict[str, bytes]:
    """The files, by name. It is entered in the audit log."""
    with as_input_error():
        first, last = desk.parser.calendar.span(start, end)
    desk.index.refresh()
    briefs = desk.index.having("user", user, first, last)
    expired_alerts = _alerts_without_sessions(desk, user, first, last, {brief.alert_id for brief in briefs})
    # Someone who was on hold has sessions from before the retention's limit.
    theirs = desk.index.having("user", user)
    expired_before = min([Expiry.read(desk.workdir).before, *(brief.start for brief in theirs[:1])])
    has_expired = first < expired_before
    if not briefs and not expired_alerts:
        expiry = f"; the retention has removed those before {desk.when(expired_before, '%F')}" if has_expired else ""
        raise InputError(f"no stored session of {user} lies between {start} and {end}{expiry}")
    if (count := sum(brief.events for brief in briefs)) > MOST_EVENTS:
        raise InputError(f"that is {count:,} events, and an export holds up to {MOST_EVENTS:,}; take a shorter range")
    sessions = sessions_of(desk, briefs)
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
        "models": [_model(desk, name) for name in sorted({session.stored["model"] for session in sessions})],
        "expired_before": expired_before if has_expired else None,
        "alerts_without_sessions": expired_alerts,
        "sessions": [_session(desk, session) for session in sessions],
    }
    rows = (
        [desk.when(event["time"], "%Y-%m-%d %H:%M:%S%z"), one["session_id"], user, one["pc"], event["action"]]
        + [event[name] for name in _EVENT_FIELDS]
        for one in record["sessions"]
        for event in one["events"]
    )
    files = {
        "chronology.html": render("chronology.html", record=record, sessions=sessions, desk=desk, style=STYLE).encode(),
        "events.csv": spreadsheet([["time", "session_id", "user", "pc", "action", *_EVENT_FIELDS], *rows]),
        "evidence.json": json.dumps(record, indent=1).encode(),
    }
    manifest = "".join(f"{sha256(data).hexdigest()}  {name}\n" for name, data in files.items()).encode()
    detail = f"{start} to {end}: {len(sessions):,} sessions; the manifest's SHA-256 is {sha256(manifest).hexdigest()}"
    audit(desk.workdir, Act(record["made_at"], by, "export", user, detail))
    return files | {MANIFEST: manifest}


def _alerts_without_sessions(desk: Desk, user: str, first: int, last: int, stored: set[str]) -> list[dict[str, Any]]:
    """List the alerts of the range whose sessions are not among the stored ones. An alert outlives its session."""
    alerts = (alert for case in desk.cases(user) for alert in case.alerts if alert.id not in stored)
    return [
        {
            "alert_id": alert.id,
            "pc": alert.finding["unmapped"]["pc"],
            "start": alert.finding["start_time"],
            "end": alert.finding["end_time"],
            "state": alert.state,
            "reasons": [reason["text"] for reason in alert.finding["unmapped"]["reasons"]],
            "verdicts": [asdict(decision) for decision in alert.decisions],
        }
        for alert in sorted(alerts, key=lambda alert: alert.finding["start_time"])
        if alert.finding["start_time"] <= last and alert.finding["end_time"] >= first
    ]


def _session(desk: Desk, session: Session) -> dict[str, Any]:
    """An alert's reasons are of this person. Its similar case is of someone else, and so is no evidence."""
    brief, finding = session.brief, desk.index.alerts.get(session.brief.alert_id)
    return {
        **{name: getattr(brief, name) for name in ("session_id", "pc", "start", "end", "alert", "alert_id")},
        **{name: session.stored[name] for name in ("score", "model", "close_reason", "implicit")},
        "reasons": [reason["text"] for reason in finding["unmapped"]["reasons"]] if finding else [],
        "verdicts": [asdict(decision) for decision in session.decisions],
        "events": [
            {"time": event["time"], "action": ACTION_NAMES[event["action"]]}
            | {name: event[name] for name in _EVENT_FIELDS}
            for event in session.stored["timeline"]
        ],
    }


def _model(desk: Desk, name: str) -> dict[str, Any]:
    try:
        about = Bundle.read(model_folder(desk.workdir, name)).about
    except InputError:
        return {"name": name}
    return {"name": name, "preset": about["recipe"]["preset"], "threshold": about["threshold"], **about["training"]}
