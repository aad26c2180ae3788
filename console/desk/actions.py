"""What the browser can do. Each form names a session or an alert, and never a person: they may be masked."""

import io
import zipfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from conro.console.desk.evidence import evidence
from conro.console.desk.pages import Pages, download
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.sessions.index import Brief
from conro.store.triage.audit import Act, audit, now
from conro.store.triage.holds import set_hold
from conro.store.triage.suppressions import add_suppression, lift, propose
from conro.store.triage.verdicts import VERDICTS, Decision, record_decision


class Form(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return ""


def posted(act: Callable[[Form], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        fields = parse_qsl((await request.body()).decode(errors="replace"))
        return await run_in_threadpool(act, Form((name, text.strip()) for name, text in fields))

    return endpoint


@dataclass(frozen=True)
class Actions:
    pages: Pages

    def verdict(self, form: Form) -> Response:
        desk, session = self.pages.desk, self.pages.brief(form["session"])
        if form["verdict"] not in VERDICTS:
            raise InputError(f"a verdict is one of {', '.join(VERDICTS)}")
        # The form lists the alerts that the analyst saw: one that has come since stays open.
        others = [
            self.pages.brief(id_) for id_ in form["also"].split() if id_ not in (session.session_id, session.alert_id)
        ]
        is_report = bool(form["report"] and form["why"]) and form["verdict"] == "malicious"
        for one in session, *others:
            place = one.user, one.pc, one.start, one.end, one.alert_id or one.session_id
            record_decision(
                desk.workdir, Decision(form["verdict"], now(), self.pages.by, form["why"], *place, "", is_report)
            )
        return self._back(session)

    def reveal(self, form: Form) -> Response:
        session = self.pages.brief(form["session"])
        audit(self.pages.desk.workdir, Act(now(), self.pages.by, "reveal", session.user, form["why"]))
        self.pages.mask.revealed.add(session.user)
        return self._back(session)

    def hold(self, form: Form) -> Response:
        session = self.pages.brief(form["session"])
        set_hold(self.pages.desk.workdir, session.user, not form["release"], self.pages.by, form["why"])
        return self._back(session)

    def suppress(self, form: Form) -> Response:
        desk = self.pages.desk
        with as_input_error():
            _, until = desk.parser.calendar.span(form["until"], form["until"])
        _, alert = desk.case_of(form["session"])
        alert.check_suppressible()
        add_suppression(desk.workdir, propose(alert.finding, until, form["why"], self.pages.by))
        return self._back(self.pages.brief(form["session"]))

    def lift(self, form: Form) -> Response:
        lift(self.pages.desk.workdir, form["id"], self.pages.by)
        return RedirectResponse("/rules", 303)

    def export(self, form: Form) -> Response:
        session, packed = self.pages.brief(form["session"]), io.BytesIO()
        if self.pages.mask.hides(session.user):
            raise InputError("an export names the person, so reveal them first")
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in evidence(self.pages.desk, session.user, form["from"], form["to"], self.pages.by).items():
                archive.writestr(name, data)
        return download(f"evidence-{session.session_id[:8]}.zip", "application/zip", packed.getvalue())

    def _back(self, session: Brief) -> Response:
        return RedirectResponse(
            f"/alerts/{session.alert_id}" if session.alert else f"/sessions/{session.session_id}", 303
        )
