"""The one shape that every log is read into."""

from datetime import timedelta
from enum import IntEnum

import pyarrow as pa

SECOND = 1000  # times are milliseconds since 1970, in UTC
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 2**47

TIME = pa.timestamp("ms", "UTC")


class Action(IntEnum):
    """What a person did. Checkpoints hold these numbers, so a new action goes last."""

    LOGON = 0
    LOGOFF = 1
    CONNECT = 2
    DISCONNECT = 3
    VISIT = 4
    DOWNLOAD = 5
    UPLOAD = 6
    SEND = 7
    RECEIVE = 8
    COPY_TO_DRIVE = 9
    READ_FROM_DRIVE = 10
    FILE_OPEN = 11
    FILE_WRITE = 12
    FILE_COPY = 13
    FILE_DELETE = 14


ACTION_NAMES = [action.name.lower() for action in Action]

EVENTS = pa.schema(
    {
        "user": pa.string(),
        "pc": pa.string(),  # empty where the log names no host
        "time": TIME,
        "action": pa.uint8(),
        "id": pa.string(),
        "target": pa.string(),  # the URL, the file, the drive's folders, or the recipients joined by ";"
        "sender": pa.string(),
        "size": pa.string(),
        "attachments": pa.string(),  # a count or a list of names, as logged
    }
)


def in_millis(span: timedelta) -> int:
    return span // timedelta(milliseconds=1)


def no_events() -> pa.Table:
    return EVENTS.empty_table()
