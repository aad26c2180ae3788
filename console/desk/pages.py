"""What the browser can look at."""

import base64
import io
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from PIL import Image
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from conro.console.commands.models import described_models, model_table
from conro.console.commands.status import score_lines, standing_lines
from conro.console.desk import chart
from conro.console.desk.cases import Case
from conro.console.desk.desk import Desk
from conro.console.desk.masking import Mask
from conro.console.desk.rendering import STYLE, render, spreadsheet
from conro.console.desk.story import Story
from conro.console.desk.timeline import sessions_of
from conro.console.scope_words import scope_in_words
from conro.sessionizer.errors import InputError, as_input_error
from conro.sessionizer.events import DAY
from conro.store.alerts.scope import Scope
from conro.store.alerts.standing import OPEN, SUPPRESSED
from conro.store.health import health_of
from conro.store.sessions.index import Brief
from conro.store.triage.audit import Act, audit, audit_trail, now
from conro.store.triage.holds import holds
from conro.store.triage.suppressions import suppressions

CASES_A_PAGE, EVENTS_A_PAGE, LAST_ACTS, LAST_MODELS = 50, 1000, 500, 30
STATES = (OPEN, "malicious", "compromised", "benign", SUPPRESSED, "all")
SEVERITIES = {"": 0, "Medium": 3, "High": 4}


@dataclass(frozen=True)
class Pages:
    desk: Desk
    mask: Mask
    by: str

    def queue(self, request: Request) -> Response:
        query, cases = request.query_params, self.desk.cases()
        found, page = self._filtered(cases, query), _page(query)
        return self.html(
            "queue.html",
            cases=found[page * CASES_A_PAGE :][:CASES_A_PAGE],
            found=len(found),
            states={state: sum(state in ("all", case.state) for case in cases) for state in STATES},
            suppressed=sum(alert.state == SUPPRESSED for case in cases for alert in case.alerts),
            query={"state": OPEN, "q": "", "severity": "", "since": "", "watched": ""} | dict(query),
            page=page,
            more=len(found) > (page + 1) * CASES_A_PAGE,
        )

    def queue_csv(self, request: Request) -> Response:
        cases, mask = self._filtered(self.desk.cases(), request.query_params), self.mask
        audit(self.desk.workdir, Act(now(), self.by, "export of the queue", detail=f"{len(cases):,} cases"))
        header = "person,role,state,priority,open_risk,open_alerts,alerts,first,last,hosts,watchlist,reason,alert"
        rows = (
            [
                *(mask.person(case.user), mask.about(case.user).get("role", ""), case.state),
                *(round(case.priority), round(case.risk), len(case.open), len(case.alerts)),
                *(self.desk.when(case.alerts[k].finding["start_time"], "%Y-%m-%d %H:%M%z") for k in (0, -1)),
                *(" ".join(mask.host(pc, case.user) for pc in case.hosts), "yes" * case.is_watched),
                *(mask.text(case.lead.finding["unmapped"]["reasons"][0]["text"], case.user), case.lead.id),
            ]
            for case in cases
        )
        return download("queue.csv", "text/csv", spreadsheet([header.split(","), *rows]))

    def alert(self, request: Request) -> Response:
        story = Story.of(self.desk, request.path_params["id"])
        picture = io.BytesIO()
        if (image := story.image()) is not None:
            Image.fromarray(image).save(picture, "png")
        return self.html(
            "case.html",
            story=story,
            chart=chart.chart_of(story),
            size=chart,
            image=base64.b64encode(picture.getvalue()).decode(),
            hold=holds(self.desk.workdir).get(story.case.user),
            in_a_month=now() + 30 * DAY,
            week=7 * DAY,
            scope=scope_in_words(Scope.of(story.alert.finding)),
        )

    def session(self, request: Request) -> Response:
        if not (found := sessions_of(self.desk, [self.brief(request.path_params["id"])])):
            raise InputError("that session has just been removed")
        page, events = _page(request.query_params), found[0].events
        shown, more = events[page * EVENTS_A_PAGE :][:EVENTS_A_PAGE], len(events) > (page + 1) * EVENTS_A_PAGE
        return self.html("session.html", session=found[0], events=shown, page=page, more=more)

    def rules(self, request: Request) -> Response:
        cases = self.desk.cases()
        counts = Counter(one.suppression.id for case in cases for one in case.alerts if one.suppression)
        workdir = self.desk.workdir
        return self.html("rules.html", rules=suppressions(workdir), counts=counts, holds=holds(workdir), now=now())

    def health(self, request: Request) -> Response:
        workdir = self.desk.workdir
        health, models = health_of(workdir), model_table(described_models(workdir, LAST_MODELS)[::-1])
        lines = standing_lines(workdir, health) | score_lines(health["scores"])
        lines["stored"] = f"{len(self.desk.index):,} sessions"
        return self.html("health.html", lines=lines, warnings=health["warnings"], models=models)

    def audit(self, request: Request) -> Response:
        return self.html("audit.html", acts=audit_trail(self.desk.workdir, LAST_ACTS)[::-1], most=LAST_ACTS)

    def style(self, request: Request) -> Response:
        return Response(STYLE, media_type="text/css")

    def html(self, template: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(render(template, desk=self.desk, mask=self.mask, by=self.by, **values), status)

    def brief(self, session_id: str) -> Brief:
        """An alert outlives its session."""
        if found := self.desk.index.having("alert_id", session_id) or self.desk.index.having("session_id", session_id):
            return found[0]
        if not (one := self.desk.index.alerts.get(session_id)):
            raise InputError("there is no such session")
        about = one["unmapped"]
        return Brief(
            session_id, about["user"], about["pc"], one["start_time"], one["end_time"], 0, 0, True, session_id, 0
        )

    def _filtered(self, cases: list[Case], query: Mapping[str, str]) -> list[Case]:
        """A search sees what the page shows, so it cannot be used to lift the mask."""
        state, words, mask = query.get("state", OPEN), query.get("q", "").lower().split(), self.mask
        with as_input_error():
            since = self.desk.parser.calendar.moment(query["since"]) if query.get("since") else 0

        def is_found(case: Case) -> bool:
            reasons = {reason["observed"] for alert in case.alerts for reason in alert.finding["unmapped"]["reasons"]}
            shown = [mask.person(case.user), *mask.about(case.user).values(), *(alert.id for alert in case.alerts)]
            text = " ".join([*shown, *(mask.host(pc, case.user) for pc in case.hosts)]).lower()
            lacking, raw = [word for word in words if word not in text], " ".join(reasons)
            return all(word in raw.lower() and word in mask.text(raw, case.user).lower() for word in lacking)

        return [
            case
            for case in cases
            if state in ("all", case.state)
            and case.lead.finding["severity_id"] >= SEVERITIES.get(query.get("severity", ""), 0)
            and case.alerts[-1].finding["end_time"] >= since
            and (case.is_watched or not query.get("watched"))
            and (not words or is_found(case))
        ]


def download(name: str, kind: str, data: bytes) -> Response:
    return Response(data, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _page(query: Mapping[str, str]) -> int:
    return int(text) if (text := query.get("page", "")[:6]).isdecimal() else 0
