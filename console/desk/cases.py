"""Alerts become cases, and cases a queue."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from conro.console.desk.watchlist import Leaver
from conro.sessionizer.events import DAY
from conro.store.alerts.revisions import Finding
from conro.store.alerts.standing import OPEN, SUPPRESSED, Alert, Triage

#: A person's alerts that lie further apart are separate cases.
CASE_GAP = 30 * DAY
#: What each open alert but the highest adds of its own risk, and what being on the watchlist multiplies by.
FURTHER_SHARE, WATCHED_FACTOR = 0.1, 1.5


@dataclass(frozen=True)
class Case:
    user: str
    alerts: Sequence[Alert]  # the earliest first
    leaver: Leaver | None

    @cached_property
    def open(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.state == OPEN]

    @cached_property
    def lead(self) -> Alert:
        return max(
            self.open or self.alerts,
            key=lambda alert: (alert.finding["risk_score"], alert.finding["unmapped"]["score"]),
        )

    @cached_property
    def risk(self) -> float:
        risks = [alert.finding["risk_score"] for alert in self.open] or [0]
        return max(risks) + FURTHER_SHARE * (sum(risks) - max(risks))

    @cached_property
    def is_watched(self) -> bool:
        return any(self.leaver and self.leaver.is_watched_at(alert.finding["start_time"]) for alert in self.alerts)

    @property
    def priority(self) -> float:
        return self.risk * (WATCHED_FACTOR if self.is_watched else 1)

    @cached_property
    def state(self) -> str:
        states = {alert.state for alert in self.alerts}
        return next(
            state for state in (OPEN, "malicious", "compromised", "benign", SUPPRESSED, "withdrawn") if state in states
        )

    @property
    def hosts(self) -> list[str]:
        return sorted({alert.finding["unmapped"]["pc"] for alert in self.alerts} - {""})


def cases_of(findings: Iterable[Finding], triage: Triage, leavers: Mapping[str, Leaver]) -> list[Case]:
    """Group alerts, given the earliest first, into cases, the most pressing first. A merged alert is left out."""
    runs: dict[str, list[list[Alert]]] = defaultdict(list)
    for finding in findings:
        if "merged_into" in finding["unmapped"]:
            continue
        theirs = runs[finding["unmapped"]["user"]]
        if not theirs or finding["start_time"] - theirs[-1][-1].finding["end_time"] > CASE_GAP:
            theirs.append([])
        theirs[-1].append(triage.alert(finding))
    cases = (Case(user, alerts, leavers.get(user)) for user, theirs in runs.items() for alerts in theirs)
    return sorted(cases, key=lambda case: (-case.priority, -case.alerts[-1].finding["time"], case.user))
