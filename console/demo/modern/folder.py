"""Writes the made-up company into a folder.

history/, live/    the logs before the six live weeks, with the directory, and the logs of those weeks
conro.toml         the settings, which name no site or partner
watchlist.csv      those who have given notice
labels.csv         the incidents
lookalikes.csv     the innocent look-alikes, also in the form of labels
"""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from conro.console.demo.modern.company import LIVE_START, Company, Window
from conro.console.demo.modern.people import Person
from conro.console.demo.modern.places import DOMAIN, HEAD_OFFICE
from conro.console.demo.modern.vendor_logs import LOGS, utc
from conro.console.demo.organisation import write_lines

SETTINGS: dict[str, Any] = {"timezone": HEAD_OFFICE.zone, "mail_domains": [DOMAIN]}


def write_company(company: Company, folder: Path) -> None:
    _write_logs(company, folder)
    _write_directory(folder / "history/directory.csv", company.staff)
    leavers = [(person.user, person.notice_given, person.last_day) for person in company.staff if person.notice_given]
    _write_csv(folder / "watchlist.csv", "user,notice_given,last_day", leavers)
    _write_labels(folder / "labels.csv", company.incidents, "malicious")
    _write_labels(folder / "lookalikes.csv", company.lookalikes, "benign")
    settings = SETTINGS | {"watchlist": "watchlist.csv"}
    write_lines(folder / "conro.toml", [f"{name} = {json.dumps(value)}" for name, value in settings.items()])


def _write_logs(company: Company, folder: Path) -> None:
    log_of = {action: log for log in LOGS for action in log.actions}
    files = {(part, log.file): list(log.header) for part in ("history", "live") for log in LOGS}
    for number, record in enumerate(company.records):
        log = log_of[record.action]
        files["history" if record.time < LIVE_START else "live", log.file] += log.lines(record, number)
    for (part, file), lines in files.items():
        write_lines(folder / part / file, lines)


def _write_directory(path: Path, staff: list[Person]) -> None:
    """Each team is led by its first member who neither moves nor leaves."""
    leads = {person.team: person for person in reversed(staff) if not person.moved and not person.last_day}
    rows = []
    for person in staff:
        lead = leads[person.team]
        role, manager = (f"Head of {person.team.name}", "") if person is lead else (person.team.role, lead.name)
        dates = person.joined, person.moved, person.last_day
        rows.append(
            (person.user, person.mail, person.name, role, person.team.name, manager, person.office.zone, *dates)
        )
    _write_csv(path, "user,mail,name,role,department,manager,timezone,joined,moved,left", rows)


def _write_labels(path: Path, windows: list[Window], verdict: str) -> None:
    rows = [
        (one.account.user, f"{utc(one.start)}Z", f"{utc(one.end)}Z", verdict, one.episode.name, one.episode.story)
        for one in windows
    ]
    _write_csv(path, "user,start,end,verdict,scenario,note", rows)


def _write_csv(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    write_lines(path, [header, *text.getvalue().splitlines()])
