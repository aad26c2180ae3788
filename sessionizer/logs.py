"""The five logs: their names, and their columns in each CERT release."""

import re
from pathlib import PurePosixPath

LOGS = ("logon", "device", "file", "email", "http")

R1_PREFIX = "DTAA/"  # before each user of release 1. Other prefixes stay: they may tell two people apart.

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

#: The columns without which a log means nothing.
REQUIRED = {
    "logon": ("date", "user", "activity"),
    "device": ("date", "user", "activity"),
    "file": ("date", "user", "filename"),
    "email": ("date", "to", "from"),
    "http": ("date", "user", "url"),
}

#: Every column that is read. `content` never is: what people wrote and saw stays out of the workdir.
READ = frozenset(name for layouts in LAYOUTS.values() for layout in layouts.values() for name in layout) - {"content"}

_FILE_NAME = re.compile(rf"({'|'.join(LOGS)})(?![a-z]).*\.(csv|tsv|txt|log|jsonl?)(\.\d+)?(\.(gz|bz2|xz|zst))?")


def log_of(path: str) -> str | None:
    """The log that a file holds, by its name: `http.csv`, `HTTP-2010-06.csv.gz`."""
    match = _FILE_NAME.fullmatch(PurePosixPath(path).name.lower())
    return match[1] if match else None
