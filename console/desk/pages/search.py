"""The search over all stored events: who else touched this file, site, drive or address."""

from dataclasses import dataclass

import polars as pl
from starlette.responses import Response

from conro.console.desk.access.roles import Work
from conro.console.desk.errors import Forbidden
from conro.console.desk.events import Event
from conro.console.desk.structure import as_site, on_site
from conro.console.desk.view import View
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.store.sessions.search import Query, containing, search
from conro.store.triage.audit import now

DEFAULT_DAYS = 30
MOST_PEOPLE = 100
MOST_EVENTS = 200


@dataclass(frozen=True)
class Found:
    events: int
    people: int
    by_person: list[tuple[str, int, int, int]]  # the user, their events, and the first and the last time
    latest: list[tuple[str, str, str, Event]]  # the user, the host, the session's address and the event


def search_page(view: View) -> Response:
    text = view.asked("q")
    user = view.desk.user_of(view.asked("person")) if view.asked("person") else ""
    since, until = _range(view)
    shown = {"user": user, "since": since, "until": until, "found": None, "refusal": ""}
    if not text:
        return view.html("search.html", 200, **shown)
    try:
        query = Query(_condition(view, text, user), since, until, [user] if user else None)
    except InputError as error:
        status = 403 if isinstance(error, Forbidden) else 400
        return view.html("search.html", status, **shown | {"refusal": str(error)})
    detail = f"{text} ({view.desk.when(since, '%F')} to {view.desk.when(until, '%F')})"
    view.record_view("search", user, f"{detail}, because: {view.asked('why')}" if view.asked("why") else detail)
    return view.html("search.html", 200, **shown | {"found": _found(view, query)})


def _range(view: View) -> tuple[int, int]:
    span = view.desk.index.span
    first_day = view.asked_day("from")
    last_day = view.asked_day("to")
    until = last_day[1] if last_day else view.desk.end_of_day(span[1] if span else now())
    since = first_day[0] if first_day else view.desk.end_of_day(max(until - DEFAULT_DAYS * DAY, DAY)) + 1
    if since > until:
        raise InputError("the range ends before it starts")
    return since, until


def _condition(view: View, text: str, user: str) -> pl.Expr:
    """A search for a name would say which pseudonym is theirs, so under the mask all but a site needs a reason."""
    anywhere = containing(text)
    if not view.mask.hides(user) or (view.asked("why") and view.visit.may(Work.REVEAL)):
        return anywhere
    site = as_site(text)
    if site:
        namesakes = [one for one in view.desk.users() if not view.mask.shows_site(site, one)]
        return on_site(site) & ~pl.col("user").is_in(pl.Series(namesakes, dtype=pl.String).implode())
    if view.visit.may(Work.REVEAL):
        raise InputError("give a reason: any text but a whole site can show who is behind a pseudonym")
    raise Forbidden("you can search for a whole site, such as example.com; other text is for an investigator")


def _found(view: View, query: Query) -> Found:
    time = pl.col("time")
    daily_sums = []
    latest = None
    for events in search(view.desk.workdir, query):
        daily_sums.append(events.group_by("user").agg(events=pl.len(), first=time.min(), last=time.max()))
        latest = (events if latest is None else pl.concat([latest, events])).tail(MOST_EVENTS).rechunk()
    if latest is None:
        return Found(0, 0, [], [])
    people = pl.concat(daily_sums).group_by("user").agg(pl.sum("events"), pl.min("first"), pl.max("last"))
    return Found(
        int(people["events"].sum()),
        len(people),
        people.sort("events", "last", descending=True).head(MOST_PEOPLE).rows(),
        [
            (row["user"], row["pc"], view.session_url(row["session_id"], row["start"]), Event.of(row))
            for row in latest.reverse().iter_rows(named=True)
        ],
    )
