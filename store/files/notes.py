"""Small JSON files, each with its format: written whole, and refused if they are damaged or of a later release."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, put

FORMAT = 1

Built = TypeVar("Built")


def write_note(path: Location, note: Mapping[str, Any]) -> None:
    put(path, json.dumps({"format": FORMAT, **note}).encode() + b"\n")


def read_note(path: Location) -> dict[str, Any]:
    """Empty if there is none."""
    return read_as(path, dict) or {}


def read_as(path: Location, build: Callable[..., Built]) -> Built | None:
    """`build` is given the note's fields."""
    try:
        note = json.loads(path.read_bytes())
        if (found := note.pop("format")) != FORMAT:
            raise InputError(f"{path}: of format {found}; upgrade conro to read it")
        return build(**note)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged: {error}") from error
