"""Raw records of one log become events, or rejects with a reason."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.columns import millis
from conro.sessionizer.dates import UNREADABLE, Calendar
from conro.sessionizer.dialect import Dialect
from conro.sessionizer.events import EVENTS, HOUR, TIME, Action, no_events
from conro.sessionizer.lines import Lines
from conro.sessionizer.logs import LAYOUTS, R1_PREFIX
from conro.sessionizer.records import MOST_RECORD_BYTES, Columns, Faults, name_columns

#: Each log's activities. The one under None is meant where the log has no such column.
ACTIVITIES: dict[str, dict[str | None, Action]] = {
    "logon": {"logon": Action.LOGON, "logoff": Action.LOGOFF},
    "device": {
        "connect": Action.CONNECT,
        "insert": Action.CONNECT,
        "disconnect": Action.DISCONNECT,
        "remove": Action.DISCONNECT,
    },
    "http": {
        None: Action.VISIT,
        "www visit": Action.VISIT,
        "www download": Action.DOWNLOAD,
        "www upload": Action.UPLOAD,
    },
    "email": {None: Action.SEND, "send": Action.SEND, "receive": Action.RECEIVE, "view": Action.RECEIVE},
    "file": {
        None: Action.COPY_TO_DRIVE,
        "file open": Action.FILE_OPEN,
        "file write": Action.FILE_WRITE,
        "file copy": Action.FILE_COPY,
        "file delete": Action.FILE_DELETE,
    },
}
DRIVE_FLAGS = {"from_removable_media": Action.READ_FROM_DRIVE, "to_removable_media": Action.COPY_TO_DRIVE}
OTHER_DATE_ORDER = "day and month may be the other way round: see the setting day_first"


@dataclass(frozen=True)
class Reject:
    source: str  # a file, or a topic
    partition: int | None  # None for a file
    position: int  # the line, or the offset
    reason: str
    record: str


@dataclass(frozen=True)
class Block:
    """Consecutive records of one file or partition."""

    log: str
    source: str
    lines: Lines
    dialect: Dialect = field(default_factory=Dialect)
    partition: int | None = None

    @property
    def names_no_user(self) -> bool:
        """Whether this is mail of CERT's releases 2 and 3, going by its header or else its first record."""
        if self.log != "email" or self.dialect.header:
            return "user" not in (self.dialect.header or ["user"])
        return "user" not in LAYOUTS["email"].get(self.lines[:1].split(self.dialect.separator, 1).counts[0], ["user"])

    def reject(self, row: int, reason: str) -> Reject:
        record = self.lines.raw(row)[:MOST_RECORD_BYTES].decode(errors="backslashreplace")
        return Reject(self.source, self.partition, int(self.lines.positions[row]), reason, record)


@dataclass(frozen=True)
class Parsed:
    events: pa.Table  # in the order of the records
    rows: np.ndarray  # each event's row in its block
    rejects: list[Reject]
    ignored: int

    @property
    def times(self) -> np.ndarray:
        return millis(self.events["time"])


@dataclass(frozen=True)
class Parser:
    calendar: Calendar = field(default_factory=Calendar)
    addresses: Mapping[str, str] = field(default_factory=dict)  # lower-case address -> user, for mail that names none

    def parse(self, block: Block) -> Parsed:
        faults = Faults(len(block.lines))
        groups = list(name_columns(block.log, block.lines, block.dialect, faults))
        tables = [self._events(block.log, rows, columns, faults) for rows, columns in groups]
        events = pa.concat_tables(tables) if tables else no_events()
        rows = np.concatenate([np.zeros(0, np.int64), *(rows for rows, _ in groups)])
        if len(groups) > 1 or faults.dropped[rows].any():
            order = np.argsort(rows)
            order = order[~faults.dropped[rows[order]]]
            events, rows = events.take(order), rows[order]
        rejects = [block.reject(row, reason) for row, reason in sorted(faults.reasons.items())]
        return Parsed(events, rows, rejects, ignored=len(block.lines) - len(rows) - len(rejects))

    def _events(self, log: str, rows: np.ndarray, columns: Columns, faults: Faults) -> pa.Table:
        empty = pa.repeat("", len(rows))
        times = self._times(columns["date"], rows, faults)
        actions = _actions(log, columns, rows, faults)
        return pa.table(
            {
                "user": self._users(columns, rows, faults),
                "pc": columns.get("pc", empty),
                "time": pa.array(times, TIME),
                "action": actions,
                "id": columns.get("id", empty),
                "target": _target(columns, empty),
                "sender": columns.get("from", empty),
                "size": columns.get("size", empty),
                "attachments": columns.get("attachments", empty),
            },
            EVENTS,
        )

    def _times(self, dates: pa.Array, rows: np.ndarray, faults: Faults) -> np.ndarray:
        times = self.calendar.parse(dates)
        bad = np.flatnonzero(times == UNREADABLE)
        swapped = replace(self.calendar, day_first=not self.calendar.day_first).parse(dates.take(bad)) != UNREADABLE
        for row, text, is_swapped in zip(rows[bad], dates.take(bad).to_pylist(), swapped, strict=True):
            if text.lower() == "date":  # a header, repeated where files were joined or sent whole to a topic
                faults.ignore(row)
            faults.reject(row, f'unreadable date "{text[:40]}"' + (f"; {OTHER_DATE_ORDER}" if is_swapped else ""))
        for row in rows[times > time.time() * 1000 + HOUR]:
            faults.reject(row, "dated more than an hour in the future")
        return times

    def _users(self, columns: Columns, rows: np.ndarray, faults: Faults) -> pa.Array:
        if "user" in columns:
            names = pc.dictionary_encode(columns["user"])
            users = pc.replace_substring_regex(names.dictionary, f"^{R1_PREFIX}", "").take(names.indices)
            for row in rows[pc.binary_length(users).to_numpy() == 0]:
                faults.reject(row, "no user")
            return users
        senders = pc.utf8_lower(columns["from"])
        for row in rows[~pc.match_substring(senders, "@").to_numpy(zero_copy_only=False)]:
            faults.reject(row, "no user, and no sender's address")
        for row in () if self.addresses else rows:
            faults.reject(row, "no user, and no LDAP folder to look the sender up in")
        found = pc.index_in(senders, pa.array(self.addresses.keys(), pa.string()))
        faults.ignore(rows[found.is_null().to_numpy(zero_copy_only=False)])  # nobody in the organisation sent it
        return pa.array(self.addresses.values(), pa.string()).take(found).fill_null("")


def _actions(log: str, columns: Columns, rows: np.ndarray, faults: Faults) -> np.ndarray:
    known = ACTIVITIES[log]
    if "activity" not in columns:
        actions = np.full(len(rows), known[None])
    else:
        words = pc.dictionary_encode(columns["activity"])
        actions = np.array([known.get(word.lower(), -1) for word in words.dictionary.to_pylist()])[words.indices]
        for k in np.flatnonzero(actions < 0):
            faults.reject(rows[k], f'unknown activity "{columns["activity"][k].as_py()[:40]}"')
    if log == "file" and "to_removable_media" in columns:
        actions[actions == Action.COPY_TO_DRIVE] = Action.FILE_OPEN  # the flags say where it went, not the default
        for name, action in DRIVE_FLAGS.items():
            if name in columns:
                flag = pc.is_in(pc.utf8_lower(columns[name]), pa.array(["true", "1", "yes"]))
                actions[flag.to_numpy(zero_copy_only=False) & (actions != Action.FILE_DELETE)] = action
    return actions.astype(np.uint8)


def _target(columns: Columns, empty: pa.Array) -> pa.Array:
    for name in "url", "filename", "file_tree":
        if name in columns:
            return columns[name]
    if "to" not in columns:
        return empty
    recipients = pc.binary_join_element_wise(*(columns.get(name, empty) for name in ("to", "cc", "bcc")), ";")
    return pc.utf8_trim(pc.replace_substring(recipients, ";;", ";"), ";")
