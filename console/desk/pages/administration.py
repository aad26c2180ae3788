"""The pages of rules and holds, of health and models, and of the audit log."""

import re
from collections import Counter
from datetime import UTC, datetime

from starlette.responses import Response

from conro.console.commands.models import described_models, model_table
from conro.console.commands.status import score_lines, standing_lines
from conro.console.desk.desk import Desk
from conro.console.desk.forms.administration import rule_stamp
from conro.console.desk.view import View
from conro.console.scope_words import scope_in_words
from conro.store.alerts.standing import Triage
from conro.store.health import health_of
from conro.store.models.registry import Registry
from conro.store.triage.audit import ERASED, audit_trail, now, verify
from conro.store.triage.holds import holds
from conro.store.triage.rules import stored_rules
from conro.store.triage.suppressions import suppressions

ACTS_A_PAGE = 100
LAST_MODELS = 30
_TIME_IN_UTC = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d) UTC")
#: The details of these acts hold only ids, verdicts and analysts' names, so the mask need not hide them.
_NAMELESS_ACTS = ("verdict", "view of", "case ", "model", "sign-in", "suppression lifted", "export")


def rules_and_holds(view: View) -> Response:
    workdir = view.desk.workdir
    triage = Triage.of(workdir)
    hidden = Counter(one.suppression.id for case in view.desk.cases() for one in case.alerts if one.suppression)
    rows = [
        (rule, scope_in_words(rule.scope, view.mask.site_filter(rule.user)), triage.is_void(rule), hidden[rule.id])
        for rule in suppressions(workdir)
    ]
    rules = [(rule, rule_stamp(rule)) for rule in stored_rules(workdir)]
    return view.html("rules.html", rules=rules, suppressions=rows, holds=holds(workdir), now=now())


def health(view: View) -> Response:
    desk = view.desk
    standing = health_of(desk.workdir)
    lines = standing_lines(desk.workdir, standing) | score_lines(standing["scores"])
    if span := desk.index.span:
        first, last = (datetime.fromtimestamp(time / 1000, UTC).date() for time in span)
        lines["stored"] = f"the sessions of {first} to {last}"
    header, *models = model_table(described_models(desk.workdir, LAST_MODELS)[::-1])
    return view.html(
        "health.html",
        lines={name: _in_own_zone(desk, text) for name, text in lines.items()},
        warnings=[_in_own_zone(desk, text) for text in standing["warnings"]],
        problems=desk.watchlist_problems(),
        header=header,
        models=[[_in_own_zone(desk, cell) for cell in row] for row in models],
        registry=Registry.read(desk.workdir),
    )


def audit_log(view: View) -> Response:
    workdir = view.desk.workdir
    acts = audit_trail(workdir, ACTS_A_PAGE, skip=view.page * ACTS_A_PAGE)[::-1]
    return view.html(
        "audit.html",
        acts=[(act, act.what.startswith(_NAMELESS_ACTS)) for act in acts],
        has_more=len(acts) == ACTS_A_PAGE,
        erased=ERASED,
        verification=verify(workdir, view.asked("expect")) if view.asked("check") else None,
    )


def _in_own_zone(desk: Desk, text: str) -> str:
    """The commands give times in UTC, and the page gives them all in the organisation's zone."""

    def converted(found: re.Match[str]) -> str:
        moment = datetime.fromisoformat(found[1]).replace(tzinfo=UTC)
        return moment.astimezone(desk.zone).strftime("%Y-%m-%d %H:%M")

    return _TIME_IN_UTC.sub(converted, text)
