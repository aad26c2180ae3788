"""Reads the alerts of a workdir, as they are written."""

import json
from collections.abc import Iterator
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Changes
from conro.store.triage.suppressions import suppressing, suppressions
from conro.store.workdir import Workdir

SHORTEST_ID = 6


def alert_changes(workdir: Workdir) -> Changes[list[bytes]]:
    return Changes(workdir / "alerts", "*/[0-9]*.jsonl", lambda path: path.read_bytes().splitlines())


def follow_alerts(workdir: Workdir, suppressed_too: bool = True) -> Iterator[list[bytes]]:
    """Each time it is asked, the lines of every file that has changed since; at first, all of them."""
    files = alert_changes(workdir)
    while True:
        lines = [line for its in files.look().values() for line in its or ()]
        rules = [] if suppressed_too else suppressions(workdir)
        yield [line for line in lines if not rules or not suppressing(rules, json.loads(line))]


def find_alert(workdir: Workdir, id_: str, advice: str = "") -> dict[str, Any]:
    """By the start of its id."""
    wanted = f'"uid":"{id_.lower()}'.encode(errors="replace")
    candidates = (json.loads(line) for line in next(follow_alerts(workdir)) if wanted in line)
    found = [finding for finding in candidates if finding["finding_info"]["uid"].startswith(id_.lower())]
    if len(found) != 1 or len(id_) < SHORTEST_ID:
        raise InputError(
            f'{len(found)} alerts have an id that starts with "{id_}"; give {SHORTEST_ID} or more characters of one'
            + advice
        )
    return found[0]
