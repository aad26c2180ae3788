"""One event, and the words for it."""

from dataclasses import dataclass, fields
from typing import Any

from conro.console.plurals import counted
from conro.sessionizer.actions import ACTION_NAMES, MAIL, Action
from conro.sessionizer.events import Outcome, Unit

#: What one and several events of an action are called. An action that is not listed goes by its name.
_NOUNS = {
    Action.CONNECT: ("drive connected", "drives connected"),
    Action.DISCONNECT: ("drive removed", "drives removed"),
    Action.SEND: ("mail sent", "mails sent"),
    Action.RECEIVE: ("mail received", "mails received"),
    Action.COPY_TO_DRIVE: ("file to a drive", "files to a drive"),
    Action.READ_FROM_DRIVE: ("file from a drive", "files from a drive"),
    Action.FILE_OPEN: ("file opened", "files opened"),
    Action.FILE_WRITE: ("file written", "files written"),
    Action.FILE_COPY: ("file copied", "files copied"),
    Action.FILE_DELETE: ("file deleted", "files deleted"),
    Action.SIGN_IN: ("sign-in", "sign-ins"),
    Action.USE_CREDENTIALS: ("use of other credentials", "uses of other credentials"),
    Action.FILE_DOWNLOAD: ("file downloaded", "files downloaded"),
    Action.FILE_SYNC: ("file synchronised", "files synchronised"),
    Action.FILE_UPLOAD: ("file uploaded", "files uploaded"),
    Action.SHARE_LINK: ("public link", "public links"),
    Action.FORWARD: ("forwarding rule", "forwarding rules"),
    Action.PRINT: ("print job", "print jobs"),
    Action.RUN: ("program run", "programs run"),
    Action.CLONE: ("repository cloned", "repositories cloned"),
    Action.QUERY: ("look-up", "look-ups"),
    Action.GRANT: ("change of permissions", "changes of permissions"),
    Action.CLEAR_LOG: ("log cleared", "logs cleared"),
}
#: The fields that follow an event's time and action in an export. Scripts rely on their order, so new ones go last.
RECORD_FIELDS = (
    *("id", "source", "inferred", "target", "sender", "amount", "attachments"),
    *("unit", "outcome", "address", "country", "resource", "destination"),
)
_BYTE_UNITS = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("KB", 1e3))


@dataclass(frozen=True)
class Event:
    time: int
    action: int
    id: str = ""
    source: str = ""
    inferred: bool = False
    target: str = ""
    sender: str = ""
    attachments: str = ""
    amount: int = 0
    unit: int = Unit.BYTES
    outcome: int = Outcome.SUCCESS
    address: str = ""
    country: str = ""
    resource: str = ""
    destination: str = ""

    @classmethod
    def of(cls, row: dict[str, Any]) -> "Event":
        return cls(*(row[name] for name in EVENT_FIELDS))

    def as_record(self) -> dict[str, Any]:
        """Return the fields as an export and a search give them, with names in place of numbers."""
        record = {"time": self.time, "action": ACTION_NAMES[self.action]}
        record |= {name: getattr(self, name) for name in RECORD_FIELDS}
        return record | {"unit": Unit(self.unit).name.lower(), "outcome": Outcome(self.outcome).name.lower()}

    def in_words(self, detail: str) -> str:
        """Tell the event in one line, for a terminal."""
        remarks = ["(failed or blocked)" if self.has_failed else "", "(inferred)" if self.inferred else ""]
        return " ".join(filter(None, [self.verb, *remarks, detail]))

    @property
    def verb(self) -> str:
        return Action(self.action).verb

    @property
    def has_failed(self) -> bool:
        return self.outcome == Outcome.FAILURE

    @property
    def size(self) -> str:
        return quantity(self.amount, self.unit) if self.amount else ""

    @property
    def detail(self) -> str:
        """All that the log says of it, to follow the verb."""
        target = self.target.replace(";", "; ") if self.action in MAIL else self.target
        parts = [
            target,
            f"from {self.sender}" if self.sender else "",
            f"in {self.resource}" if self.resource not in target else "",
            f"to {self.destination}" if self.destination not in target else "",
            f"attachments: {self.attachments}" if self.attachments not in ("", "0") else "",
            self.size,
            f"from {self.address}" if self.address else "",
            f"country {self.country}" if self.country else "",
        ]
        return " · ".join(filter(None, parts))


EVENT_FIELDS = [field.name for field in fields(Event)]


def nouns_of(action: int) -> tuple[str, str]:
    name = Action(action).name.lower().replace("_", " ")
    return _NOUNS.get(Action(action), (name, f"{name}s"))


def quantity(amount: float, unit: int) -> str:
    """Say "2.1 GB" or "14 pages"."""
    if unit == Unit.BYTES:
        for name, size in _BYTE_UNITS:
            if amount >= size:
                return f"{amount / size:.1f} {name}" if amount < 10 * size else f"{amount / size:,.0f} {name}"
    return counted(amount, Unit(unit).name.lower().removesuffix("s"))
