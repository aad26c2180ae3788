"""What analysts have decided. Each verdict is a file of its own, and none is ever changed or deleted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from conro.sessionizer.labels.windows import Verdict, Window
from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit
from conro.store.workdir import Workdir

LABELS = "labels"
#: What each verdict teaches a model. A compromised account's session is an attack, though not its owner's.
VERDICTS = {
    "malicious": Verdict.MALICIOUS,
    "benign": Verdict.BENIGN,
    "compromised": Verdict.MALICIOUS,
    "unknown": Verdict.UNKNOWN,
}


@dataclass(frozen=True)
class Decision:
    """A verdict on one alert or session, or on a user's sessions in a range of time."""

    verdict: str
    given: int  # When it was decided. Of two verdicts on one session, the later one stands.
    by: str = ""
    why: str = ""
    user: str = ""
    pc: str = ""
    start: int = 0
    end: int = 0
    alert: str = ""  # the id of the alert, or of a session that did not alert
    origin: str = ""  # the topic, partition and offset that it came from
    is_report: bool = False  # If it is true, `why` may be shown with other people's alerts, as a known case.
    revision: int = 0  # the revision of the alert that the analyst saw, where that is known
    overrules: bool = True  # It is false for a remark such as OCSF's Duplicate, which decides nothing.

    @cached_property
    def window(self) -> Window:
        return Window(self.user, self.start, self.end, VERDICTS[self.verdict], self.pc, session_id=self.alert)


class Verdicts:
    """All the decisions of a workdir, indexed by whom they are about."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self._about: dict[str, list[tuple[int, Decision]]] = defaultdict(list)
        for turn, decision in enumerate(decisions):
            self._about[decision.user.upper() or decision.alert].append((turn, decision))

    def on(self, ids: Sequence[str], user: str, pc: str, start: int, end: int) -> list[Decision]:
        """Return the decisions on a session that has gone by these ids, the earliest first."""
        user = user.upper()
        candidates = {turn: decision for name in (user, *ids) for turn, decision in self._about.get(name, ())}
        return [
            decision
            for _, decision in sorted(candidates.items())
            if any(decision.window.covers(id_, user, pc, start, end) for id_ in ids)
        ]


def by_precedence(decisions: Iterable[Decision]) -> list[Decision]:
    """Order decisions, given the earliest first, so that each one overrules those before it."""
    return sorted(decisions, key=lambda decision: decision.overrules)


def record_decision(workdir: Workdir, decision: Decision) -> None:
    detail = f"{decision.verdict}: {decision.alert or 'a range of time'}"
    audit(workdir, Act(decision.given, decision.by or decision.origin, "verdict", decision.user.upper(), detail))
    add_entry(workdir / LABELS, decision.given, decision, decision.origin.rpartition("/")[2])


def decisions(workdir: Workdir) -> list[Decision]:
    """Return all the decisions, the earliest first."""
    return entries(workdir / LABELS, Decision)
