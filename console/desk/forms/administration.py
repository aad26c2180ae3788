"""Making and lifting suppressions, switching rules, and choosing the model."""

from dataclasses import replace
from hashlib import sha256

from conro.console.commands import models
from conro.console.desk.errors import Stale
from conro.console.desk.forms.form import Form
from conro.console.desk.forms.verdicts import alerts_as_seen
from conro.console.desk.view import View
from conro.console.plurals import counted
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.alerts.standing import OPEN
from conro.store.models.registry import Registry
from conro.store.triage import suppressions
from conro.store.triage.rules import Rule, store_rules, stored_rules


def suppress(view: View, form: Form) -> str:
    """The suppression gets the scope of the revision that the form showed, even if the alert has grown since."""
    desk = view.desk
    (alert,) = alerts_as_seen(view, [form["alert"]])
    alert.check_suppressible()
    for other in suppressions.suppressions(desk.workdir):
        if other.covers(alert.finding) and (other.alert == alert.id or other == alert.suppression):
            raise Stale(f"{other.by} suppressed alerts like this on {desk.when(other.at)}")
    with as_input_error():
        _, until = desk.parser.calendar.span(form["until"], form["until"])
    rule = suppressions.propose(alert.finding, until, form["why"], view.visit.name)
    open_before = _open_alerts(view, rule.user)
    suppressions.add_suppression(desk.workdir, rule)
    return f"The suppression takes {counted(open_before - _open_alerts(view, rule.user), 'alert')} out of the queue."


def lift(view: View, form: Form) -> str:
    rule = next((rule for rule in suppressions.suppressions(view.desk.workdir) if rule.id == form["id"]), None)
    if rule is None:
        raise Stale("that suppression has been lifted")
    open_before = _open_alerts(view, rule.user)
    suppressions.lift(view.desk.workdir, rule.id, view.visit.name)
    back = counted(_open_alerts(view, rule.user) - open_before, "alert is", "alerts are")
    others = sum(other.user == rule.user for other in suppressions.suppressions(view.desk.workdir))
    remark = f" This person still has {counted(others, 'other suppression')}." if others else ""
    return f"The suppression is lifted, and {back} back in the queue.{remark}"


def switch_rule(view: View, form: Form) -> str:
    rules = {rule.name: rule for rule in stored_rules(view.desk.workdir)}
    rule = rules.get(form["name"])
    if rule is None:
        raise Stale("that rule has been removed")
    if form["seen"] != rule_stamp(rule):
        raise Stale(f"the rule {rule.name} has been changed, and it is {'on' if rule.enabled else 'off'}")
    rules[rule.name] = replace(rule, enabled=not rule.enabled)
    store_rules(view.desk.workdir, list(rules.values()), view.visit.name)
    return f"The rule {rule.name} is {'off' if rule.enabled else 'on'}."


def rule_stamp(rule: Rule) -> str:
    """Sum up a rule for a form to carry. Its patterns may hold names, so they stay off the page."""
    return sha256(repr(rule).encode()).hexdigest()[:16]


def change_model(view: View, form: Form) -> str:
    workdir = view.desk.workdir
    registry = Registry.read(workdir)
    if (form["current"], bool(form["pinned"])) != (registry.current or "", registry.pinned):
        raise Stale(f"the model has become {_standing(registry)}")
    action = "promote" if form["promote"] else form["action"]
    if action not in ("promote", "pin", "unpin"):
        raise InputError("a model can be promoted, pinned or unpinned")
    # The command would also take any folder's path.
    if action == "promote" and form["promote"] not in [model["name"] for model in models.described_models(workdir)]:
        raise InputError("the workdir has no model of that name")
    models.run(str(workdir.root), action, form["promote"] or None, as_json=False, config=None, by=view.visit.name)
    return f"The model is now {_standing(Registry.read(workdir))}."


def _standing(registry: Registry) -> str:
    return f"{registry.current}, {'pinned' if registry.pinned else 'not pinned'}"


def _open_alerts(view: View, user: str) -> int:
    return sum(alert.state == OPEN for case in view.desk.cases(user) for alert in case.alerts)
