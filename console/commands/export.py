"""`conro export`"""

from pathlib import Path

from conro.console.desk.desk import Desk
from conro.console.desk.evidence import evidence
from conro.console.preparation import Setup
from conro.console.terminal import say
from conro.sessionizer.errors import InputError
from conro.store.files.locations import put


def export(setup: Setup, user: str, start: str, end: str, out: Path, by: str) -> None:
    if out.is_file() or any(out.glob("*")):
        raise InputError(f"{out} is not an empty folder; evidence is never written over, or among other files")
    files = evidence(Desk(setup), setup.person(user), start, end, by)
    for name, data in files.items():
        put(out.absolute() / name, data)
    say(*(str(out / name) for name in files))
