"""The directory and the watchlist as the workdir last saw them, so that later commands and workers find them there."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from conro.sessionizer.identity.directory import Directory
from conro.store.files.locations import Location
from conro.store.files.notes import read_note, write_note
from conro.store.workdir import Workdir

DIRECTORY = "state/directory.json"
LEAVERS = "state/leavers.json"

#: For each user, when they gave notice and when their last day is. Either may be unknown.
Leavers = Mapping[str, tuple[int | None, int | None]]


def known_directory(workdir: Workdir) -> Directory:
    return Directory(**read_note(workdir / DIRECTORY).get("directory", {}))


def remember_directory(workdir: Workdir, directory: Directory) -> None:
    """Replace the known names by the directory's. What is known of people who have left is kept."""
    known = known_directory(workdir)
    merged = Directory(people=known.people) | directory
    if directory and merged != known:
        write_note(workdir / DIRECTORY, {"directory": asdict(merged)})


def known_people(workdir: Workdir) -> dict[str, dict[str, str]]:
    return _current(workdir / DIRECTORY).get("directory", {}).get("people", {})


def known_leavers(workdir: Workdir) -> Leavers:
    return {user: (notice, last) for user, (notice, last) in _current(workdir / LEAVERS).get("leavers", {}).items()}


def remember_leavers(workdir: Workdir, leavers: Leavers) -> None:
    if leavers != known_leavers(workdir):
        write_note(workdir / LEAVERS, {"leavers": leavers})


def _current(path: Location) -> dict[str, Any]:
    """Read a note, which is parsed again only when it has changed."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return {}
    return _parsed(path, (status.st_ino, status.st_mtime, status.st_size))


@lru_cache(maxsize=4)
def _parsed(path: Location, version: object) -> dict[str, Any]:
    return read_note(path)
