"""Finding a person, and the page of any person, whether they have alerted or not."""

from starlette.responses import RedirectResponse, Response

from conro.console.desk.cases import Case
from conro.console.desk.chart import chart_of
from conro.console.desk.habits import Habits
from conro.console.desk.story import NEIGHBOUR_DAYS
from conro.console.desk.view import View
from conro.sessionizer.events import DAY
from conro.store.triage.audit import now
from conro.store.triage.holds import latest_hold_acts

SHOWN_DAYS = 90
PEOPLE_A_PAGE = 50
SESSIONS_A_PAGE = 20


def people(view: View) -> Response:
    """List the people who fit the search or, without one, those on the watchlist."""
    text = view.asked("q")
    leavers = view.desk.watchlist().leavers
    found = list(leavers)
    if text:
        view.record_view("search for a person", detail=text)
        found = _people_matching(view, text)
        if len(found) == 1:
            return RedirectResponse(view.person_url(found[0]), 303)
    users = view.paged(sorted(found, key=view.mask.person), PEOPLE_A_PAGE)
    return view.html("people.html", users=users, leavers=leavers, problems=view.desk.watchlist_problems())


def person(view: View) -> Response:
    desk = view.desk
    user = desk.user_of(view.request.path_params["handle"])
    view.record_view("view of a person", user)
    cases = sorted(desk.cases(user), key=lambda case: -case.start)
    chosen = next((case for case in cases if case.id == view.asked("case")), None)
    until = _until(view, user, chosen)
    since = until + 1 - SHOWN_DAYS * DAY
    sessions = desk.index.having("user", user, since, until)
    anchor = sessions[-1].start if sessions else until
    return view.html(
        "person.html",
        user=user,
        since=since,
        until=until,
        cases=cases,
        case=chosen or desk.case_near(user, anchor),
        anchor=anchor,
        sessions=view.paged(sessions[::-1], SESSIONS_A_PAGE),
        verdicts=desk.verdicts(),
        chart=chart_of(desk, sessions),
        habits=Habits(desk, sessions) if sessions else None,
        hold=latest_hold_acts(desk.workdir).get(user),
    )


def _until(view: View, user: str, case: Case | None) -> int:
    """End with the day that was asked for, or else after the case, after a leaver's last day, or with the newest."""
    if day := view.asked_day("until"):
        return day[1]
    span = view.desk.index.span
    newest = span[1] if span else now()
    if case:
        return min(newest, case.end + NEIGHBOUR_DAYS * DAY)
    leaver = view.desk.watchlist().leavers.get(user)
    if leaver and leaver.last_day and not view.desk.index.having("user", user, newest - SHOWN_DAYS * DAY, newest):
        return min(newest, leaver.watched_until)
    return newest


def _people_matching(view: View, text: str) -> list[str]:
    """Match what the viewer may read of each person. A whole account or name wins over a part of one."""
    desk = view.desk
    mask = view.mask
    exact = [user for user in desk.users_named(text) if not mask.hides(user)]
    if exact:
        return exact
    words = text.lower().replace(",", " ").split()

    def fits(user: str) -> bool:
        about = mask.about(user)
        shown = f"{mask.person(user)} {about.get('role', '')} {about.get('department', '')}".lower()
        return all(word in shown for word in words)

    found = list(filter(fits, desk.users()))
    return found if found or mask.is_on else desk.users_named(text, in_all_days=True)
