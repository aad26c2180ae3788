"""What analysts have decided. Each verdict is a file of its own, and none is ever changed or deleted."""

from dataclasses import dataclass

from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit
from conro.store.workdir import Workdir

#: What each teaches a model. A compromised account's session is an attack, but not its owner's.
VERDICTS = {"malicious": "malicious", "benign": "benign", "compromised": "malicious", "unknown": "unknown"}


@dataclass(frozen=True)
class Decision:
    """A verdict on a user's sessions in a range of time or, where no user is known, on one session by its id."""

    verdict: str
    given: int  # when it was decided: of two on one session, the later wins
    by: str = ""
    why: str = ""
    user: str = ""
    pc: str = ""
    start: int = 0
    end: int = 0
    alert: str = ""
    origin: str = ""  # the topic, partition and offset that it came from
    is_report: bool = False  # whether `why` may be shown with other people's alerts, as a known case

    def covers(self, session_id: str, user: str, pc: str, start: int, end: int) -> bool:
        if not self.user:
            return self.alert == session_id
        is_theirs = self.user.upper() == user and self.pc.upper() in ("", pc)
        return is_theirs and self.start <= end and start <= self.end


def record_decision(workdir: Workdir, decision: Decision) -> None:
    detail = f"{decision.verdict}: {decision.alert or 'a range of time'}"
    audit(workdir, Act(decision.given, decision.by or decision.origin, "verdict", decision.user.upper(), detail))
    add_entry(workdir / "labels", decision.given, decision, decision.origin.rpartition("/")[2])


def decisions(workdir: Workdir) -> list[Decision]:
    """The earliest first."""
    return entries(workdir / "labels", Decision)
