"""Alerts become cases, and cases a queue."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from conro.console.desk.watchlist import Leaver
from conro.sessionizer.events import DAY
from conro.store.sessions.index import Brief, Finding
from conro.store.triage.suppressions import Suppression, suppressing
from conro.store.triage.verdicts import Decision

#: A person's alerts that lie further apart are separate cases.
CASE_GAP = 30 * DAY
#: What each open alert but the highest adds of its own risk, and what being on the watchlist multiplies by.
FURTHER_SHARE, WATCHED_FACTOR = 0.1, 1.5
OPEN, SUPPRESSED = "open", "suppressed"


class Verdicts:
    def __init__(self, decisions: Iterable[Decision]) -> None:
        self._by: dict[str, list[tuple[int, Decision]]] = defaultdict(list)
        for turn, decision in enumerate(decisions):
            self._by[decision.user.upper() or decision.alert].append((turn, decision))

    def on(self, session_id: str, user: str, pc: str, start: int, end: int) -> list[Decision]:
        """The earliest first. The last one stands."""
        near = sorted([*self._by.get(user, ()), *self._by.get(session_id, ())], key=lambda pair: pair[0])
        return [decision for _, decision in near if decision.covers(session_id, user, pc, start, end)]

    def on_session(self, session: Brief) -> list[Decision]:
        return self.on(*session[:5])


@dataclass(frozen=True)
class Alert:
    finding: Finding
    decisions: Sequence[Decision]
    suppression: Suppression | None

    @property
    def id(self) -> str:
        return self.finding["finding_info"]["uid"]

    @property
    def state(self) -> str:
        """A verdict, suppressed, or open. The verdict "unknown" closes nothing."""
        if self.decisions and self.decisions[-1].verdict != "unknown":
            return self.decisions[-1].verdict
        return SUPPRESSED if self.suppression else OPEN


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
        return next(state for state in (OPEN, "malicious", "compromised", "benign", SUPPRESSED) if state in states)

    @property
    def hosts(self) -> list[str]:
        return sorted({alert.finding["unmapped"]["pc"] for alert in self.alerts} - {""})


def cases_of(
    findings: Iterable[Finding], verdicts: Verdicts, rules: Sequence[Suppression], leavers: Mapping[str, Leaver]
) -> list[Case]:
    """The most pressing first. The findings come earliest first."""
    rules_of: dict[str, list[Suppression]] = defaultdict(list)
    for rule in rules:
        rules_of[rule.user].append(rule)
    runs: dict[str, list[list[Alert]]] = defaultdict(list)
    for finding in findings:
        user, pc, start = finding["unmapped"]["user"], finding["unmapped"]["pc"], finding["start_time"]
        decided = verdicts.on(finding["finding_info"]["uid"], user, pc, start, finding["end_time"])
        if not runs[user] or start - runs[user][-1][-1].finding["end_time"] > CASE_GAP:
            runs[user].append([])
        runs[user][-1].append(Alert(finding, decided, suppressing(rules_of.get(user, ()), finding)))
    cases = (Case(user, alerts, leavers.get(user)) for user, theirs in runs.items() for alerts in theirs)
    return sorted(cases, key=lambda case: (-case.priority, -case.alerts[-1].finding["time"], case.user))
