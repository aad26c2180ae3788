"""Giving a verdict on an alert, on several, or on a session that did not alert, and undoing a bulk verdict."""

from collections.abc import Sequence
from dataclasses import replace

from conro.console.desk.errors import NotFound, Stale
from conro.console.desk.forms.form import Form
from conro.console.desk.rendering import state_in_words
from conro.console.desk.view import View
from conro.console.plurals import counted
from conro.sessionizer.errors import InputError
from conro.store.alerts.revisions import revision_of
from conro.store.alerts.standing import Alert, Triage
from conro.store.triage.audit import now
from conro.store.triage.verdicts import VERDICTS, Decision, record_decision


def verdict(view: View, form: Form) -> str:
    """The form lists the alerts that the analyst saw, so one that has come since stays open."""
    if form["verdict"] not in VERDICTS:
        raise InputError(f"a verdict is one of {', '.join(VERDICTS)}")
    is_report = bool(form["report"] and form["why"]) and form["verdict"] == "malicious"
    if not form["alert"]:
        _on_session(view, form, is_report)
        return f"Recorded as {state_in_words(form['verdict'])}."
    alerts = alerts_as_seen(view, [form["alert"], *form["also"].split()])
    given = _after([decision for alert in alerts for decision in alert.decisions])
    for alert in alerts:
        decision = alert.decided(form["verdict"], given, view.visit.name, form["why"], is_report)
        record_decision(view.desk.workdir, decision)
    done = f"Recorded as {state_in_words(form['verdict'])}, for {counted(len(alerts), 'alert')}."
    triage = Triage.of(view.desk.workdir)
    reopened = sum(triage.alert(view.desk.alerts.latest[alert.id]).is_reopened for alert in alerts)
    if reopened:
        return f"{done} New evidence has come since you loaded the page, so {counted(reopened, 'stays', 'stay')} open."
    return done


def undo(view: View, form: Form) -> str:
    """Give each alert of a bulk verdict the verdict that it had before. No verdict is ever deleted."""
    case = view.desk.case(form["case"])
    bulk = form.number("given"), form["by"]
    touched = [alert for alert in case.alerts if any((one.given, one.by) == bulk for one in alert.decisions)]
    standing = [alert for alert in touched if (alert.decisions[-1].given, alert.decisions[-1].by) == bulk]
    if not touched:
        raise NotFound("there is no such verdict")
    if not standing:
        raise Stale(_changed(view, touched[0].decisions[-1], "these alerts"))
    first_time = _after([alert.decisions[-1] for alert in standing])
    why = f"Undoes the bulk verdict of {view.desk.when(bulk[0])}."
    for turn, alert in enumerate(standing):  # Each has a time of its own, so that they are not a bulk verdict again.
        earlier = replace(alert, decisions=alert.decisions[:-1]).verdict
        restored = alert.decided(earlier.verdict if earlier else "unknown", first_time + turn, view.visit.name, why)
        record_decision(view.desk.workdir, restored)
    done = f"The verdict is undone for {counted(len(standing), 'alert')}."
    left = len(touched) - len(standing)
    return f"{done} {counted(left, 'other has', 'others have')} had a newer verdict, which stands." if left else done


def alerts_as_seen(view: View, stamps: Sequence[str]) -> list[Alert]:
    """Return the alerts at the revisions that a form showed, unless one has had a verdict or been merged since.

    A stamp is ID:REVISION:VERDICTS, the last being how many verdicts the alert had.
    """
    desk = view.desk
    triage = Triage.of(desk.workdir)
    alerts: dict[str, Alert] = {}
    for stamp in stamps:
        seen = Form(zip(("id", "revision", "verdicts"), stamp.split(":"), strict=False))
        current = triage.alert(desk.alerts.latest[desk.alerts.resolve(seen["id"])])
        if not current.id.startswith(seen["id"].lower()):
            raise Stale(f"alert {seen['id'][:8]} has been merged into {current.id[:8]}")
        if len(current.decisions) > seen.number("verdicts"):
            name = f"the alert of {desk.when(current.finding['start_time'])}"
            raise Stale(_changed(view, current.decisions[-1], name))
        revisions = {revision_of(finding): finding for finding in desk.alerts.revisions[current.id]}
        alerts[current.id] = replace(current, finding=revisions.get(seen.number("revision"), current.finding))
    return list(alerts.values())


def _on_session(view: View, form: Form, is_report: bool) -> None:
    brief = view.desk.session(form["session"])
    if brief.alert_id in view.desk.alerts.latest:
        raise Stale("this session has alerted")
    span = brief.user, brief.pc, brief.start, brief.end
    earlier = view.desk.verdicts().on([brief.session_id], *span)
    if len(earlier) > form.number("verdicts"):
        raise Stale(_changed(view, earlier[-1], "this session"))
    said = form["verdict"], _after(earlier), view.visit.name, form["why"]
    record_decision(view.desk.workdir, Decision(*said, *span, alert=brief.session_id, is_report=is_report))


def _after(earlier: Sequence[Decision]) -> int:
    """Return the time for a new verdict, which must come last even if an earlier one's clock was ahead."""
    return max([now(), *(decision.given + 1 for decision in earlier)])


def _changed(view: View, decision: Decision, name: str) -> str:
    who = decision.by or "the labels topic"
    return f"{who} marked {name} as {state_in_words(decision.verdict)} on {view.desk.when(decision.given)}"
