"""Shows people and hosts under pseudonyms until an analyst reveals one."""

import hmac
import re
import secrets

from conro.console.desk.desk import Desk
from conro.store.files.notes import read_note, write_note

_KEY = "desk/pseudonyms.json"
_ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]*\w")
_WORD = re.compile(r"\w+(?:[.-]\w+)*")


class Mask:
    """Reveals last until the server stops."""

    def __init__(self, desk: Desk, is_on: bool) -> None:
        self._desk, self.is_on = desk, is_on
        self.revealed: set[str] = set()
        self._users: dict[str, str] = {}  # by the name of their account alone
        self._hosts: set[str] = set()
        self._sessions = -1
        if is_on and not read_note(desk.workdir / _KEY):
            write_note(desk.workdir / _KEY, {"key": secrets.token_hex()})
        self._key = read_note(desk.workdir / _KEY).get("key", "").encode()
        self.refresh()

    def refresh(self) -> None:
        if self.is_on and self._sessions != len(index := self._desk.index):
            self._users = {user.rpartition("\\")[2].partition("@")[0]: user for user in index.names("user")}
            self._hosts, self._sessions = index.names("pc"), len(index)

    def hides(self, user: str) -> bool:
        return self.is_on and user not in self.revealed

    def person(self, user: str) -> str:
        if self.hides(user):
            return f"Person {self._tag(user)}"
        return f"{name} ({user})" if (name := self._desk.about(user).get("name")) else user

    def about(self, user: str) -> dict[str, str]:
        """A manager or a department would give a person away. The role is needed to judge."""
        return {key: text for key, text in self._desk.about(user).items() if key == "role" or not self.hides(user)}

    def host(self, pc: str, user: str) -> str:
        """As seen in that user's case."""
        return "an unknown host" if not pc else f"Host {self._tag(pc)}" if self.hides(user) else pc

    def text(self, text: str, user: str) -> str:
        """Text from that user's case, without the names and addresses of people who have not been revealed."""
        if not self.hides(user):
            return text
        names, own = self._desk.parser.names, self._desk.about(user).get("name", "")

        def address(found: re.Match[str]) -> str:  # a private address names its owner too
            return f"[{self.person(who)}]" if (who := names.sender(found[0])) else f"…@{found[0].partition('@')[2]}"

        def word(found: re.Match[str]) -> str:
            name = found[0].upper()
            if who := self._users.get(name) or names.directory.users.get(name):
                return f"[{self.person(who)}]"
            if name in self._hosts or name in names.directory.hosts:
                return f"[{self.host(names.host(name), user)}]"
            parts = re.split(r"([._-])", found[0])
            return "".join("…" if part.upper() in given_away else part for part in parts)

        given_away = {part for part in own.upper().split() if len(part) > 2} | {user.rpartition("\\")[2]}
        pieces = re.split(f"({_ADDRESS.pattern})", text)
        return "".join(_ADDRESS.sub(address, p) if k % 2 else _WORD.sub(word, p) for k, p in enumerate(pieces))

    def _tag(self, name: str) -> str:
        return hmac.digest(self._key, name.encode(), "sha256").hex()[:6].upper()
