"""The audit log: who did what about whom. Any process may add to it.

An entry names the watched person by a pseudonym, which is made with a key of that person's own. Once the key is
erased, nothing leads from the pseudonym back to them.
"""

import hmac
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from conro.store.files.locations import Location, listing
from conro.store.files.locks import locked
from conro.store.files.notes import read_as, read_note, write_note
from conro.store.triage.audit_chain import Chain, Link
from conro.store.workdir import Workdir

FOLDER = "audit"
KEYS = "desk/audit-keys.json"
ERASURE = "erasure"
#: This stands in for a person whose key has been erased. No account's name is in lower case.
ERASED = "an erased person"
_LOCK = "desk/audit.lock"
_UNCHAINED_FILES = "[0-9]*-*-*.json"


@dataclass(frozen=True)
class Act:
    at: int
    by: str
    what: str
    user: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Verification:
    entries: int
    last_hash: str
    faults: list[str]


def now() -> int:
    return int(time.time() * 1000)


def audit(workdir: Workdir, act: Act) -> None:
    """Record an act. Call this before the act, so that none happens unrecorded."""
    with _writing(workdir) as chain:
        chain.append(_link_of(workdir, act))


def audit_trail(workdir: Workdir, last: int = 0, skip: int = 0) -> list[Act]:
    """Return the acts, the earliest first: all of them, or the `last` so many before the latest `skip`."""
    chain = Chain(workdir / FOLDER)
    if not chain.has_begun():
        acts = [act for _, act in _unchained(workdir)]
        return acts[: max(len(acts) - skip, 0)][-last:]
    end = chain.last_number() - skip
    users = {"": ""} | _users_by_pseudonym(workdir)
    links = chain.links(end - last + 1 if last else 1, end)
    return [Act(link.at, link.by, link.what, users.get(link.user, ERASED), link.detail) for link in links]


def verify(workdir: Workdir, expected_hash: str = "") -> Verification:
    """Check the whole log. `expected_hash` is the last hash of an earlier check, which must still be in the chain."""
    with _writing(workdir) as chain:
        entries = chain.last_number()
        users = _users_by_pseudonym(workdir)
    faults = chain.faults()
    unexplained: dict[str, int] = {}
    erased: set[str] = set()
    last_hash = ""
    is_found = not expected_hash
    for link in chain.links(1, entries):
        if link.what == ERASURE:
            erased.add(link.user)
        elif link.user and link.user not in users:
            unexplained.setdefault(link.user, link.number)
        is_found = is_found or link.hash == expected_hash.strip().lower()
        last_hash = link.hash
    faults += [
        f"the key of the person in entry {number:,} has been changed or removed without an erasure"
        for pseudonym, number in unexplained.items()
        if pseudonym not in erased
    ]
    if not is_found:
        faults.append("no entry has the expected hash, so the log has been rewritten or cut short")
    return Verification(entries, last_hash, faults)


def erase_from_audit(workdir: Workdir, erasure: Act, names: re.Pattern[str]) -> None:
    """Record an erasure, blank the text of the entries about its person or with their `names`, and drop their key.

    If this is killed, calling it again finishes the work and adds no second entry.
    """
    with _writing(workdir) as chain:
        entry = _link_of(workdir, replace(erasure, what=ERASURE, detail=names.sub("…", erasure.detail)))
        theirs: list[Link] = []
        recorded: list[Link] = []
        for link in chain.links():
            if link.what == ERASURE and link.user == entry.user:
                recorded.append(link)
            elif not link.is_blanked and (link.user == entry.user or names.search(link.detail)):
                theirs.append(link)
        numbers = {link.number for link in theirs}.difference(*(link.erases for link in recorded))
        if numbers or not recorded:
            chain.append(replace(entry, erases=sorted(numbers)))
        for link in theirs:
            chain.blank(link)
        keys = _keys(workdir)
        del keys[erasure.user]
        write_note(workdir / KEYS, {"keys": keys})


@contextmanager
def _writing(workdir: Workdir) -> Iterator[Chain]:
    """Lock the log. The unchained entries that an earlier release wrote become the first of the chain."""
    chain = Chain(workdir / FOLDER)
    with locked(workdir / _LOCK):
        last = next(chain.links(chain.last_number()), None)
        if last is None or last.adopted:
            for path, act in _unchained(workdir):
                if last is None or path.name != last.adopted:
                    chain.append(replace(_link_of(workdir, act), adopted=path.name))
                path.unlink()
        yield chain


def _unchained(workdir: Workdir) -> list[tuple[Location, Act]]:
    found = [(path, read_as(path, Act)) for path in listing(workdir / FOLDER, _UNCHAINED_FILES)]
    return [(path, act) for path, act in found if act]


def _link_of(workdir: Workdir, act: Act) -> Link:
    """Put the person's pseudonym in place of their name, and make them a key if they have none."""
    if not act.user:
        return Link(act.at, act.by, act.what, "", act.detail)
    keys = _keys(workdir)
    if act.user not in keys:
        keys[act.user] = secrets.token_hex(16)
        write_note(workdir / KEYS, {"keys": keys})
    return Link(act.at, act.by, act.what, _pseudonym(act.user, keys[act.user]), act.detail)


def _keys(workdir: Workdir) -> dict[str, str]:
    return read_note(workdir / KEYS).get("keys", {})


def _pseudonym(user: str, key: str) -> str:
    return hmac.digest(key.encode(), user.encode(errors="backslashreplace"), "sha256").hex()[:20]


def _users_by_pseudonym(workdir: Workdir) -> dict[str, str]:
    return {_pseudonym(user, key): user for user, key in _keys(workdir).items()}
