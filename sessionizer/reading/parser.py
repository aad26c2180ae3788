"""Raw records of one log become events, or rejects with a reason."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Columns, millis
from conro.sessionizer.dates import UNREADABLE, Calendar
from conro.sessionizer.events import HOUR, TIME, events_from, no_events
from conro.sessionizer.files.dialect import Dialect
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.identity.directory import Directory
from conro.sessionizer.identity.names import Names
from conro.sessionizer.identity.owners import users_and_hosts
from conro.sessionizer.reading import privacy
from conro.sessionizer.reading.privacy import DroppedSites
from conro.sessionizer.reading.records import read_fields
from conro.sessionizer.reading.rejects import MOST_OUTLINE_CHARACTERS, Reject, outline
from conro.sessionizer.sources.activities import actions_of, amounts_of, target_of
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.mappings import Formats, LogFormat, column_name


@dataclass(frozen=True)
class Block:
    """Consecutive records of one file or partition."""

    log: str
    source: str
    lines: Lines
    dialect: Dialect = field(default_factory=Dialect)
    partition: int | None = None


@dataclass(frozen=True)
class Parsed:
    events: pa.Table  # in the order of the records
    rows: np.ndarray  # each event's row in its block
    rejects: list[Reject]
    rules: Counter[str]  # how many records each has ignored

    @property
    def ignored(self) -> int:
        return self.rules.total()

    @property
    def times(self) -> np.ndarray:
        return millis(self.events["time"])


@dataclass(frozen=True)
class Parser:
    calendar: Calendar = field(default_factory=Calendar)
    names: Names = field(default_factory=Names)
    formats: Formats = field(default_factory=Formats)
    dropped: DroppedSites = field(default_factory=DroppedSites)

    def parse(self, block: Block) -> Parsed:
        faults = Faults(len(block.lines))
        groups = self.fields(block, faults)
        tables = [self._events(block, *group, faults) for group in groups]
        events = pa.concat_tables(tables) if tables else no_events()
        rows = np.concatenate([np.zeros(0, np.int64), *(rows for _, rows, _ in groups)])
        if len(groups) > 1 or faults.dropped[rows].any():
            order = np.argsort(rows)
            order = order[~faults.dropped[rows[order]]]
            events, rows = events.take(order), rows[order]
        rejects = [self.reject(block, row, reason) for row, reason in sorted(faults.reasons.items())]
        return Parsed(events, rows, rejects, faults.ignored)

    def fields(self, block: Block, faults: Faults) -> list[tuple[str, np.ndarray, Columns]]:
        log = self.formats[block.log]
        zone_is_set = bool(log.timezone) or self.calendar.timezone != "UTC"
        return list(read_fields(log, block.lines, block.dialect, faults, zone_is_set))

    def reject(self, block: Block, row: int, reason: str) -> Reject:
        record = block.lines.raw(row)[:MOST_OUTLINE_CHARACTERS].decode(errors="replace")
        place = block.source, block.partition, int(block.lines.positions[row])
        return Reject(*place, self.dropped.blanked(reason), outline(record))

    def calendar_of(self, log: LogFormat) -> Calendar:
        """As far as the settings say."""
        day_first = self.calendar.day_first if log.day_first is None else log.day_first
        return Calendar(log.timezone or self.calendar.timezone, day_first, log.date_format)

    def knowing(self, directory: Directory) -> "Parser":
        return replace(self, names=replace(self.names, directory=self.names.directory | directory))

    def _events(self, block: Block, kind: str, rows: np.ndarray, fields: Columns, faults: Faults) -> pa.Table:
        log, empty = self.formats[block.log], pa.repeat("", len(rows))
        times = self._times(log, block.dialect, fields["date"], rows, faults)
        amounts = amounts_of(fields, len(rows))
        actions = actions_of(log, kind, fields, amounts, rows, faults)
        senders = fields.get("from", fields.get("sender", empty))
        users, hosts = users_and_hosts(self.names, fields, senders, actions, rows, faults)
        targets, unwatched = self.dropped.apply(actions, target_of(kind, fields, empty), senders)
        faults.ignore(rows[unwatched], privacy.RULE)
        columns = {
            "user": users,
            "pc": hosts,
            "time": pa.array(times, TIME),
            "action": actions,
            "target": targets,
            "sender": senders,
            "source": fields["source"] if "source" in fields else pa.repeat(log.name, len(rows)),
            "amount": amounts,
        }
        as_logged = {name: fields[name] for name in ("id", "attachments", "logon_ids") if name in fields}
        return events_from(as_logged | columns)

    def _times(self, log: LogFormat, dialect: Dialect, dates: pa.Array, rows: np.ndarray, faults: Faults) -> np.ndarray:
        calendar = self.calendar_of(log)
        if calendar.day_first is None:  # CERT's format has the month first, so that is no guess
            calendar = replace(calendar, day_first=bool(dialect.day_first) if log.is_cert else dialect.day_first)
        times = calendar.parse(dates)
        bad = np.flatnonzero(times == UNREADABLE)
        unread = dates.take(bad)
        for row, text, fault in zip(rows[bad], unread.to_pylist(), calendar.faults(unread), strict=True):
            if column_name(text.split(" ")[0]) in log.wanted:  # where files were joined, or sent whole to a topic
                faults.ignore([row], "a repeated header")
            faults.reject(row, fault)
        for row in rows[times > time.time() * 1000 + HOUR]:
            faults.reject(row, "dated more than an hour in the future")
        return times
