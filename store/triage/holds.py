"""People whose sessions must outlast the retention."""

from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit, now
from conro.store.workdir import Workdir

HOLD, RELEASE = "hold", "hold released"
_FOLDER = "desk/holds"


def set_hold(workdir: Workdir, user: str, is_held: bool, by: str, why: str) -> None:
    audit(workdir, act := Act(now(), by, HOLD if is_held else RELEASE, user, why))
    add_entry(workdir / _FOLDER, act.at, act)


def holds(workdir: Workdir) -> dict[str, Act]:
    latest = {act.user: act for act in entries(workdir / _FOLDER, Act)}
    return {user: act for user, act in latest.items() if act.what == HOLD}
