"""Small JSON files, each with its format: written whole, and refused if they are damaged or of a later release."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, put

#: The format of everything in a workdir. Notes of format 1 have the same fields or fewer, and are read as they are.
FORMAT = 2

Built = TypeVar("Built")


def write_note(path: Location, note: Mapping[str, Any]) -> None:
    put(path, json.dumps({"format": FORMAT, **note}).encode() + b"\n")


def read_note(path: Location) -> dict[str, Any]:
    """Return a note's fields, or none if there is no such file."""
    return read_as(path, dict) or {}


def read_cached(path: Location) -> dict[str, Any]:
    """Read a note, which is parsed again only when it has changed. The result must not be modified."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return {}
    return _parsed(path, (status.st_ino, status.st_mtime, status.st_size))


@lru_cache(maxsize=16)
def _parsed(path: Location, version: object) -> dict[str, Any]:
    return read_note(path)


def read_as(path: Location, build: Callable[..., Built]) -> Built | None:
    """Call `build` with the note's fields. Return None if there is no such file."""
    try:
        note = json.loads(path.read_bytes())
        if (found := note.pop("format")) not in range(1, FORMAT + 1):
            raise InputError(f"{path}: of format {found}; upgrade conro to read it")
        return build(**note)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged: {error}") from error
