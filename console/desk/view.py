"""One request: the desk as its viewer may see it, and the ways to answer."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from conro.console.desk.access.roles import Work
from conro.console.desk.access.visits import Visit
from conro.console.desk.cases import Case
from conro.console.desk.desk import Desk, session_key
from conro.console.desk.masking import Mask
from conro.console.desk.rendering import render
from conro.sessionizer.errors import as_input_error
from conro.store.alerts.standing import OPEN
from conro.store.sessions.index import Brief
from conro.store.triage.audit import Act, audit, now

#: Loading the same page again within this time is not a new view, since every form leads back to its page.
SAME_VIEW_SECONDS = 300


@dataclass(frozen=True)
class Paged:
    """The part of a long list that one page shows."""

    items: Sequence[Any]
    total: int
    has_more: bool


class View:
    def __init__(self, desk: Desk, visit: Visit, request: Request) -> None:
        settings = desk.setup.settings
        self.desk = desk
        self.visit = visit
        self.request = request
        self.is_signed_in = settings.sign_in is not None
        self.mask = Mask(desk, settings.mask_names or self.is_signed_in, visit.name, visit.revealed)

    def asked(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def asked_day(self, name: str) -> tuple[int, int] | None:
        """Return the start and the end of the day in a date field, unless that is empty."""
        with as_input_error():
            return self.desk.parser.calendar.span(self.asked(name), self.asked(name)) if self.asked(name) else None

    @property
    def page(self) -> int:
        number = self.asked("page")[:6]
        return int(number) if number.isdecimal() else 0

    def paged(self, items: Sequence[Any], size: int) -> Paged:
        first = self.page * size
        return Paged(items[first : first + size], len(items), len(items) > first + size)

    def record(self, what: str, user: str = "", detail: str = "") -> None:
        audit(self.desk.workdir, Act(now(), self.visit.name, what, user, detail))

    def record_view(self, what: str, user: str = "", detail: str = "") -> None:
        recent = {key: at for key, at in self.visit.last_audited.copy().items() if at > time.time() - SAME_VIEW_SECONDS}
        if (what, user, detail) not in recent:
            self.record(what, user, detail)
            self.visit.last_audited = recent | {(what, user, detail): time.time()}

    def html(self, template: str, status: int = 200, **values: Any) -> Response:
        notice = self.visit.notice
        self.visit.notice = ""
        shared = {"view": self, "desk": self.desk, "mask": self.mask, "visit": self.visit, "Work": Work}
        return HTMLResponse(render(template, notice=notice, **shared, **values), status)

    @property
    def address(self) -> str:
        url = self.request.url
        return f"{url.path}?{url.query}" if url.query else url.path

    def address_with(self, **changes: object) -> str:
        return f"{self.request.url.path}?{self.request.url.include_query_params(**changes).query}"

    def draft(self, form: str) -> str:
        """Give back, once, the note of a form on this page that was refused."""
        return self.visit.drafts.pop((form, self.address), "")

    def nonce(self) -> str:
        """Make the value by which a second press of a button is told from a form that was filled in again."""
        return secrets.token_hex(8)

    def person_url(self, user: str) -> str:
        return f"/people/{self.desk.handle(user)}"

    def session_url(self, session_id: str, start: int) -> str:
        return f"/sessions/{session_key(session_id, start)}"

    def brief_url(self, brief: Brief) -> str:
        """Lead to a session's alert if it has one, and to its events otherwise."""
        if brief.alert_id in self.desk.alerts.latest:
            return f"/alerts/{brief.alert_id}"
        return self.session_url(brief.session_id, brief.start)

    def case_url(self, case: Case, state: str = OPEN) -> str:
        """Lead to the case's highest alert in that state. A case without alerts is shown on its person's page."""
        lead = case.lead(state)
        if lead:
            return f"/alerts/{lead.id}"
        return f"{self.person_url(case.user)}?case={case.id}"


def download(name: str, kind: str, data: bytes) -> Response:
    return Response(data, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})
