"""`conro label`"""

import sys
from dataclasses import replace

from conro.console.plurals import counted
from conro.console.terminal import note, say, say_table, when
from conro.console.workdirs import existing_workdir
from conro.sessionizer.errors import InputError, as_input_error
from conro.store.alerts.following import find_alert
from conro.store.alerts.standing import Alert
from conro.store.triage.audit import now
from conro.store.triage.verdicts import Decision, record_decision

MOST_SHOWN = 50


def label_alert(location: str, alert: str, verdict: str, by: str, why: str, is_report: bool) -> None:
    workdir = existing_workdir(location)
    finding = find_alert(workdir, alert, ", or label a session that did not alert with --user, --from and --to")
    about = finding["unmapped"]
    record_decision(workdir, Alert(finding, []).decided(verdict, now(), by, why, is_report))
    say(f"{about['user']} on {about['pc']}, {when(finding['start_time'])}: {verdict}")


def label_range(
    location: str,
    user: str,
    host: str,
    start: str,
    end: str,
    verdict: str,
    by: str,
    why: str,
    is_report: bool,
    yes: bool,
) -> None:
    # These imports are slow, and labelling one alert needs none of them.
    from conro.console.naming import calendar_of, directory_of, names_of, person
    from conro.console.settings import load_settings
    from conro.sessionizer.columnar.columns import as_rows
    from conro.store.sessions.parquet import GATHERED, LONGEST_SESSION, SCORED, stored_sessions
    from conro.store.state.directory import known_directory

    workdir = existing_workdir(location)
    settings = load_settings(None, workdir.settings())
    rows = []
    names = names_of(settings, directory_of(settings, known_directory(workdir)))
    user = person(names, user)
    with as_input_error():
        first, last = calendar_of(settings).span(start, end)
    decision = Decision(verdict, 0, by, why, user, names.host(host), first, last, is_report=is_report)
    columns = ["user", "pc", "start", "end", "events", "score", "alert"]
    for kind in SCORED, GATHERED:
        for table in stored_sessions(workdir, columns, kind, first - LONGEST_SESSION, last, [user]):
            for row in as_rows(table):
                if decision.window.covers("", user, row["pc"], row["start"], row["end"]):
                    score = f"{row['score']:.1f}" if "score" in row else "-"
                    mark = "alert" if row.get("alert") else ""
                    rows.append([when(row["start"]), when(row["end"]), row["pc"], str(row["events"]), score, mark])
    if rows:
        say_table([["start", "end", "host", "events", "score", ""], *sorted(rows)[:MOST_SHOWN]])
    say(f"The range covers {counted(len(rows), 'session')} of {user} so far, and any that are stored in it later.")
    if not yes:
        if not sys.stdin.isatty():
            raise InputError("nothing was recorded: add --yes to apply it")
        if input(f"Label them {verdict}? [y/N] ").strip().lower() not in ("y", "yes"):
            note("nothing was recorded")
            return
    record_decision(workdir, replace(decision, given=now()))
    say(f"recorded as {verdict}")
