"""Every address of the page, with the work that it is. No handler is reached but through this table."""

from collections.abc import Callable

from starlette.responses import Response

from conro.console.desk.access.roles import Work
from conro.console.desk.forms import administration as rule_forms
from conro.console.desk.forms import cases, verdicts
from conro.console.desk.forms import people as person_forms
from conro.console.desk.forms.form import Form, acting_once
from conro.console.desk.pages import administration, alerts, people, queue, review, search
from conro.console.desk.view import View

Page = Callable[[View], Response]
Submit = Callable[[View, Form], Response]

PAGES: dict[str, tuple[Work, Page]] = {
    "/": (Work.READ, queue.queue),
    "/queue.csv": (Work.EXPORT, queue.queue_csv),
    "/cases/{id}": (Work.READ, alerts.case),
    "/alerts/{id}": (Work.READ, alerts.alert),
    "/alerts/{id}/similar": (Work.READ, alerts.similar),
    "/sessions/{key}": (Work.READ, alerts.session),
    "/review": (Work.READ, review.review),
    "/people": (Work.READ, people.people),
    "/people/{handle}": (Work.READ, people.person),
    "/search": (Work.READ, search.search_page),
    "/rules": (Work.READ, administration.rules_and_holds),
    "/health": (Work.READ, administration.health),
    "/audit": (Work.READ_AUDIT, administration.audit_log),
}
FORMS: dict[str, tuple[Work, Submit]] = {
    "/verdict": (Work.JUDGE, acting_once(verdicts.verdict)),
    "/undo": (Work.JUDGE, acting_once(verdicts.undo)),
    "/open-case": (Work.KEEP_CASES, acting_once(cases.open_case)),
    "/note": (Work.KEEP_CASES, acting_once(cases.note)),
    "/assign": (Work.KEEP_CASES, acting_once(cases.assign)),
    "/progress": (Work.KEEP_CASES, acting_once(cases.progress)),
    "/reveal": (Work.REVEAL, acting_once(person_forms.reveal)),
    "/hold": (Work.HOLD, acting_once(person_forms.hold)),
    "/export": (Work.EXPORT, person_forms.export),
    "/suppress": (Work.CHANGE_RULES, acting_once(rule_forms.suppress)),
    "/lift": (Work.CHANGE_RULES, acting_once(rule_forms.lift)),
    "/rule": (Work.CHANGE_RULES, acting_once(rule_forms.switch_rule)),
    "/model": (Work.CHANGE_MODELS, acting_once(rule_forms.change_model)),
}
