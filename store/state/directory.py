"""The directory and the watchlist as the workdir last saw them, so that later commands and workers find them there."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace

from conro.sessionizer.identity.directory import Directory, folded
from conro.store.files.notes import read_cached, read_note, write_note
from conro.store.state.erased import erased_at
from conro.store.workdir import Workdir

DIRECTORY = "state/directory.json"
LEAVERS = "state/leavers.json"

#: For each user, when they gave notice and when their last day is. Either may be unknown.
Leavers = Mapping[str, tuple[int | None, int | None]]


def known_directory(workdir: Workdir) -> Directory:
    return Directory(**read_note(workdir / DIRECTORY).get("directory", {}))


def remember_directory(workdir: Workdir, directory: Directory) -> None:
    """Replace the known names by the directory's. What is known of people who have left is kept, unless erased."""
    known = known_directory(workdir)
    merged = Directory(people=known.people) | directory
    merged = _without(merged, _erased_among(workdir, set(merged.users.values()).union(merged.people)))
    if directory and merged != known:
        write_note(workdir / DIRECTORY, {"directory": asdict(merged)})


def forget_in_directory(workdir: Workdir, user: str) -> None:
    """Remove a person's entry, their other names, their place as a manager and their row of the watchlist."""
    if directory := known_directory(workdir):
        write_note(workdir / DIRECTORY, {"directory": asdict(_without(directory, {user}))})
    remember_leavers(workdir, known_leavers(workdir))


def _erased_among(workdir: Workdir, users: Collection[str]) -> set[str]:
    return {user for user, at in zip(users, erased_at(workdir, list(users)), strict=True) if at >= 0}


def _without(directory: Directory, users: set[str]) -> Directory:
    if not users:
        return directory
    names = {alias for alias, owner in directory.users.items() if owner in users}
    names |= {folded(directory.people[user].get("name", user)) for user in users & directory.people.keys()}
    people = {
        user: {column: text for column, text in about.items() if column != "manager" or folded(text) not in names}
        for user, about in directory.people.items()
        if user not in users
    }
    others = {alias: owner for alias, owner in directory.users.items() if owner not in users}
    return replace(directory, users=others, people=people)


def known_people(workdir: Workdir) -> dict[str, dict[str, str]]:
    return read_cached(workdir / DIRECTORY).get("directory", {}).get("people", {})


def known_leavers(workdir: Workdir) -> Leavers:
    return {user: (notice, last) for user, (notice, last) in read_cached(workdir / LEAVERS).get("leavers", {}).items()}


def remember_leavers(workdir: Workdir, leavers: Leavers) -> None:
    erased = _erased_among(workdir, leavers.keys())
    leavers = {user: dates for user, dates in leavers.items() if user not in erased}
    if leavers != known_leavers(workdir):
        write_note(workdir / LEAVERS, {"leavers": leavers})
