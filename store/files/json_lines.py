"""Files of one JSON object a line."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, put

_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


class DamagedFile(InputError):
    """A file of the workdir is missing, cut short or altered."""

    @classmethod
    def at(cls, path: Location, fault: str) -> "DamagedFile":
        return cls(f"{path}: {fault}; restore it from a backup, or run `conro rebuild` on the workdir")


def json_line(record: dict[str, Any]) -> bytes:
    """Encode a record in ASCII, so that no text from a log can pass for a line end or a terminal's control code."""
    return _ENCODER.encode(record).encode()


def as_json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    return b"".join(json_line(record) + b"\n" for record in records)


def drop_lines(path: Location, which: Callable[[dict[str, Any]], bool]) -> None:
    """Remove the records that `which` marks, and the file if none is left."""
    records = read_json_lines(path)
    kept = [record for record in records if not which(record)]
    if not kept:
        path.unlink()
    elif len(kept) < len(records):
        put(path, as_json_lines(kept))


def read_json_lines(path: Location) -> list[dict[str, Any]]:
    """Read a file that was written whole, and so has at least one line."""
    records = []
    for number, line in enumerate(path.read_bytes().splitlines() or [b""], 1):
        try:
            records.append(dict(json.loads(line)))
        except (ValueError, TypeError) as error:
            raise DamagedFile.at(path, f"line {number} is damaged") from error
    return records
