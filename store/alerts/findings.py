"""An alert as an OCSF Detection Finding. Nothing else writes OCSF."""

import math
from collections.abc import Sequence
from importlib.metadata import version
from itertools import islice
from typing import Any

import pyarrow as pa

from conro.encoder.scoring.reason import Reason
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.columnar.columns import as_rows
from conro.sessionizer.dates import spell
from conro.sessionizer.sessions.table import timeline_of

OCSF_VERSION = "1.6.0"
FORMAT = 1
MOST_REASONS = 5
#: A smaller share of the score is not worth an analyst's reading.
LEAST_SHARE = 0.04
#: Earlier days that add less than this stay out of the message.
HEADLINE_WEIGHT = 0.5
MOST_EVENTS = 5  # shown for each reason
MOST_CHARACTERS = 500
#: Severity goes by how far the score passes the threshold, which does not depend on the size of the organisation.
SEVERITIES = ((4.0, 4, "High"), (1.0, 3, "Medium"), (-math.inf, 2, "Low"))
_COLUMNS = ["session_id", "user", "pc", "start", "end", "closed", "events", "score", "rarity", "model", "baseline_days"]
_PRODUCT = {"name": "conro", "vendor_name": "conro", "version": version("conro")}


def findings_of(
    sessions: pa.Table, reasons: Sequence[Sequence[Reason]], cases: Sequence[dict[str, Any] | None], threshold: float
) -> list[dict[str, Any]]:
    """Return a finding for each scored session. None reads a clock, so a repeat is the same alert."""
    timeline, bounds = timeline_of(sessions)
    shown = [_worth_showing(its) for its in reasons]
    places = [
        first + event
        for first, its in zip(bounds[:-1], shown, strict=True)
        for reason in its
        for event in reason.events[:MOST_EVENTS]
    ]
    events = iter(as_rows(pa.Table.from_struct_array(timeline).take(pa.array(places, pa.int64()))))
    findings = []
    for row, every, its, case in zip(as_rows(sessions.select(_COLUMNS)), reasons, shown, cases, strict=True):
        told = [_reason(reason, list(islice(events, len(reason.events[:MOST_EVENTS])))) for reason in its]
        findings.append(_finding(row, every, told, case, threshold))
    return findings


def _worth_showing(reasons: Sequence[Reason]) -> list[Reason]:
    least = LEAST_SHARE * sum(reason.weight for reason in reasons)
    return [reasons[0], *(reason for reason in reasons[1:] if reason.weight > least or reason.borrower)][:MOST_REASONS]


def _finding(
    row: dict[str, Any],
    reasons: Sequence[Reason],
    told: list[dict[str, Any]],
    case: dict[str, Any] | None,
    threshold: float,
) -> dict[str, Any]:
    user = row["user"][:MOST_CHARACTERS]
    host = row["pc"][:MOST_CHARACTERS]
    rarity = _rounded_down(row["rarity"])
    title = f"Unusual session of {user} on {host or 'an unknown host'}"
    sentences = " ".join(f"{reason['text'][0].upper()}{reason['text'][1:]}." for reason in told)
    summary = (
        f"{title}, {spell(row['start'])} to {spell(row['end'])}. {sentences} "
        f"About 1 ordinary session in {rarity:,} scores as high, or fewer. "
        f"Compared with {row['baseline_days']} earlier working days of this person."
    )
    margin = row["score"] - threshold
    severity_id, severity = next((number, name) for least, number, name in SEVERITIES if margin >= least)
    techniques = [reason.technique for reason in _worth_showing(reasons) if reason.technique]
    borrower = next((reason.borrower[:MOST_CHARACTERS] for reason in reasons if reason.borrower), "")
    return {
        "class_uid": 2004,
        "class_name": "Detection Finding",
        "category_uid": 2,
        "activity_id": 1,
        "type_uid": 200401,
        "status_id": 1,
        "is_alert": True,
        "severity_id": severity_id,
        "severity": severity,
        "risk_score": max(round(100 - 50 * 0.5 ** (margin / SEVERITIES[0][0])), 0),  # 50 at the threshold, 75 at High
        "time": row["closed"],
        "start_time": row["start"],
        "end_time": row["end"],
        "message": f"{title}: {_headline(reasons)}",
        "metadata": {"version": OCSF_VERSION, "product": _PRODUCT},
        "finding_info": {
            "uid": row["session_id"],
            "title": title,
            "desc": summary,
            "analytic": {"type_id": 4, "name": "ConRo", "uid": row["model"]},
            "attacks": [_attack(technique) for technique in dict.fromkeys(techniques)],
        },
        "evidences": [{"user": {"name": user}, **({"device": {"type_id": 0, "name": host}} if host else {})}],
        "unmapped": {
            "format": FORMAT,
            "user": user,
            "pc": host,
            "events": row["events"],
            "model": row["model"],
            "score": round(row["score"], 4),
            "threshold": round(threshold, 4),
            "rarity": rarity,
            "baseline_days": row["baseline_days"],
            "reasons": told,
            "signals": {reason.signal: _evidence(reason) for reason in reversed(reasons)},
            **({"likely_borrower": borrower} if borrower else {}),
            **({"similar_case": case} if case else {}),
        },
    }


def _rounded_down(rarity: float) -> int:
    """Keep two digits. Rounding up would claim more than was measured."""
    whole = max(round(rarity), 1)
    return whole - whole % 10 ** max(len(str(whole)) - 2, 0)


def _headline(reasons: Sequence[Reason]) -> str:
    """Give the first reason and, if it matters, the counted act of an earlier day that led up to it."""
    first, *rest = reasons
    before = next((reason for reason in rest if reason.signal == "carried" and reason.count), None)
    if not before or before.weight < HEADLINE_WEIGHT:
        return first.text
    return f"{first.observed} ({first.usual}), {before.observed} ({before.usual})"


def _attack(technique: str) -> dict[str, Any]:
    uid, _, name = technique.partition(" ")
    return {"sub_technique" if "." in uid else "technique": {"uid": uid, "name": name}}


def _evidence(reason: Reason) -> dict[str, float]:
    return {"weight": round(float(reason.weight), 2), "count": round(reason.count), "amount": round(reason.amount)}


def _reason(reason: Reason, shown: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "signal": reason.signal,
        "text": reason.text,
        "observed": reason.observed,
        "usual": reason.usual,
        "weight": round(float(reason.weight), 2),
        "events": len(reason.events),
        "activities": [
            {
                "id": event["id"][:MOST_CHARACTERS],
                "time": event["time"],
                "action": ACTION_NAMES[event["action"]],
                "target": event["target"][:MOST_CHARACTERS],
                "source": event["source"][:MOST_CHARACTERS],
                "inferred": event["inferred"],
            }
            for event in sorted(shown, key=lambda event: event["time"])
        ],
    }
