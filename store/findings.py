"""An alert as an OCSF Detection Finding. Nothing else writes OCSF."""

import math
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from conro.encoder.reason import Reason
from conro.sessionizer.columns import millis
from conro.sessionizer.dates import spell
from conro.sessionizer.events import ACTION_NAMES
from conro.sessionizer.sessions import timeline_of

OCSF_VERSION = "1.6.0"
FORMAT = 1
MOST_EVENTS_A_REASON = 5
MOST_CHARACTERS = 500
#: A tail fitted to thousands of sessions cannot vouch for more.
GREATEST_RARITY = 1_000_000
_PRODUCT = {"name": "conro", "vendor_name": "conro", "version": version("conro")}


def finding(session: pa.Table, reasons: Sequence[Reason], threshold: float) -> dict[str, Any]:
    """The finding for a table's one scored session. It reads no clock, so a repeat is the same alert."""
    row = session.select(["session_id", "user", "pc", "events", "score", "rarity", "model", "spans"]).to_pylist()[0]
    start, end, closed = (int(millis(session[name])[0]) for name in ("start", "end", "closed"))
    user, host = row["user"][:MOST_CHARACTERS], row["pc"][:MOST_CHARACTERS]
    rarity = int(float(f"{min(row['rarity'], GREATEST_RARITY):.2g}"))
    baseline_days = row["spans"][1]
    title = f"Unusual session of {user} on {host or 'an unknown host'}"
    summary = (
        f"{title}, {spell(start)} to {spell(end)}. About 1 ordinary session in {rarity:,} scores as high. "
        + "".join(f"{reason.text[0].upper()}{reason.text[1:]}. " for reason in reasons)
        + f"Compared with {baseline_days} earlier working days of this person."
    )
    severity_id, severity = (4, "High") if rarity >= 10_000 else (3, "Medium") if rarity >= 500 else (2, "Low")
    timeline, _ = timeline_of(session)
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
        "message": f"{title}: {reasons[0].text}",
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
            "reasons": [_reason(reason, timeline) for reason in reasons],
        },
    }


def _reason(reason: Reason, timeline: pa.StructArray) -> dict[str, Any]:
    shown = timeline.take(pa.array(reason.events[:MOST_EVENTS_A_REASON], pa.int64()))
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
                "time": time,
                "action": ACTION_NAMES[event["action"]],
                "target": event["target"][:MOST_CHARACTERS],
            }
            for event, time in zip(shown.to_pylist(), millis(shown.field("time")).tolist(), strict=True)
        ],
    }
