"""CERT's five logs, and their columns in each release."""

from collections.abc import Collection

from conro.sessionizer.actions import MAIL, ON_FILES, WEB, Action

LOGS = ("logon", "device", "file", "email", "http")
#: The kind of log whose records may be of any action. The log of this name takes all that is known by its content.
MIXED = "events"

#: The actions that each of CERT's logs would hold.
ACTIONS_OF_LOG = {
    "logon": (Action.LOGON, Action.LOGOFF, Action.UNLOCK, Action.LOCK, Action.SIGN_IN),
    "device": (Action.CONNECT, Action.DISCONNECT),
    "file": ON_FILES,
    "email": MAIL,
    "http": WEB,
}

R1_PREFIX = "DTAA/"  # before each user of release 1

_WHO = "id,date,user,pc,"
_LAYOUTS = {
    "logon": [_WHO + "activity"],
    "device": [_WHO + "activity", _WHO + "file_tree,activity"],
    "file": [
        _WHO + "filename",
        _WHO + "filename,content",
        _WHO + "filename,activity,to_removable_media,from_removable_media,content",
    ],
    "email": [
        "id,date,to,from",
        "id,date,to,from,size,attachments,content",
        _WHO + "to,cc,bcc,from,size,attachments,content",
        _WHO + "to,cc,bcc,from,activity,size,attachments,content",
    ],
    "http": [_WHO + "url", _WHO + "url,content", _WHO + "url,activity,content"],
}

#: For a record with no header: each log's columns, by how many there are.
LAYOUTS = {
    log: {layout.count(",") + 1: tuple(layout.split(",")) for layout in layouts} for log, layouts in _LAYOUTS.items()
}

_SOMEONE = ("user", "pc", "ip")
#: Without one of each group of fields, a log means nothing.
REQUIRED: dict[str, tuple[tuple[str, ...], ...]] = {
    "logon": (("date",), ("user",), ("activity",)),
    "device": (("date",), _SOMEONE, ("activity",)),
    "file": (("date",), _SOMEONE, ("filename",)),
    "email": (("date",), ("to",), ("from",)),
    "http": (("date",), _SOMEONE, ("url",)),
    MIXED: (("date",), (*_SOMEONE, "from"), ("activity",)),
}

#: The fields of CERT's logs that are read. `content` never is: what people wrote and saw stays out of the workdir.
FIELDS = frozenset(
    {name for layouts in LAYOUTS.values() for layout in layouts.values() for name in layout} - {"content"} | {"ip"}
)


def lacking(kinds: Collection[str]) -> list[str]:
    """Name those of CERT's logs that no log of these kinds could stand for."""
    return [] if MIXED in kinds else [log for log in LOGS if log not in kinds]
