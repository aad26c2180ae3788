"""Reads a verdict as it arrives on the labels topic: plain, or as an OCSF finding with its `verdict_id`."""

import json
from dataclasses import replace
from typing import Any

from conro.sessionizer.dates import Calendar
from conro.sessionizer.identity.names import Names
from conro.store.triage.verdicts import VERDICTS, Decision

#: OCSF's True Positive, False Positive and Benign.
_OCSF_VERDICTS = {2: "malicious", 1: "benign", 5: "benign"}
#: Its other verdicts, such as Suspicious, Test and Duplicate, decide nothing and so overrule nothing.
_OCSF_REMARKS = (0, 3, 4, 6, 7, 8, 9, 10, 99)
MOST_CHARACTERS = 10_000
MOST_GROUPED = 1000


def read_decisions(raw: bytes, given: int, origin: str, calendar: Calendar, names: Names) -> list[Decision]:
    """Read one record of the labels topic, or raise ValueError with the reason.

    An OCSF Incident Finding gives its verdict to each of the alerts that it groups.
    """
    try:
        record = json.loads(raw)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    if "finding_info_list" not in record:
        return [_decision(record, given, origin, calendar, names)]
    grouped = record["finding_info_list"]
    if not isinstance(grouped, list) or not 0 < len(grouped) <= MOST_GROUPED:
        raise ValueError(f"an incident's finding_info_list must have 1 to {MOST_GROUPED:,} findings")
    shared = {name: record.get(name) for name in ("verdict_id", "assignee", "comment")}
    return [
        _decision(shared | {"finding_info": finding}, given, f"{origin}-{k}", calendar, names)
        for k, finding in enumerate(grouped)
    ]


def _decision(record: dict[str, Any], given: int, origin: str, calendar: Calendar, names: Names) -> Decision:
    overrules = record.get("verdict_id") not in _OCSF_REMARKS
    if "verdict_id" in record or "finding_info" in record:
        record = _from_finding(record)
    verdict, by, why, user, pc, alert, start, end = (
        _text(record, name) for name in ("verdict", "by", "why", "user", "pc", "alert", "start", "end")
    )
    if verdict.lower() not in VERDICTS:
        raise ValueError(f'the verdict is "{verdict[:40]}", not one of {", ".join(VERDICTS)}')
    if not alert and not (user and start and end):
        raise ValueError("it names neither an alert nor a user with a start and an end")
    revision = record.get("revision") or 0
    if type(revision) is not int or revision < 0:
        raise ValueError("the revision is not a whole number")
    decision = Decision(
        verdict.lower(), given, by, why, alert=alert, origin=origin, revision=revision, overrules=overrules
    )
    if not (user and start and end):
        return decision
    first, last = calendar.span(start, end)
    return replace(decision, user=names.user(user) or user, pc=names.host(pc), start=first, end=last)


def _from_finding(finding: dict[str, Any]) -> dict[str, Any]:
    def inside(*names: str) -> Any:
        value: Any = finding
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    if type(finding.get("verdict_id")) is not int or finding["verdict_id"] not in (*_OCSF_VERDICTS, *_OCSF_REMARKS):
        raise ValueError("a finding with no valid verdict_id")
    return {
        "verdict": _OCSF_VERDICTS.get(finding["verdict_id"], "unknown"),
        "by": inside("assignee", "name"),
        "why": inside("comment"),
        "alert": inside("finding_info", "uid"),
        "user": inside("unmapped", "user"),
        "pc": inside("unmapped", "pc"),
        "revision": inside("unmapped", "revision"),
        "start": inside("start_time"),
        "end": inside("end_time"),
    }


def _text(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if isinstance(value, dict | list) or len(str(value)) > MOST_CHARACTERS:
        raise ValueError(f"{name} is not a text of at most {MOST_CHARACTERS:,} characters")
    return "" if value is None else str(value).encode(errors="replace").decode().strip()
