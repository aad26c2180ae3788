"""Groups each person's alerts, verdicts and notes into cases, and orders the cases as a queue."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from conro.console.desk.watchlist import Leaver
from conro.sessionizer.events import DAY
from conro.store.alerts.revisions import WITHDRAWN, Finding
from conro.store.alerts.standing import OPEN, SUPPRESSED, Alert, Triage
from conro.store.triage.cases import ASSIGNED, NOTE, STARTED, STOPPED, CaseEntry
from conro.store.triage.verdicts import Decision, by_precedence

#: A person's alerts that lie further apart are separate cases.
CASE_GAP = 30 * DAY
#: Each open alert but the highest adds this share of its own risk to the case's.
FURTHER_SHARE = 0.1
WATCHED_FACTOR = 1.5
IN_PROGRESS = "in progress"
ATTACKS = ("malicious", "compromised")
#: A case can be in several of these at once. The most pressing comes first.
STATES = (OPEN, IN_PROGRESS, *ATTACKS, "benign", SUPPRESSED, WITHDRAWN)

Member = Alert | Decision | CaseEntry


@dataclass(frozen=True)
class Case:
    user: str
    members: Sequence[Member]  # the earliest first
    leaver: Leaver | None

    @cached_property
    def alerts(self) -> list[Alert]:
        return [member for member in self.members if isinstance(member, Alert)]

    @cached_property
    def judged(self) -> list[Decision]:
        """The verdicts of an attack on sessions that did not alert."""
        return [member for member in self.members if isinstance(member, Decision)]

    @cached_property
    def entries(self) -> list[CaseEntry]:
        return sorted((member for member in self.members if isinstance(member, CaseEntry)), key=lambda one: one.at)

    @cached_property
    def ids(self) -> list[str]:
        """Every id that the case may have gone by. Once someone has worked on it, its first one is fixed."""
        ids = [entry.case for entry in self.entries]
        return ids + [case_id(self.user, span_of(member)[0]) for member in self.members]

    @cached_property
    def id(self) -> str:
        return self.entries[0].case if self.entries else case_id(self.user, self.start)

    @property
    def start(self) -> int:
        return span_of(self.members[0])[0]

    @property
    def latest(self) -> int:
        """When its last alert or judged session began."""
        return span_of(self.members[-1])[0]

    @cached_property
    def end(self) -> int:
        return max(span_of(member)[1] for member in self.members)

    @cached_property
    def open(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.state == OPEN]

    def lead(self, state: str = OPEN) -> Alert | None:
        """Return the highest alert in that state or, failing that, the highest open one or the highest of all."""
        candidates = [alert for alert in self.alerts if alert.state == state] or self.open or self.alerts
        return max(
            candidates, key=lambda one: (one.finding["risk_score"], one.finding["unmapped"]["score"]), default=None
        )

    @cached_property
    def risk(self) -> float:
        risks = [alert.finding["risk_score"] for alert in self.open] or [0]
        return max(risks) + FURTHER_SHARE * (sum(risks) - max(risks))

    @cached_property
    def is_watched(self) -> bool:
        return any(self.leaver.is_watched_at(span_of(one)[0]) for one in self.members) if self.leaver else False

    @property
    def priority(self) -> float:
        return self.risk * (WATCHED_FACTOR if self.is_watched else 1)

    @cached_property
    def states(self) -> list[str]:
        states = {alert.state for alert in self.alerts} | {decision.verdict for decision in self.judged}
        if self.is_in_progress:
            states.add(IN_PROGRESS)
        return [state for state in STATES if state in states]

    @property
    def is_ongoing(self) -> bool:
        return any(alert.finding["unmapped"].get("ongoing") for alert in self.alerts)

    @property
    def is_in_progress(self) -> bool:
        last = self.last_entry(STARTED, STOPPED)
        return last is not None and last.kind == STARTED

    @property
    def assignee(self) -> str:
        last = self.last_entry(ASSIGNED)
        return last.text if last else ""

    @property
    def notes(self) -> list[CaseEntry]:
        return [entry for entry in self.entries if entry.kind == NOTE]

    @property
    def hosts(self) -> list[str]:
        hosts = {alert.finding["unmapped"]["pc"] for alert in self.alerts} | {one.pc for one in self.judged}
        return sorted(hosts - {""})

    def last_entry(self, *kinds: str) -> CaseEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.kind in kinds), None)

    def last_bulk_verdict(self) -> list[Decision]:
        """Return the latest verdict that was given on several alerts at once, on those where it still stands."""
        together: dict[tuple[int, str], list[Decision]] = defaultdict(list)
        for alert in self.alerts:
            if alert.decisions and alert.decisions[-1].alert == alert.id:
                together[alert.decisions[-1].given, alert.decisions[-1].by].append(alert.decisions[-1])
        return next((given for _, given in sorted(together.items(), reverse=True) if len(given) > 1), [])


def case_id(user: str, start: int) -> str:
    return "C-" + blake2b(f"{start} {user}".encode(errors="replace"), digest_size=5).hexdigest().upper()


def span_of(member: Member) -> tuple[int, int]:
    if isinstance(member, Alert):
        return member.finding["start_time"], member.finding["end_time"]
    if isinstance(member, Decision):
        return member.start, member.end
    return member.anchor, member.anchor


def cases_of(
    findings: Iterable[Finding],
    triage: Triage,
    given: Iterable[Decision],
    entries: Iterable[CaseEntry],
    leavers: Mapping[str, Leaver],
) -> list[Case]:
    """Return all the cases, the most pressing first. An alert that was merged into another is left out."""
    alerts = [triage.alert(finding) for finding in findings if "merged_into" not in finding["unmapped"]]
    members: dict[str, list[Member]] = defaultdict(list)
    for alert in alerts:
        members[alert.finding["unmapped"]["user"]].append(alert)
    on_alerts = {decision for alert in alerts for decision in alert.decisions}
    for decision in given:
        if decision.user and decision.verdict in ATTACKS and decision not in on_alerts and _stands(decision, triage):
            members[decision.user].append(decision)
    for entry in entries:
        members[entry.user].append(entry)
    cases = (Case(user, run, leavers.get(user)) for user, theirs in members.items() for run in _runs(theirs))
    return sorted(cases, key=lambda case: (-case.priority, -case.end, case.user))


def _stands(decision: Decision, triage: Triage) -> bool:
    """Tell whether no later verdict covers all that this one does."""
    overlapping = triage.verdicts.on([decision.alert], decision.user, decision.pc, decision.start, decision.end)
    covering = [
        other
        for other in overlapping
        if decision.alert or (other.start <= decision.start and decision.end <= other.end)
    ]
    return not covering or by_precedence(covering)[-1] == decision


def _runs(members: list[Member]) -> Iterator[list[Member]]:
    """Cut one person's members wherever the gap between them is too long."""
    run: list[Member] = []
    end = 0
    for member in sorted(members, key=span_of):
        first, last = span_of(member)
        if run and first - end > CASE_GAP:
            yield run
            run = []
        run.append(member)
        end = max(end, last)
    yield run
