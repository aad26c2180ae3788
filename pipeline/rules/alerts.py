"""What a rule's hit does to a session's score and to its alert."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.reason import Reason
from conro.pipeline.job import Job
from conro.pipeline.rules.hits import Hit
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.dates import spell
from conro.sessionizer.events import DAY, HOUR
from conro.store.alerts.revisions import Finding
from conro.store.triage.rules import note_flood

#: Each severity's id in OCSF, and the least risk score that an alert of it gets.
SEVERITIES = {"Low": (2, 50), "Medium": (3, 60), "High": (4, 75), "Critical": (5, 90)}
_MOST_EXAMPLE_CHARACTERS = 100


def within_daily_caps(
    job: Job, hits: Mapping[int, list[Hit]], sessions: pa.Table, alerts: Iterable[Finding], exempt_rows: Collection[int]
) -> dict[int, list[Hit]]:
    """Leave out the hits of a rule that has raised its most for the day, and report that it floods."""
    if not hits:
        return {}
    raised = Counter(
        (name, alert["start_time"] // DAY) for alert in alerts for name in alert["unmapped"].get("rules", ())
    )
    starts = millis(sessions["start"])
    kept: dict[int, list[Hit]] = {}
    for row in sorted(hits, key=lambda row: starts[row]):
        for hit in hits[row]:
            if hit.rule.severity and row not in exempt_rows:
                raised[key := (hit.rule.name, starts[row] // DAY)] += 1
                if raised[key] > hit.rule.most_a_day:
                    note_flood(job.workdir, hit.rule, spell(starts[row])[:10])
                    continue
            kept.setdefault(row, []).append(hit)
    return kept


def with_rule_weights(scored: pa.Table, hits: Mapping[int, list[Hit]]) -> pa.Table:
    """Add the rules' weights to the scores. More events cannot undo a hit, so they count in the firm score too."""
    weights = np.zeros(len(scored))
    for row, its in hits.items():
        weights[row] = sum(hit.rule.weight for hit in its)
    for name in ("score", "firm_score") if weights.any() else ():
        summed = pa.array(scored[name].to_numpy() + weights).cast(scored[name].type)
        scored = scored.set_column(scored.schema.get_field_index(name), name, summed)
    return scored


def with_rule_reasons(reasons: Sequence[Reason], hits: Sequence[Hit]) -> list[Reason]:
    """Put the rules among the reasons: those that raise an alert first, and the others by their weight."""
    raising = [reason_of(hit) for hit in hits if hit.rule.severity]
    weighing = [reason_of(hit) for hit in hits if not hit.rule.severity]
    return raising + (sorted([*reasons, *weighing], key=lambda reason: -reason.weight) if weighing else list(reasons))


def mark_rules(finding: Finding, hits: Sequence[Hit]) -> None:
    """Name the rules in a finding, and raise its severity to theirs."""
    if hits:
        finding["unmapped"]["rules"] = [hit.rule.name for hit in hits]
    for severity in filter(None, (hit.rule.severity for hit in hits)):
        number, least_risk = SEVERITIES[severity]
        finding["risk_score"] = max(finding["risk_score"], least_risk)
        if number > finding["severity_id"]:
            finding |= {"severity_id": number, "severity": severity}


def reason_of(hit: Hit) -> Reason:
    rule, count = hit.rule, len(hit.events)
    observed = f"the rule {rule.name} is met by {count:,} {'event' if count == 1 else 'events'}"
    if hit.example:
        observed += f", such as {hit.example[:_MOST_EXAMPLE_CHARACTERS]}"
    allowed = "it allows none"
    if rule.more_than:
        period = f"{rule.within / DAY:g} days" if rule.within >= 2 * DAY else f"{rule.within / HOUR:g} hours"
        observed += f", making {hit.total:,} {rule.unit}"
        allowed = f"it allows {rule.more_than:,} {f'in {period}' if rule.within else 'in a session'}"
    return Reason(f"rule:{rule.name}", observed, allowed, rule.weight, hit.events, count, technique=rule.technique)
