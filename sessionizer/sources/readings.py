"""What a record that says what it is (OCSF, a Windows event) is read into, one at a time."""

from dataclasses import dataclass
from typing import Any

#: Interactive, remote desktop, and either with cached credentials.
INTERACTIVE_LOGONS = ("2", "10", "11", "12")
#: As a logoff's logon id: it closes whatever session is open, but opens none.
ANY_LOGON = "*"
_NOTHING: dict[str, Any] = {}


@dataclass(slots=True)
class Reading:
    """All of it as text, as a CSV would have it."""

    source: str
    id: str
    date: str
    user: str
    pc: str
    activity: str = ""  # an Action's name
    target: str = ""
    sender: str = ""
    size: str = ""
    attachments: str = ""
    logon_ids: str = ""


class Ignored(str):
    """Why a sound record gives no event."""


def part(record: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under a key, or an empty one."""
    return found if type(found := record.get(key)) is dict else _NOTHING


def text(value: Any) -> str:
    """A value as text: a list is joined by ";", and an object is nothing."""
    if value is None:
        return ""
    if type(value) is str:
        return "" if value == "-" else value.strip()
    if type(value) is int:
        return str(value)
    if type(value) is list:
        return ";".join(str(item) for item in value if isinstance(item, str | int | float))
    if type(value) is float and value.is_integer():
        return str(int(value))
    return "" if type(value) is dict else str(value)


def account(domain: str, name: str) -> str:
    return f"{domain}\\{name}" if domain and name and "@" not in name and "\\" not in name else name


def file_action(kind: str, removable: bool) -> str:
    """`kind` is open, write or delete."""
    return {"open": "read_from_drive", "write": "copy_to_drive"}.get(kind if removable else "", f"file_{kind}")


def windows_access(mask: str) -> str | None:
    """What an access mask did to a file's contents, if anything."""
    rights = sum(int(part, 16) for part in mask.split(";") if part[:2].lower() == "0x")
    return "write" if rights & 0x6 else "delete" if rights & 0x10000 else "open" if rights & 0x1 else None
