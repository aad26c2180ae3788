"""Who is behind each mail address, from CERT's LDAP files. Only releases 2 and 3 need it: their mail names no user."""

import csv
import io
from pathlib import PurePosixPath
from typing import IO

from conro.sessionizer.dialect import column_name
from conro.sessionizer.errors import InputError
from conro.sessionizer.files import reading


def is_directory_file(path: str) -> bool:
    parts = PurePosixPath(path.lower())
    return parts.parent.name == "ldap" and parts.suffix == ".csv" and not parts.name.startswith(".")


def read_addresses(name: str, stream: IO[bytes]) -> dict[str, str]:
    """Lower-case address -> user."""
    with reading(name):
        text = stream.read().decode("utf-8-sig", errors="replace")
    try:
        rows = [
            {column_name(key or ""): value for key, value in row.items()} for row in csv.DictReader(io.StringIO(text))
        ]
    except csv.Error as error:
        raise InputError(f"{name}: {error}") from error
    return {row["email"].lower(): row["user_id"] for row in rows if row.get("email") and row.get("user_id")}
