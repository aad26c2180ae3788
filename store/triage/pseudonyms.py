"""The pseudonyms under which people and hosts are shown, which are the same on the page and in notifications."""

import hmac
import secrets

from conro.store.files.locks import locked
from conro.store.files.notes import read_note, write_note
from conro.store.workdir import Workdir

KEY = "desk/pseudonyms.json"


class Pseudonyms:
    def __init__(self, workdir: Workdir) -> None:
        """Read the workdir's secret key, and make one if there is none."""
        if not read_note(workdir / KEY):
            with locked(workdir / "desk/pseudonyms.lock"):
                if not read_note(workdir / KEY):
                    write_note(workdir / KEY, {"key": secrets.token_hex()})
        self._key = read_note(workdir / KEY)["key"].encode()

    def tag(self, name: str) -> str:
        """Return the six characters that people read. In a large organisation, a few people share them."""
        return self.handle(name)[:6].upper()

    def handle(self, name: str) -> str:
        """Return the longer form, which is unique and stands for a person in the page's addresses."""
        return hmac.digest(self._key, name.encode(), "sha256").hex()[:20]
