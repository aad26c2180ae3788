"""Decides what scored sessions do to the alerts: raise a new one, revise one, or leave one as it stands."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.explanation import explain
from conro.pipeline.job import Job
from conro.sessionizer.columnar.columns import as_rows, millis
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.describe import unusual_events
from conro.sessionizer.sessions.table import events_of
from conro.store.alerts.activities import activities_of
from conro.store.alerts.findings import MOST_CHARACTERS, findings_of
from conro.store.alerts.log import alerts_between
from conro.store.alerts.revisions import Finding, first_revision, id_of, revisions_for
from conro.store.triage.audit import now


def raise_alerts(job: Job, detector: Detector, scored: pa.Table) -> tuple[pa.Table, list[Finding]]:
    """Return the sessions, each with the id of its alert, and the revisions that are new.

    An alert once raised stays: its session keeps `alert` true whatever it scores now. A session that is scored again
    with the same events, after a crash or by another model, revises nothing.
    """
    since, until = int(millis(scored["start"]).min()), int(millis(scored["end"]).max())
    held = alerts_by_row(scored, alerts_between(job.workdir, since, until).values())
    passes = scored["alert"].to_numpy()
    rows = sorted({*np.flatnonzero(passes).tolist(), *held})
    spans = as_rows(scored.select(["session_id", "end", "events"]).take(pa.array(rows, pa.int64())))
    changed = [row for row, span in zip(rows, spans, strict=True) if _has_changed(span, held.get(row, []))]

    revisions: list[Finding] = []
    for row, finding in zip(changed, describe_findings(job, detector, scored, changed), strict=True):
        if row in held:
            revisions += revisions_for(finding, held[row], bool(passes[row]), job.origin, now())
        else:
            added = int(events_of(scored[row : row + 1])["added"].to_numpy().max())
            revisions.append(first_revision(finding, job.origin, added))

    alert_ids = np.full(len(scored), "", object)
    alert_ids[rows] = [
        id_of(held[row][0]) if row in held else span["session_id"] for row, span in zip(rows, spans, strict=True)
    ]
    scored = scored.set_column(scored.schema.get_field_index("alert"), "alert", pa.array(alert_ids != ""))
    return scored.append_column("alert_id", pa.array(alert_ids, pa.string())), revisions


def describe_findings(job: Job, detector: Detector, scored: pa.Table, rows: list[int]) -> list[Finding]:
    """Explain the sessions of those rows, as findings that have no revision yet."""
    if not rows:
        return []
    sessions = scored.take(rows)
    reasons = explain(detector.scorer, sessions, job.organisation_now())
    cases = detector.retriever.similar_cases(Context.of(sessions).days) if detector.retriever else [None] * len(rows)
    findings = findings_of(sessions, reasons, cases, detector.threshold)
    for row, finding in enumerate(findings):
        session = sessions[row : row + 1]
        finding["unmapped"] |= {"ongoing": False, "activities": activities_of(session, unusual_events(session))}
    return findings


def alerts_by_row(sessions: pa.Table, alerts: Iterable[Finding]) -> dict[int, list[Finding]]:
    """Find the session that holds each alert's first event. A session's alerts come the earliest first."""
    alerts = sorted(alerts, key=lambda alert: alert["unmapped"]["first_event"]["time"])
    if not alerts:
        return {}
    users, hosts = (pc.utf8_slice_codeunits(sessions[name], 0, MOST_CHARACTERS).to_numpy() for name in ("user", "pc"))
    starts, ends = millis(sessions["start"]), millis(sessions["end"])
    held: dict[int, list[Finding]] = defaultdict(list)
    for alert in alerts:
        first = alert["unmapped"]["first_event"]
        spanning = np.flatnonzero((starts <= first["time"]) & (first["time"] <= ends))
        for row in spanning[users[spanning] == alert["unmapped"]["user"]].tolist():
            if hosts[row] == first["pc"] or (not first["pc"] and _has_hostless_event(sessions, row, first["time"])):
                held[row].append(alert)
                break
    return dict(held)


def _has_hostless_event(sessions: pa.Table, row: int, time: int) -> bool:
    """A late logon can draw events that name no host into a session that has one."""
    events = events_of(sessions[row : row + 1])
    return "" in events["pc"].filter(millis(events["time"]) == time).to_pylist()


def _has_changed(session: dict[str, object], alerts: list[Finding]) -> bool:
    """Tell whether a session's alert is new, or describes the session otherwise than it now is."""
    if not alerts:
        return True
    about = alerts[0]["unmapped"]
    described = {"session_id": about["session_id"], "end": alerts[0]["end_time"], "events": about["events"]}
    return described != session or about["ongoing"]
