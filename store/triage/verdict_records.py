"""Reads a verdict as it arrives on the labels topic: plain, or as an OCSF finding with its `verdict_id`."""

import json
from typing import Any

from conro.sessionizer.dates import Calendar
from conro.sessionizer.identity.names import Names
from conro.store.triage.verdicts import VERDICTS, Decision

#: True Positive; False Positive and Benign. OCSF's others (Suspicious, Test, Duplicate and so on) decide nothing.
_OCSF_VERDICTS = {2: "malicious", 1: "benign", 5: "benign"} | dict.fromkeys((0, 3, 4, 6, 7, 8, 9, 10, 99), "unknown")
MOST_CHARACTERS = 10_000


def read_decision(raw: bytes, given: int, origin: str, calendar: Calendar, names: Names) -> Decision:
    """Raises ValueError with the reason."""
    try:
        record = json.loads(raw)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    if "verdict_id" in record or "finding_info" in record:
        record = _from_finding(record)
    verdict, by, why, user, pc, alert, start, end = (
        _text(record, name) for name in ("verdict", "by", "why", "user", "pc", "alert", "start", "end")
    )
    if verdict.lower() not in VERDICTS:
        raise ValueError(f'the verdict is "{verdict[:40]}", not one of {", ".join(VERDICTS)}')
    if not alert and not (user and start and end):
        raise ValueError("it names neither an alert nor a user with a start and an end")
    if not (user and start and end):
        return Decision(verdict.lower(), given, by, why, alert=alert, origin=origin)
    return Decision(
        verdict.lower(),
        given,
        by,
        why,
        names.user(user) or user,
        names.host(pc),
        *calendar.span(start, end),
        alert,
        origin,
    )


def _from_finding(finding: dict[str, Any]) -> dict[str, Any]:
    def inside(*names: str) -> Any:
        value: Any = finding
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    if type(finding.get("verdict_id")) is not int or finding["verdict_id"] not in _OCSF_VERDICTS:
        raise ValueError("a finding with no valid verdict_id")
    return {
        "verdict": _OCSF_VERDICTS[finding["verdict_id"]],
        "by": inside("assignee", "name"),
        "why": inside("comment"),
        "alert": inside("finding_info", "uid"),
        "user": inside("unmapped", "user"),
        "pc": inside("unmapped", "pc"),
        "start": inside("start_time"),
        "end": inside("end_time"),
    }


def _text(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if isinstance(value, dict | list) or len(str(value)) > MOST_CHARACTERS:
        raise ValueError(f'"{name}" is not a text of at most {MOST_CHARACTERS:,} characters')
    return "" if value is None else str(value).encode(errors="replace").decode().strip()
