"""The mail addresses that an archive's LDAP files gave, kept for a stream whose mail names no user either."""

import json
from collections.abc import Mapping

from conro.store.files import put
from conro.store.workdir import Workdir

FORMAT = 1
_FILE = "state/addresses.json"


def known_addresses(workdir: Workdir) -> dict[str, str]:
    return json.loads((workdir / _FILE).read_bytes())["users"] if (workdir / _FILE).exists() else {}


def remember_addresses(workdir: Workdir, addresses: Mapping[str, str]) -> None:
    if addresses:
        put(
            workdir / _FILE,
            json.dumps({"format": FORMAT, "users": known_addresses(workdir) | dict(addresses)}).encode(),
        )
