"""A submitted form, and how it comes to act only once."""

from collections.abc import Callable
from hashlib import sha256
from urllib.parse import parse_qsl

from starlette.responses import RedirectResponse, Response

from conro.console.desk.access.guard import local_path
from conro.console.desk.view import View
from conro.sessionizer.errors import InputError
from conro.store.files.locks import locked

MOST_NOTE_CHARACTERS = 5000
_MOST_DIGITS = 15
_REMEMBERED_FORMS = 200
_LOCK = "desk/forms.lock"


class Form(dict[str, str]):
    """A field that was not sent is empty."""

    @classmethod
    def of(cls, body: bytes) -> "Form":
        fields = parse_qsl(body.decode(errors="replace"))
        return cls((name, text.replace("\r\n", "\n").strip()) for name, text in fields)

    def __missing__(self, name: str) -> str:
        return ""

    @property
    def back(self) -> str:
        """The page that showed the form."""
        return local_path(self["back"])

    def number(self, name: str) -> int:
        if self[name] and not (self[name].isdecimal() and len(self[name]) <= _MOST_DIGITS):
            raise InputError(f"the form's field {name} is not a number")
        return int(self[name] or 0)

    def reason(self, needed_for: str) -> str:
        if not self["why"]:
            raise InputError(f"{needed_for} needs a reason")
        return self["why"]


#: A change returns the words for what it did. It may set the form's "back" to lead to another page.
Change = Callable[[View, Form], str]


def acting_once(change: Change) -> Callable[[View, Form], Response]:
    """Make changes take turns, also between servers, and answer a repeat of a form as the first was answered."""

    def submit(view: View, form: Form) -> Response:
        if len(form["why"]) > MOST_NOTE_CHARACTERS:
            raise InputError(f"a note may have up to {MOST_NOTE_CHARACTERS:,} characters")
        digest = sha256(repr([view.request.url.path, sorted(form.items())]).encode()).digest()
        submitted = view.visit.submitted
        with locked(view.desk.workdir / _LOCK):
            if not form["once"] or digest not in submitted:
                view.visit.notice = change(view, form)
                submitted[digest] = form.back
                if len(submitted) > _REMEMBERED_FORMS:
                    del submitted[next(iter(submitted))]
            return RedirectResponse(submitted[digest], 303)

    return submit
