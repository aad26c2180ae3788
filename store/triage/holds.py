"""Holds: the people whose sessions must outlast the retention."""

from conro.store.files.entries import add_entry, entries
from conro.store.triage.audit import Act, audit, now
from conro.store.workdir import Workdir

HOLD = "hold"
RELEASE = "hold released"
HOLDS = "desk/holds"


def set_hold(workdir: Workdir, user: str, is_held: bool, by: str, why: str) -> None:
    """Put a person on hold, or release them."""
    act = Act(now(), by, HOLD if is_held else RELEASE, user, why)
    audit(workdir, act)
    add_entry(workdir / HOLDS, act.at, act)


def latest_hold_acts(workdir: Workdir) -> dict[str, Act]:
    """Return the last hold or release of each person who has had one."""
    return {act.user: act for act in entries(workdir / HOLDS, Act)}


def holds(workdir: Workdir) -> dict[str, Act]:
    """Return the holds that are in force, by user."""
    return {user: act for user, act in latest_hold_acts(workdir).items() if act.what == HOLD}
