"""The one shape that every log is read into."""

from collections.abc import Mapping
from datetime import timedelta
from enum import IntEnum
from functools import cache
from typing import Any

import pyarrow as pa

from conro.sessionizer.columnar.columns import blank_column
from conro.sessionizer.stamps import STAMPS

SECOND = 1000  # Times are milliseconds since 1970, in UTC.
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 2**47

TIME = pa.timestamp("ms", "UTC")
#: As a logoff's logon id, this closes whatever session is open, but opens none.
ANY_LOGON = "*"


class Outcome(IntEnum):
    SUCCESS = 0
    FAILURE = 1  # The attempt failed, or a control blocked it.


class Unit(IntEnum):
    BYTES = 0
    PAGES = 1
    ROWS = 2


class ResourceKind(IntEnum):
    """Stored sessions hold these numbers, so a new kind takes the next free one."""

    NONE = 0
    SITE = 1
    FOLDER = 2
    REPOSITORY = 3
    APPLICATION = 4
    PROGRAM = 5
    HOST = 6
    DRIVE = 7
    MAIL_ADDRESS = 8
    RECORDS = 9


#: What a log says of an event. Two events that agree on all of these are one event, delivered twice.
#: No field is ever null: what the log does not say is an empty text or a zero.
LOGGED = pa.schema(
    {
        "user": pa.string(),  # It is empty until it is inferred, where the log names nobody.
        "pc": pa.string(),
        "time": TIME,
        "action": pa.uint8(),  # an Action
        "id": pa.string(),
        "target": pa.string(),  # the URL, the file, the drive, a mail's recipients or the addresses of a logon's host
        "sender": pa.string(),  # of a mail
        "attachments": pa.string(),  # a count or a list of names, as logged
        "amount": pa.int64(),  # how much was moved
        "unit": pa.uint8(),  # the amount's Unit
        "outcome": pa.uint8(),  # an Outcome
        "address": pa.string(),  # the IP address from which the person acted
        "country": pa.string(),  # of that address, as two capital letters
        "resource_kind": pa.uint8(),  # a ResourceKind
        "resource": pa.string(),  # what holds the target, where the log names it and the target alone does not show it
        "destination": pa.string(),  # where the target went: a share's recipients, a site, a drive or a printer
        # the ids that a logon opens, or the one that a logoff is confined to; after a space, an Entra ID account's SID
        "logon_ids": pa.string(),
        "source": pa.string(),  # the log's name
    }
)
#: What conro notes of an event as it takes it in.
_NOTED = pa.schema(
    {
        "inferred": pa.bool_(),  # It is true if the user is only whoever was logged on there.
        "added": pa.int64(),  # If the event joined time that had been scored already, this is when, on the wall clock.
    }
)
EVENTS = pa.schema([*LOGGED, *_NOTED, *STAMPS])


def in_millis(span: timedelta) -> int:
    return span // timedelta(milliseconds=1)


@cache
def no_events() -> pa.Table:
    return EVENTS.empty_table()


def events_from(columns: Mapping[str, Any]) -> pa.Table:
    """Make events of the given columns, which include `time`. The fields that are not given are blank."""
    length = len(columns["time"])
    filled = [columns[field.name] if field.name in columns else blank_column(field.type, length) for field in EVENTS]
    return pa.table(filled, schema=EVENTS)


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def with_fields(events: pa.Table, **columns: Any) -> pa.Table:
    """Replace some fields of the events. The others stay as they are, dictionary-encoded or not."""
    for name, column in columns.items():
        field = EVENTS.field(name)
        values = column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column, field.type)
        events = events.set_column(events.schema.get_field_index(name), name, values)
    return events
