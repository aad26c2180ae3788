"""What the team has added to cases: notes, assignees, and whether a case is in progress."""

from dataclasses import dataclass

from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit
from conro.store.workdir import Workdir

CASES = "desk/cases"
NOTE = "note"
ASSIGNED = "assigned"
STARTED = "started"
STOPPED = "stopped"
_AUDITED_AS = {NOTE: "case note", ASSIGNED: "case assigned", STARTED: "case in progress", STOPPED: "case finished"}


@dataclass(frozen=True)
class CaseEntry:
    at: int
    by: str
    user: str
    case: str  # the id that the case had
    anchor: int  # a log time within the case, by which the entry finds it again when alerts come and go
    kind: str
    text: str = ""  # the note, or the assignee's name


def add_to_case(workdir: Workdir, entry: CaseEntry) -> None:
    detail = f"{entry.case} to {entry.text or 'nobody'}" if entry.kind == ASSIGNED else entry.case
    audit(workdir, Act(entry.at, entry.by, _AUDITED_AS[entry.kind], entry.user, detail))
    add_entry(workdir / CASES, entry.at, entry)


def case_entries(workdir: Workdir) -> list[CaseEntry]:
    """Return the entries of all cases, the earliest first."""
    return entries(workdir / CASES, CaseEntry)
