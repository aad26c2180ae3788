"""The mail addresses that an archive's LDAP files gave, kept for a stream whose mail names no user either."""

from collections.abc import Mapping

from conro.store.notes import read_note, write_note
from conro.store.workdir import Workdir

_FILE = "state/addresses.json"


def known_addresses(workdir: Workdir) -> dict[str, str]:
    return read_note(workdir / _FILE).get("users", {})


def remember_addresses(workdir: Workdir, addresses: Mapping[str, str]) -> None:
    if addresses:
        write_note(workdir / _FILE, {"users": known_addresses(workdir) | dict(addresses)})
