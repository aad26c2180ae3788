"""Opening a case, assigning it, marking it as in progress, and adding notes."""

from conro.console.desk.cases import Case, case_id
from conro.console.desk.errors import Stale
from conro.console.desk.forms.form import Form
from conro.console.desk.view import View
from conro.sessionizer.errors import InputError
from conro.store.triage.audit import now
from conro.store.triage.cases import ASSIGNED, NOTE, STARTED, STOPPED, CaseEntry, add_to_case

MOST_NAME_CHARACTERS = 200


def open_case(view: View, form: Form) -> str:
    """Open a case on a person who has no alert near that time."""
    user = view.desk.user_of(form["person"])
    anchor = min(form.number("anchor"), now())
    why = form.reason("a case")
    if existing := view.desk.case_near(user, anchor):
        raise Stale(f"case {existing.id} has been opened on this person")
    id_ = case_id(user, anchor)
    for turn, (kind, text) in enumerate([(NOTE, why), (ASSIGNED, view.visit.name), (STARTED, "")]):
        add_to_case(view.desk.workdir, CaseEntry(now() + turn, view.visit.name, user, id_, anchor, kind, text))
    return f"Case {id_} is in progress, and assigned to you."


def note(view: View, form: Form) -> str:
    if not form["why"]:
        raise InputError("the note is empty")
    _add(view, view.desk.case(form["case"]), NOTE, form["why"])
    return "The note is added."


def assign(view: View, form: Form) -> str:
    case = view.desk.case(form["case"])
    assignee = view.visit.name if form["take"] else form["assignee"]
    if len(assignee) > MOST_NAME_CHARACTERS:
        raise InputError(f"an assignee's name may have up to {MOST_NAME_CHARACTERS} characters")
    last = case.last_entry(ASSIGNED)
    if last and last.at != form.number("seen"):
        raise Stale(f"{last.by} assigned this case to {last.text or 'nobody'} on {view.desk.when(last.at)}")
    _add(view, case, ASSIGNED, assignee)
    return f"The case is assigned to {assignee or 'nobody'}."


def progress(view: View, form: Form) -> str:
    """Starting on a case that is nobody's also takes it."""
    case = view.desk.case(form["case"])
    last = case.last_entry(STARTED, STOPPED)
    if last and last.at != form.number("seen"):
        did = "started on" if last.kind == STARTED else "finished with"
        raise Stale(f"{last.by} {did} this case on {view.desk.when(last.at)}")
    if case.is_in_progress:
        _add(view, case, STOPPED)
        return "The case is no longer in progress."
    _add(view, case, STARTED)
    if not case.assignee:
        _add(view, case, ASSIGNED, view.visit.name)
    return "The case is in progress."


def _add(view: View, case: Case, kind: str, text: str = "") -> None:
    at = max([now(), *(entry.at + 1 for entry in case.entries)])
    add_to_case(view.desk.workdir, CaseEntry(at, view.visit.name, case.user, case.id, case.start, kind, text))
