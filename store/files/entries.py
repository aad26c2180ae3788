"""Folders that are only ever added to, a file for each entry: any process may write, and a repeat lands on itself."""

import json
from collections.abc import Callable
from dataclasses import asdict
from hashlib import blake2b
from typing import Any, TypeVar

from conro.store.files.locations import Location, listing
from conro.store.files.notes import read_as, read_note, write_note

Entry = TypeVar("Entry")

_read: dict[Location, Any] = {}  # an entry never changes


def add_entry(folder: Location, time: int, entry: Any, tie: str = "") -> None:
    """Add a dataclass. `tie` orders the entries of one millisecond."""
    digest = blake2b(json.dumps(fields := asdict(entry)).encode(), digest_size=6).hexdigest()
    write_note(folder / f"{time:015}-{tie.zfill(12)}-{digest}.json", fields)


def drop_entries(folder: Location, which: Callable[[dict[str, Any]], bool]) -> None:
    """Remove the entries whose fields `which` marks. Only a retention or an erasure may."""
    for path in listing(folder, "[0-9]*.json"):
        if (fields := read_note(path)) and which(fields):
            path.unlink(missing_ok=True)


def entries(folder: Location, build: Callable[..., Entry], last: int = 0) -> list[Entry]:
    """Return all the entries, or the `last` so many, the earliest first."""
    paths = listing(folder, "[0-9]*.json")[-last:]
    _read.update({path: read_as(path, build) for path in paths if path not in _read})
    return [_read[path] for path in paths if _read[path] is not None]  # One may have just been erased.
