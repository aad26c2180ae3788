"""Reads the alerts of a workdir as they are written."""

from collections.abc import Iterator

from conro.sessionizer.errors import InputError
from conro.store.alerts.log import ALERT_FILES, ALERTS, all_alerts
from conro.store.alerts.revisions import Finding
from conro.store.alerts.standing import Triage
from conro.store.files.json_lines import json_line, read_json_lines
from conro.store.files.locations import Changes
from conro.store.workdir import Workdir

SHORTEST_ID = 6


def alert_changes(workdir: Workdir) -> Changes[list[Finding]]:
    return Changes(workdir / ALERTS, f"*/{ALERT_FILES}", read_json_lines)


def follow_alerts(workdir: Workdir, suppressed_too: bool = True) -> Iterator[list[bytes]]:
    """Each time it is asked, give the lines of every file that has changed since; the first time, of all files."""
    files = alert_changes(workdir)
    while True:
        findings = [finding for its in files.look().values() for finding in its or ()]
        if findings and not suppressed_too:
            triage = Triage.of(workdir)
            findings = [finding for finding in findings if not triage.alert(finding).suppression]
        yield [json_line(finding) for finding in findings]


def find_alert(workdir: Workdir, start_of_id: str, advice: str = "") -> Finding:
    """Return the last revision of the one alert whose id begins so."""
    found = [finding for id_, finding in all_alerts(workdir).items() if id_.startswith(start_of_id.lower())]
    if len(found) != 1 or len(start_of_id) < SHORTEST_ID:
        raise InputError(
            f'{len(found)} alerts have an id that starts with "{start_of_id}"; '
            f"give {SHORTEST_ID} or more characters of one{advice}"
        )
    return found[0]
