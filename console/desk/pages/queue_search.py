"""Finds the cases that fit the queue's search box. It sees only what the viewer may, so it cannot lift the mask."""

import re
from collections import defaultdict

import polars as pl

from conro.console.desk.cases import Case
from conro.console.desk.story import NEIGHBOUR_DAYS
from conro.console.desk.structure import as_site, on_site
from conro.console.desk.view import View
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.store.sessions.search import Query, containing, search

MOST_WORDS = 12
_REACH = NEIGHBOUR_DAYS * DAY


def cases_matching(view: View, cases: list[Case], text: str) -> list[Case]:
    """Keep the cases that have every word: in who they are about, in a reason or, for a site or file, in an event."""
    words = [word.strip(",") for word in text.lower().split() if word.strip(",")]
    if len(words) > MOST_WORDS:
        raise InputError(f"the queue's search takes up to {MOST_WORDS} words")
    for word in sorted(words, key=_looks_like_a_resource):  # The costly words come last, when fewer cases are left.
        # A word may begin a longer one, but person 7 is not person 70.
        pattern = re.compile(rf"(?<![^\W_]){re.escape(word)}" + (r"(?!\d)" if word[-1].isdigit() else ""))
        found = {case.id for case in cases if _has_word(view, case, word, pattern)}
        if _looks_like_a_resource(word):
            found |= {case.id for case in _with_events(view, [one for one in cases if one.id not in found], word)}
        cases = [case for case in cases if case.id in found]
    return cases


def _looks_like_a_resource(word: str) -> bool:
    return bool(re.search(r"[./\\@]", word))


def _has_word(view: View, case: Case, word: str, pattern: re.Pattern[str]) -> bool:
    mask = view.mask
    about = mask.about(case.user)
    names = [mask.person(case.user), about.get("role", ""), about.get("department", ""), case.assignee]
    if pattern.search("\n".join([*names, *(mask.host(pc, case.user) for pc in case.hosts)]).lower()):
        return True
    if not re.search(r"[^\W\d]", word):  # Nearly every reason holds some numbers.
        return False
    for alert in case.alerts:
        # Masking a reason takes far longer than this first look at its stored words.
        may_fit = any(word in reason["observed"].lower() for reason in alert.finding["unmapped"]["reasons"])
        if may_fit and any(pattern.search(told.observed.lower()) for told in mask.reasons(alert.finding)):
            return True
    return False


def _with_events(view: View, cases: list[Case], word: str) -> list[Case]:
    """Keep the cases whose timelines hold such an event. In a masked case, only a whole site can be found."""
    mask = view.mask
    site = as_site(word)
    shown = [case for case in cases if not mask.hides(case.user)]
    masked = [case for case in cases if site and mask.hides(case.user) and mask.shows_site(site, case.user)]
    return _searched(view, shown, containing(word)) + _searched(view, masked, on_site(site))


def _searched(view: View, cases: list[Case], condition: pl.Expr) -> list[Case]:
    if not cases:
        return []
    since = min(case.start for case in cases) - _REACH
    until = max(case.end for case in cases) + _REACH
    times: dict[str, list[int]] = defaultdict(list)
    for events in search(view.desk.workdir, Query(condition, since, until, {case.user for case in cases}), ["time"]):
        spans = events.group_by("user").agg(first=pl.col("time").min(), last=pl.col("time").max())
        for user, first, last in spans.iter_rows():  # These events lie within about a day.
            times[user] += first, last
    return [
        case for case in cases if any(case.start - _REACH <= time <= case.end + _REACH for time in times[case.user])
    ]
