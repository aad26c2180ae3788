"""The stored alerts: a line for each revision, in `alerts/DAY/SHARD.jsonl` by the day of the alert's first event."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from conro.store.alerts.revisions import Finding, latest_revisions
from conro.store.files.days import day_folder, day_folders_between
from conro.store.files.json_lines import as_json_lines, read_json_lines
from conro.store.files.locations import Location, listing, put
from conro.store.workdir import Workdir

ALERTS = "alerts"
ALERT_FILES = "[0-9][0-9][0-9].jsonl"


def append_alerts(workdir: Workdir, shard: int, revisions: Iterable[Finding]) -> None:
    """Add revisions to a shard's files, which take one writer at a time. No line is ever changed or removed."""
    by_file: dict[Location, list[Finding]] = defaultdict(list)
    for finding in revisions:
        folder = day_folder(workdir / ALERTS, finding["unmapped"]["first_event"]["time"])
        by_file[folder / f"{shard:03}.jsonl"].append(finding)
    for path, findings in by_file.items():
        stored: list[Finding] = []
        with suppress(FileNotFoundError):
            stored = read_json_lines(path)
        known = {finding["metadata"]["uid"] for finding in stored}
        put(path, as_json_lines(stored + [finding for finding in findings if finding["metadata"]["uid"] not in known]))


def alerts_between(workdir: Workdir, since: int, until: int) -> dict[str, Finding]:
    """Return the last revision of each alert whose first event lies on the days from `since` to `until`."""
    folders = day_folders_between(workdir / ALERTS, since, until)
    paths = (path for folder in folders for path in listing(folder, ALERT_FILES))
    return latest_revisions(finding for path in paths for finding in read_json_lines(path))


def alert_files(workdir: Workdir) -> list[Location]:
    return listing(workdir / ALERTS, f"*/{ALERT_FILES}")


def all_alerts(workdir: Workdir) -> dict[str, Finding]:
    """Return the last revision of every alert."""
    return latest_revisions(finding for path in alert_files(workdir) for finding in read_json_lines(path))
