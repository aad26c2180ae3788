"""How an alert stands, given the verdicts and the suppressions. The page, the topic and the refits all ask here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from conro.sessionizer.errors import InputError
from conro.sessionizer.labels.windows import Verdict, Window
from conro.store.alerts.log import all_alerts
from conro.store.alerts.revisions import Finding, id_of, revision_of
from conro.store.triage.suppressions import Suppression, suppressions
from conro.store.triage.verdicts import Decision, Verdicts, by_precedence, decisions
from conro.store.workdir import Workdir

OPEN, SUPPRESSED = "open", "suppressed"


@dataclass(frozen=True)
class Alert:
    finding: Finding
    decisions: Sequence[Decision]  # the earliest first
    suppression: Suppression | None = None

    @property
    def id(self) -> str:
        return id_of(self.finding)

    @property
    def session_id(self) -> str:
        return self.finding["unmapped"]["session_id"]

    @cached_property
    def verdict(self) -> Decision | None:
        """The decision that stands, if any does."""
        current = by_precedence(decision for decision in self.decisions if not self.is_outdated(decision))
        return current[-1] if current else None

    @property
    def is_malicious(self) -> bool:
        return self.verdict is not None and self.verdict.window.verdict == Verdict.MALICIOUS

    @property
    def is_reopened(self) -> bool:
        """Whether it was judged benign, and has had new evidence since."""
        return self.verdict is None and bool(self.decisions)

    @property
    def state(self) -> str:
        """A verdict, merged, withdrawn, suppressed or open. The verdict "unknown" closes nothing."""
        if self.verdict and self.verdict.verdict != "unknown":
            return self.verdict.verdict
        return self.finding["unmapped"].get("closed_as") or (SUPPRESSED if self.suppression else OPEN)

    def is_outdated(self, decision: Decision) -> bool:
        """Tell whether a benign verdict was given without the latest evidence. More evidence undoes no other."""
        if decision.verdict != "benign":
            return False
        evidence = self.finding["unmapped"]["evidence"]
        if decision.revision and decision.alert == self.id:
            return decision.revision < evidence["revision"]
        return decision.given < evidence["added"]

    def decided(self, verdict: str, given: int, by: str, why: str, is_report: bool = False) -> Decision:
        """Make a verdict on this revision."""
        about = self.finding["unmapped"]
        span = about["user"], about["pc"], self.finding["start_time"], self.finding["end_time"]
        revision = revision_of(self.finding)
        return Decision(verdict, given, by, why, *span, alert=self.id, is_report=is_report, revision=revision)

    def check_suppressible(self) -> None:
        if self.is_malicious:
            raise InputError("this alert was judged malicious, so alerts like it cannot be suppressed")


class Triage:
    """The verdicts and suppressions of one moment."""

    def __init__(self, given: Iterable[Decision], rules: Iterable[Suppression] = ()) -> None:
        self.verdicts = Verdicts(given)
        self._rules_of: dict[str, list[Suppression]] = defaultdict(list)
        for rule in rules:
            if not self.is_void(rule):
                self._rules_of[rule.user].append(rule)

    @classmethod
    def of(cls, workdir: Workdir) -> "Triage":
        return cls(decisions(workdir), suppressions(workdir))

    def alert(self, finding: Finding) -> Alert:
        about = finding["unmapped"]
        ids = [id_of(finding), about["session_id"], *about.get("merged", ())]
        given = self.verdicts.on(ids, about["user"], about["pc"], finding["start_time"], finding["end_time"])
        alert = Alert(finding, given)
        if alert.is_malicious:
            return alert
        rules = self._rules_of.get(about["user"], ())
        return replace(alert, suppression=next((rule for rule in rules if rule.covers(finding)), None))

    def is_void(self, rule: Suppression) -> bool:
        """Tell whether the alert that a suppression was made from has been judged malicious since."""
        given = by_precedence(self.verdicts.on([rule.alert], rule.user, rule.pc, rule.start, rule.end))
        return bool(given) and given[-1].window.verdict == Verdict.MALICIOUS


def taught_windows(workdir: Workdir) -> list[Window]:
    """Return what the verdicts teach a model. Of two windows on one session, the later one wins."""
    given = decisions(workdir)
    windows = [decision.window for decision in by_precedence(given)]
    triage = Triage(given)
    for finding in all_alerts(workdir).values() if given else ():
        alert = triage.alert(finding)
        if alert.decisions and "merged_into" not in finding["unmapped"]:
            verdict = alert.verdict.window.verdict if alert.verdict else Verdict.UNKNOWN
            windows.append(Window("", finding["start_time"], finding["end_time"], verdict, session_id=alert.session_id))
    return windows
