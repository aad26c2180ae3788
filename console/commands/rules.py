"""`conro hold` and `conro suppress`"""

from conro.console.preparation import Setup
from conro.console.terminal import note, say, say_table, when
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.alerts.following import find_alert
from conro.store.sessions.parquet import stored_sessions
from conro.store.triage.holds import holds, set_hold
from conro.store.triage.suppressions import lift, suppress_like, suppressions


def hold(setup: Setup, user: str | None, release: bool, by: str, why: str) -> None:
    if user:
        user = setup.person(user)
        if release and user not in holds(setup.workdir):
            raise InputError(f"{user} is not on hold")
        set_hold(setup.workdir, user, not release, by, why)
        if not any(user in table["user"].unique().to_pylist() for table in stored_sessions(setup.workdir, ["user"])):
            note(f"no stored session is {user}'s so far; check the name")
    rows = [[user, when(act.at), act.by, act.detail] for user, act in holds(setup.workdir).items()]
    say_table([["on hold", "since", "by", "why"], *rows], left=4)


def suppress(setup: Setup, alert: str | None, until: str | None, why: str, lifted: str | None, by: str) -> None:
    if alert and until and not lifted:
        with as_input_error("--until"):
            _, end = setup.calendar.span(until, until)
        suppress_like(setup.workdir, find_alert(setup.workdir, alert), end, why, by)
    elif alert or until:
        raise InputError("name an alert with --until and --why, or else give --lift")
    elif lifted:
        lift(setup.workdir, lifted, by)
        say("lifted: its alerts are back in the queue")
    rows = [[s.id, s.user, s.pc, when(s.until), " ".join(s.signals), s.why] for s in suppressions(setup.workdir)]
    say_table([["suppression", "user", "host", "until", "signals", "why"], *rows], left=6)
