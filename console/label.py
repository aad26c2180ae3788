"""`conro label`"""

import getpass
import json
import sys
import time

from conro.console.terminal import note, say, say_table, when
from conro.sessionizer.errors import InputError
from conro.store.alert_files import follow_alerts
from conro.store.verdicts import Decision, record_decision
from conro.store.workdir import Workdir

SHORTEST_ID = 6
MOST_SHOWN = 50


def label_alert(location: str, alert: str, verdict: str, by: str | None, why: str) -> None:
    workdir, wanted = Workdir.existing(location), f'"uid":"{alert.lower()}'.encode()
    candidates = (json.loads(line) for line in next(follow_alerts(workdir)) if wanted in line)
    found = [finding for finding in candidates if finding["finding_info"]["uid"].startswith(alert.lower())]
    if len(found) != 1 or len(alert) < SHORTEST_ID:
        raise InputError(
            f'{len(found)} alerts have an id that starts with "{alert}"; give {SHORTEST_ID} or more characters of one, '
            "or label a session that did not alert with --user, --from and --to"
        )
    (finding,), about = found, found[0]["unmapped"]
    place = about["user"], about["pc"], finding["start_time"], finding["end_time"], finding["finding_info"]["uid"]
    record_decision(workdir, Decision(verdict, _now(), by or getpass.getuser(), why, *place))
    say(f"{about['user']} on {about['pc']}, {when(finding['start_time'])}: {verdict}")


def label_range(
    location: str, user: str, pc: str, start: str, end: str, verdict: str, by: str | None, why: str, yes: bool
) -> None:
    from conro.sessionizer.columns import millis
    from conro.sessionizer.dates import Calendar
    from conro.sessionizer.labels import Labels, Verdict, Window
    from conro.store.sessions import GATHERED, SCORED, stored_sessions

    workdir = Workdir.existing(location)
    try:
        first, last = Calendar(workdir.settings()["timezone"], workdir.settings()["day_first"]).span(start, end)
    except ValueError as error:
        raise InputError(str(error)) from error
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
    record_decision(workdir, Decision(verdict, _now(), by or getpass.getuser(), why, user, pc, first, last))
    say(f"recorded as {verdict}")


def _now() -> int:
    return int(time.time() * 1000)
