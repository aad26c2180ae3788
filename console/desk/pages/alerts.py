"""The pages of an alert and of a session."""

import base64
import io

import pyarrow.compute as pc
from PIL import Image
from starlette.responses import RedirectResponse, Response

from conro.console.desk.chart import chart_of
from conro.console.desk.desk import session_key
from conro.console.desk.errors import NotFound
from conro.console.desk.events import Event
from conro.console.desk.story import NEIGHBOUR_DAYS, Story
from conro.console.desk.timeline import Row, read_events
from conro.console.desk.view import View
from conro.console.scope_words import scope_in_words
from conro.pipeline.learning.similar import similar_sessions
from conro.sessionizer.columnar.columns import as_rows
from conro.sessionizer.events import DAY
from conro.store.alerts.scope import Scope
from conro.store.sessions.parquet import stored_sessions
from conro.store.triage.audit import now
from conro.store.triage.holds import latest_hold_acts

EVENTS_A_PAGE = 1000
SUPPRESSION_DAYS = 30


def alert(view: View) -> Response:
    asked_id = view.request.path_params["id"]
    story = Story(view.desk, asked_id)
    if story.alert.id != asked_id:
        if not story.alert.id.startswith(asked_id.lower()):
            view.visit.notice = "That alert was merged into this one."
        return RedirectResponse(f"/alerts/{story.alert.id}", 303)
    user = story.case.user
    view.record_view("view of an alert", user, story.alert.id)
    return view.html(
        "alert.html",
        story=story,
        chart=chart_of(view.desk, story.history),
        image=_as_png(story),
        hold=latest_hold_acts(view.desk.workdir).get(user),
        export_range=(story.case.start - NEIGHBOUR_DAYS * DAY, story.case.end + NEIGHBOUR_DAYS * DAY),
        suppress_until=now() + SUPPRESSION_DAYS * DAY,
        scope=scope_in_words(Scope.of(story.alert.finding), view.mask.site_filter(user)),
    )


def similar(view: View) -> Response:
    """Show other people's sessions that are like a confirmed alert's."""
    story = Story(view.desk, view.request.path_params["id"])
    if not story.alert.is_malicious:
        raise NotFound("similar sessions are shown only for an alert that was judged malicious")
    view.record_view("search for similar sessions", story.case.user, story.alert.id)
    found = []
    start = story.alert.finding["start_time"]
    for stored in stored_sessions(view.desk.workdir, since=start, until=start, users=[story.case.user]):
        if len(own := stored.filter(pc.field("session_id") == story.alert.session_id)):
            found = as_rows(similar_sessions(view.desk.workdir, own))
    return view.html("similar.html", alert=story.alert, similar=found)


def case(view: View) -> Response:
    return RedirectResponse(view.case_url(view.desk.case(view.request.path_params["id"])), 303)


def session(view: View) -> Response:
    desk = view.desk
    brief = desk.session(view.request.path_params["key"])
    events = read_events(desk, [brief])
    if events is None:
        raise NotFound("that session has just been removed")
    view.record_view("view of a session", brief.user, brief.session_id)
    page = view.paged(range(len(events)), EVENTS_A_PAGE)
    return view.html(
        "session.html",
        brief=brief,
        key=session_key(brief.session_id, brief.start),
        rows=[Row(Event.of(row), row["is_marked"]) for row in events[page.items].iter_rows(named=True)],
        page=page,
        case=desk.case_near(brief.user, brief.start),
        alert=desk.case_of(brief.alert_id)[1] if brief.alert_id in desk.alerts.latest else None,
        decisions=desk.verdicts().on([brief.session_id], brief.user, brief.pc, brief.start, brief.end),
    )


def _as_png(story: Story) -> str:
    image = story.image()
    if image is None:
        return ""
    picture = io.BytesIO()
    Image.fromarray(image).save(picture, "png")
    return base64.b64encode(picture.getvalue()).decode()
