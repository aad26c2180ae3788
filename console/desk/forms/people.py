"""Revealing a person, holding their sessions, and exporting them."""

import io
import zipfile

from starlette.responses import Response

from conro.console.desk.errors import NotFound, Stale
from conro.console.desk.evidence import evidence
from conro.console.desk.forms.form import Form
from conro.console.desk.view import View, download
from conro.sessionizer.errors import InputError
from conro.store.triage.holds import HOLD, latest_hold_acts, set_hold


def reveal(view: View, form: Form) -> str:
    """Uncover one person for this visit alone. Looking a person up by name is a reveal too."""
    why = form.reason("a reveal")
    if form["person"]:
        user = view.desk.user_of(form["person"])
    else:
        user = _named(view, form["name"])
        form["back"] = view.person_url(user)
    if view.mask.hides(user):
        view.record("reveal", user, why)
        view.visit.revealed.add(user)
    return f"{view.mask.person(user)} is revealed to you alone."


def hold(view: View, form: Form) -> str:
    user = view.desk.user_of(form["person"])
    is_release = bool(form["release"])
    why = form.reason("a release" if is_release else "a hold")
    last = latest_hold_acts(view.desk.workdir).get(user)
    is_held = last is not None and last.what == HOLD
    if last and last.at != form.number("seen"):
        did = "put this person on hold" if is_held else "released the hold"
        raise Stale(f"{last.by} {did} on {view.desk.when(last.at)}")
    if is_held != is_release:
        raise InputError("this person is on hold already" if is_held else "this person is not on hold")
    set_hold(view.desk.workdir, user, not is_release, view.visit.name, why)
    return "The hold is released." if is_release else "The retention now spares this person's sessions."


def export(view: View, form: Form) -> Response:
    user = view.desk.user_of(form["person"])
    if view.mask.hides(user):
        raise InputError("an export names the person, so reveal them first")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in evidence(view.desk, user, form["from"], form["to"], view.visit.name).items():
            archive.writestr(name, data)
    return download(f"evidence-{view.desk.pseudonyms.tag(user)}.zip", "application/zip", packed.getvalue())


def _named(view: View, name: str) -> str:
    users = view.desk.users_named(name) or view.desk.users_named(name, in_all_days=True)
    if not users:
        raise NotFound("nobody has that account, address or full name")
    if len(users) > 1:
        raise InputError(f"{len(users)} people have that name; give the account or the address")
    return users[0]
