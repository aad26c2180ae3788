"""Removes what the desk stores about one person."""

import re

from conro.store.files.locations import listing
from conro.store.files.notes import read_note
from conro.store.state.directory import known_directory
from conro.store.triage.audit import ERASURE, Act, erase_from_audit, now
from conro.store.triage.cases import CASES
from conro.store.triage.holds import HOLDS
from conro.store.workdir import Workdir


def forget_person(workdir: Workdir, user: str, by: str = "", why: str = "") -> None:
    """Remove a person's case entries and past holds, and their name and free text from the audit log.

    It adds the one audit entry of the erasure. Call it while the workdir's directory still has the person, so that
    their other names are found too.
    """
    for folder in CASES, HOLDS:
        for path in listing(workdir / folder, "[0-9]*.json"):
            if read_note(path).get("user") == user:
                path.unlink(missing_ok=True)
    erase_from_audit(workdir, Act(now(), by, ERASURE, user, why), name_pattern(workdir, user))


def name_pattern(workdir: Workdir, user: str) -> re.Pattern[str]:
    """Match the person's account, their aliases, and their full name in either order."""
    directory = known_directory(workdir)
    aliases = {user, *(alias for alias, owner in directory.users.items() if owner == user)}
    patterns = [re.escape(alias) for alias in sorted(aliases, key=len, reverse=True)]
    words = re.findall(r"[^\W_]+", directory.people.get(user, {}).get("name", ""))
    if words:
        orders = words, [words[-1], *words[:-1]], [*words[1:], words[0]]
        patterns += [r"[\W_]+".join(order) for order in orders]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])", re.IGNORECASE)
