"""`conro label`"""

import sys

from conro.console.terminal import note, say, say_table, when
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.alert_files import find_alert
from conro.store.audit import now
from conro.store.verdicts import Decision, record_decision
from conro.store.workdir import Workdir

MOST_SHOWN = 50


def label_alert(location: str, alert: str, verdict: str, by: str, why: str, is_report: bool) -> None:
    workdir = Workdir.existing(location)
    finding = find_alert(workdir, alert, ", or label a session that did not alert with --user, --from and --to")
    about = finding["unmapped"]
    place = about["user"], about["pc"], finding["start_time"], finding["end_time"], finding["finding_info"]["uid"]
    record_decision(workdir, Decision(verdict, now(), by, why, *place, is_report=is_report))
    say(f"{about['user']} on {about['pc']}, {when(finding['start_time'])}: {verdict}")


def label_range(
    location: str, user: str, pc: str, start: str, end: str, verdict: str, by: str, why: str, is_report: bool, yes: bool
) -> None:
    from conro.console.preparation import Setup
    from conro.sessionizer.columns import millis
    from conro.sessionizer.labels import Labels, Verdict, Window
    from conro.store.sessions import GATHERED, SCORED, stored_sessions

    setup = Setup.existing(location)
    workdir, user, pc = setup.workdir, setup.person(user), setup.parser.names.host(pc)
    with as_input_error():
        first, last = setup.calendar.span(start, end)
    labels, rows = Labels("", [Window(user, first, last, Verdict.UNKNOWN, pc)], []), []
    for kind in SCORED, GATHERED:
        for table in stored_sessions(workdir, ["user", "pc", "start", "end", "events", "score", "alert"], kind):
            covered = table.filter(labels.apply(table)["verdict"].to_numpy() > 0)
            for row, began, ended in zip(
                covered.to_pylist(), millis(covered["start"]), millis(covered["end"]), strict=True
            ):
                score = f"{row['score']:.1f}" if "score" in row else "-"
                rows.append(
                    [when(began), when(ended), row["pc"], str(row["events"]), score, "alert" * row.get("alert", 0)]
                )
    if rows:
        say_table([["start", "end", "host", "events", "score", ""], *sorted(rows)[:MOST_SHOWN]])
    say(f"The range covers {len(rows):,} sessions of {user} so far, and any that are stored in it later.")
    if not yes:
        if not sys.stdin.isatty():
            raise InputError("nothing was recorded: add --yes to apply it")
        if input(f"Label them {verdict}? [y/N] ").strip().lower() not in ("y", "yes"):
            note("nothing was recorded")
            return
    record_decision(workdir, Decision(verdict, now(), by, why, user, pc, first, last, is_report=is_report))
    say(f"recorded as {verdict}")
