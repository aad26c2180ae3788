"""The queue of cases, with its tabs, filters and CSV."""

from starlette.responses import RedirectResponse, Response

from conro.console.desk.cases import STATES, Case
from conro.console.desk.pages.queue_search import cases_matching
from conro.console.desk.rendering import spreadsheet
from conro.console.desk.view import View, download
from conro.store.alerts.standing import OPEN, SUPPRESSED

CASES_A_PAGE = 50
ALL = "all"
_SEVERITY_IDS = {"Medium": 3, "High": 4}


def queue(view: View) -> Response:
    cases = _filtered(view)
    if not cases and (address := _address_of_id(view, view.asked("q"))):
        return RedirectResponse(address, 303)
    state = _state(view)
    found = _in_tab(cases, state)
    return view.html(
        "queue.html",
        cases=view.paged(found, CASES_A_PAGE),
        state=state,
        tabs={tab: len(_in_tab(cases, tab)) for tab in (*STATES, ALL)},
        is_filtered=any(view.asked(name) for name in ("q", "severity", "since", "watched", "mine")),
        suppressed=sum(alert.state == SUPPRESSED for case in cases for alert in case.alerts),
        problems=view.desk.watchlist_problems(),
    )


def queue_csv(view: View) -> Response:
    state = _state(view)
    cases = _in_tab(_filtered(view), state)
    view.record("export of the queue", detail=f"cases: {len(cases):,}")
    header = "person,role,state,priority,open_risk,open_alerts,alerts,first,last,hosts,watchlist,reason,alert"
    header += ",case,assignee,in_progress"
    rows = (_row(view, case, state) for case in cases)
    return download("queue.csv", "text/csv", spreadsheet([header.split(","), *rows]))


def _row(view: View, case: Case, state: str) -> list[object]:
    mask = view.mask
    lead = case.lead(state)
    return [
        mask.person(case.user),
        mask.about(case.user).get("role", ""),
        state if state in case.states else next(iter(case.states), ""),
        round(case.priority),
        round(case.risk),
        len(case.open),
        len(case.alerts),
        view.desk.when(case.start, "%Y-%m-%d %H:%M%z"),
        view.desk.when(case.latest, "%Y-%m-%d %H:%M%z"),
        " ".join(mask.host(pc, case.user) for pc in case.hosts),
        "yes" if case.is_watched else "",
        mask.reasons(lead.finding, most=1)[0].text if lead else "",
        lead.id if lead else "",
        case.id,
        case.assignee,
        "yes" if case.is_in_progress else "",
    ]


def _state(view: View) -> str:
    return view.asked("state") if view.asked("state") in (*STATES, ALL) else OPEN


def _in_tab(cases: list[Case], state: str) -> list[Case]:
    return cases if state == ALL else [case for case in cases if state in case.states]


def _filtered(view: View) -> list[Case]:
    cases = view.desk.cases()
    if day := view.asked_day("since"):
        cases = [case for case in cases if case.end >= day[0]]
    if least := _SEVERITY_IDS.get(view.asked("severity")):
        cases = [case for case in cases if any(alert.finding["severity_id"] >= least for alert in case.alerts)]
    if view.asked("watched"):
        cases = [case for case in cases if case.is_watched]
    if view.asked("mine"):
        cases = [case for case in cases if case.assignee.casefold() == view.visit.name.casefold()]
    if view.asked("q"):
        cases = cases_matching(view, cases, view.asked("q"))
        view.record_view("search of the queue", detail=view.asked("q"))
    return cases


def _address_of_id(view: View, text: str) -> str | None:
    """An alert's or a case's id leads straight to it, whatever its state."""
    if view.desk.alerts.starting_with(text):
        return f"/alerts/{text.lower()}"
    if text.upper().startswith("C-") and any(text.upper() in case.ids for case in view.desk.cases()):
        return f"/cases/{text.upper()}"
    return None
