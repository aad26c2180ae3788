"""Who has been erased and when, so that logs which are read again do not bring them back.

A name is kept only as a keyed hash. It can be checked against a name that one already has, and reveals none.
"""

import hmac
import secrets
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.store.files.locations import Location, listing
from conro.store.files.notes import read_as, read_cached, write_note
from conro.store.workdir import Workdir

_ERASED = "state/erased.json"
_REQUESTS = "state/erasing"


@dataclass(frozen=True)
class ErasureRequest:
    """It is stored from the moment that an erasure is confirmed until that is complete."""

    user: str
    at: int
    by: str
    why: str

    def path(self, workdir: Workdir) -> Location:
        return workdir / _REQUESTS / f"{self.at:015}.json"

    def write(self, workdir: Workdir) -> None:
        write_note(self.path(workdir), asdict(self))


def erasure_requests(workdir: Workdir) -> list[ErasureRequest]:
    found = (read_as(path, ErasureRequest) for path in listing(workdir / _REQUESTS, "[0-9]*.json"))
    return [request for request in found if request]


def note_erased(workdir: Workdir, names: Collection[str], at: int) -> None:
    """Record all of a person's names, since the directory will no longer resolve them. The caller holds the lock."""
    note = read_cached(workdir / _ERASED) or {"key": secrets.token_hex(), "people": {}}
    write_note(
        workdir / _ERASED, note | {"people": note["people"] | {_hashed(note["key"], name): at for name in names}}
    )


def erased_at(workdir: Workdir, users: list[str]) -> list[int]:
    """Return when each user was erased, or -1."""
    note = read_cached(workdir / _ERASED)
    return [note["people"].get(_hashed(note["key"], user), -1) for user in users] if note else [-1] * len(users)


def erased_rows(workdir: Workdir, events: pa.Table) -> np.ndarray:
    """Mark the events that their user's erasure covers. What somebody does after being erased is watched again."""
    if not read_cached(workdir / _ERASED):
        return np.zeros(len(events), bool)
    codes, users = numbered(events["user"])
    return millis(events["time"]) <= np.array(erased_at(workdir, users.to_pylist()), np.int64)[codes]


@lru_cache(maxsize=1 << 17)
def _hashed(key: str, user: str) -> str:
    return hmac.digest(key.encode(), user.encode(), "sha256").hex()
