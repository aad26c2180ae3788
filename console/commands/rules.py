"""`conro hold` and `conro suppress`"""

import sys

from conro.console.preparation import Setup
from conro.console.scope_words import scope_in_words
from conro.console.terminal import note, say, say_table, when
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.alerts.following import find_alert
from conro.store.alerts.standing import Triage
from conro.store.sessions.parquet import stored_sessions
from conro.store.triage.holds import holds, set_hold
from conro.store.triage.suppressions import add_suppression, lift, propose, suppressions


def hold(setup: Setup, user: str | None, release: bool, by: str, why: str) -> None:
    if user:
        user = setup.person(user)
        if release and user not in holds(setup.workdir):
            raise InputError(f"{user} is not on hold")
        set_hold(setup.workdir, user, not release, by, why)
        if not any(map(len, stored_sessions(setup.workdir, ["user"], users=[user]))):
            note(f"no stored session is {user}'s so far; check the name")
    rows = [[user, when(act.at), act.by, act.detail] for user, act in holds(setup.workdir).items()]
    say_table([["on hold", "since", "by", "why"], *rows], left=4)


def suppress(setup: Setup, alert: str | None, until: str | None, why: str, lifted: str | None, by: str) -> None:
    if alert and until and not lifted:
        _make(setup, alert, until, why, by)
    elif alert or until:
        raise InputError("name an alert with --until and --why, or else give --lift")
    elif lifted:
        lift(setup.workdir, lifted, by)
        say("lifted: the alerts that no other suppression covers are back in the queue")
    triage = Triage.of(setup.workdir)
    rows = [
        [rule.id, rule.user, rule.pc, when(rule.until), " ".join(rule.signals), rule.why]
        + (["void: its alert was judged malicious"] if triage.is_void(rule) else [""])
        for rule in suppressions(setup.workdir)
    ]
    say_table([["suppression", "user", "host", "until", "signals", "why", ""], *rows], left=7)


def _make(setup: Setup, start_of_id: str, until: str, why: str, by: str) -> None:
    with as_input_error("--until"):
        _, end = setup.calendar.span(until, until)
    alert = Triage.of(setup.workdir).alert(find_alert(setup.workdir, start_of_id))
    alert.check_suppressible()
    rule = propose(alert.finding, end, why, by)
    say(f"This hides the alerts of {rule.user} on {rule.pc or 'no host'} until {when(end)} that show no more than:")
    say(*(f"  - {line}" for line in scope_in_words(rule.scope)))
    if sys.stdin.isatty() and input("Suppress them? [y/N] ").strip().lower() not in ("y", "yes"):
        note("nothing was suppressed")
        return
    add_suppression(setup.workdir, rule)
