"""Decides what scored sessions do to the alerts: raise a new one, revise one, or leave one as it stands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.explanation import explain
from conro.pipeline.job import Job
from conro.pipeline.rules.alerts import mark_rules, with_rule_reasons, with_rule_weights, within_daily_caps
from conro.pipeline.rules.hits import Hit, rule_hits
from conro.sessionizer.columnar.columns import as_rows, millis
from conro.sessionizer.events import MINUTE
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.describe import unusual_events
from conro.sessionizer.sessions.table import events_of, timeline_of
from conro.store.alerts.activities import activities_of
from conro.store.alerts.findings import MOST_CHARACTERS, findings_of
from conro.store.alerts.log import alerts_between
from conro.store.alerts.revisions import Finding, first_revision, id_of, revisions_for
from conro.store.alerts.scope import Scope
from conro.store.triage.audit import now

#: An alert that is still going on is revised at most this often, in log time, unless its severity rises.
REVISION_INTERVAL = 10 * MINUTE


def raise_alerts(
    job: Job, detector: Detector, scored: pa.Table, is_ongoing: bool = False
) -> tuple[pa.Table, list[Finding]]:
    """Return the sessions, each with the id of its alert, and the revisions that are new.

    An alert once raised stays: its session keeps `alert` true whatever it scores now. A session that is scored again
    with the same events, after a crash or by another model, revises nothing.
    """
    since, until = int(millis(scored["start"]).min()), int(millis(scored["end"]).max())
    known = alerts_between(job.workdir, since, until).values()
    held = alerts_by_row(scored, known)
    hits = within_daily_caps(job, rule_hits(job, scored), scored, known, exempt_rows=held)
    scored = with_rule_weights(scored, hits)
    # An open session alerts only on the part of its score that cannot fall, so an early alert is never an extra one.
    passes = scored["firm_score" if is_ongoing else "score"].to_numpy() > detector.threshold
    passes[[row for row, its in hits.items() if any(hit.rule.severity for hit in its)]] = True

    rows = sorted({*np.flatnonzero(passes).tolist(), *held})
    spans = as_rows(scored.select(["session_id", "end", "events"]).take(pa.array(rows, pa.int64())))
    changed = [row for row, span in zip(rows, spans, strict=True) if _has_changed(span, held.get(row), is_ongoing)]
    timeline, bounds = timeline_of(scored)
    added = timeline.field("added").to_numpy()
    revisions: list[Finding] = []
    for row, finding in zip(changed, describe_findings(job, detector, scored, changed, hits), strict=True):
        finding["unmapped"]["ongoing"] = is_ongoing
        if row not in held:
            revisions.append(first_revision(finding, job.origin, int(added[bounds[row] : bounds[row + 1]].max())))
        elif not is_ongoing or _is_worth_telling(finding, held[row][0], bool(passes[row])):
            revisions += revisions_for(finding, held[row], bool(passes[row]), job.origin, now())

    alert_ids = np.full(len(scored), "", object)
    for row, span in zip(rows, spans, strict=True):
        alert_ids[row] = id_of(held[row][0]) if row in held else span["session_id"]
    scored = scored.set_column(scored.schema.get_field_index("alert"), "alert", pa.array(alert_ids != ""))
    return scored.append_column("alert_id", pa.array(alert_ids, pa.string())), revisions


def describe_findings(
    job: Job, detector: Detector, scored: pa.Table, rows: list[int], hits: Mapping[int, list[Hit]]
) -> list[Finding]:
    """Explain the sessions of those rows, as findings that have no revision yet."""
    if not rows:
        return []
    sessions = scored.take(rows)
    explained = explain(detector.scorer, sessions, job.organisation_now())
    reasons = [with_rule_reasons(its, hits.get(row, [])) for row, its in zip(rows, explained, strict=True)]
    cases = detector.retriever.similar_cases(Context.of(sessions).days) if detector.retriever else [None] * len(rows)
    findings = findings_of(sessions, reasons, cases, detector.threshold)
    is_evidence = unusual_events(sessions)
    for row, first in zip(rows, timeline_of(sessions)[1][:-1], strict=True):
        for hit in hits.get(row, []):
            is_evidence[first:][hit.events] = True
    for row, finding, activities in zip(rows, findings, activities_of(sessions, is_evidence), strict=True):
        finding["unmapped"]["activities"] = activities
        mark_rules(finding, hits.get(row, []))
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


def _has_changed(session: dict[str, Any], alerts: list[Finding] | None, is_ongoing: bool) -> bool:
    """Tell whether a session's alert is new, or describes the session otherwise than it now is."""
    if not alerts:
        return True
    about = alerts[0]["unmapped"]
    if is_ongoing:  # After a crash, an open session may be seen again with fewer events than its alert knows of.
        return session["events"] > about["events"]
    described = {"session_id": about["session_id"], "end": alerts[0]["end_time"], "events": about["events"]}
    return described != session or about["ongoing"]


def _is_worth_telling(finding: Finding, last: Finding, passes: bool) -> bool:
    """Tell whether an open session's alert should be revised now. Whatever is left out is told when it closes."""
    if "closed_as" in last["unmapped"]:
        return passes
    if not last["unmapped"]["ongoing"] or finding["severity_id"] > last["severity_id"]:
        return True
    scope, known = Scope.of(finding), Scope.of(last)
    is_due = finding["end_time"] >= last["end_time"] + REVISION_INTERVAL
    # What goes beyond the known scope is told at once, since a suppression or a verdict may be hiding the alert.
    return scope.adds_to(known) and (is_due or not known.covers(scope))
