"""`conro export`"""

import json
from pathlib import Path

from conro.console.desk.desk import Desk
from conro.console.desk.evidence import evidence
from conro.console.plurals import counted
from conro.console.preparation import Setup
from conro.console.terminal import note, say, when
from conro.sessionizer.errors import InputError
from conro.store.files.locations import put


def export(setup: Setup, user: str, start: str, end: str, out: Path, by: str) -> None:
    if out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} is not an empty folder; evidence is never written over, or among other files")
    files = evidence(Desk(setup), setup.person(user), start, end, by)
    for name, data in files.items():
        put(out.absolute() / name, data)
    record = json.loads(files["evidence.json"])
    note(f"the range holds {counted(len(record['sessions']), 'stored session')}")
    if record["expired_before"]:
        note(f"the retention has removed this person's sessions before {when(record['expired_before'])}")
    expired = [alert for alert in record["alerts_without_sessions"] if not alert["ongoing"]]
    if expired:
        note(f"{len(expired):,} alerts in the range have outlived their sessions; they are listed without their events")
    if len(expired) < len(record["alerts_without_sessions"]):
        note("a session that has alerted is still going on, so its events are not stored yet; export it again later")
    say(*(str(out / name) for name in files))
