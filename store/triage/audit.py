"""Who did what about whom: verdicts, reveals, exports, suppressions and holds."""

import time
from dataclasses import dataclass

from conro.store.files.entries import add_entry, entries
from conro.store.workdir import Workdir


@dataclass(frozen=True)
class Act:
    at: int
    by: str
    what: str
    user: str = ""
    detail: str = ""


def now() -> int:
    return int(time.time() * 1000)


def audit(workdir: Workdir, act: Act) -> None:
    """Call it before the act, so that none happens unrecorded."""
    add_entry(workdir / "audit", act.at, act)


def audit_trail(workdir: Workdir, last: int = 0) -> list[Act]:
    return entries(workdir / "audit", Act, last)
