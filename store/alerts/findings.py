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
from conro.sessionizer.profiles.context import items_of
from conro.sessionizer.sessions.table import timeline_of

OCSF_VERSION = "1.6.0"
FORMAT = 1
MOST_EVENTS = 5  # shown for each reason
MOST_CHARACTERS = 500
#: A tail fitted to thousands of sessions cannot vouch for more.
GREATEST_RARITY = 1_000_000
_COLUMNS = ["session_id", "user", "pc", "start", "end", "closed", "events", "score", "rarity", "model", "spans"]
_PRODUCT = {"name": "conro", "vendor_name": "conro", "version": version("conro")}


def findings_of(
    sessions: pa.Table, reasons: Sequence[Sequence[Reason]], cases: Sequence[dict[str, Any] | None], threshold: float
) -> list[dict[str, Any]]:
    """A finding for each scored session. None reads a clock, so a repeat is the same alert."""
    timeline, bounds = timeline_of(sessions)
    shown = [
        first + event
        for first, its in zip(bounds, reasons, strict=False)
        for r in its
        for event in r.events[:MOST_EVENTS]
    ]
    events = iter(as_rows(pa.Table.from_struct_array(timeline).take(pa.array(shown, pa.int64()))))
    return [
        _finding(
            row,
            [_reason(reason, list(islice(events, len(reason.events[:MOST_EVENTS])))) for reason in its],
            case,
            threshold,
        )
        for row, its, case in zip(as_rows(sessions.select(_COLUMNS)), reasons, cases, strict=True)
    ]


def _finding(
    row: dict[str, Any], reasons: list[dict[str, Any]], case: dict[str, Any] | None, threshold: float
) -> dict[str, Any]:
    start, end, closed = row["start"], row["end"], row["closed"]
    user, host = row["user"][:MOST_CHARACTERS], row["pc"][:MOST_CHARACTERS]
    rarity = int(float(f"{min(row['rarity'], GREATEST_RARITY):.2g}"))
    baseline_days = int(items_of("spans", row["spans"])[0, 1])
    title = f"Unusual session of {user} on {host or 'an unknown host'}"
    summary = (
        f"{title}, {spell(start)} to {spell(end)}. About 1 ordinary session in {rarity:,} scores as high. "
        + "".join(f"{reason['text'][0].upper()}{reason['text'][1:]}. " for reason in reasons)
        + f"Compared with {baseline_days} earlier working days of this person."
    )
    severity_id, severity = (4, "High") if rarity >= 10_000 else (3, "Medium") if rarity >= 500 else (2, "Low")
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
        "risk_score": round(100 * math.log(rarity) / math.log(GREATEST_RARITY)),
        "time": closed,
        "start_time": start,
        "end_time": end,
        "message": f"{title}: {reasons[0]['text']}",
        "metadata": {"version": OCSF_VERSION, "product": _PRODUCT},
        "finding_info": {
            "uid": row["session_id"],
            "title": title,
            "desc": summary,
            "analytic": {"type_id": 4, "name": "ConRo", "uid": row["model"]},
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
            "baseline_days": baseline_days,
            "reasons": reasons,
            **({"similar_case": case} if case else {}),
        },
    }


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
            for event in shown
        ],
    }
