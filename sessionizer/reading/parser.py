"""Turns the raw records of a block into events, or into rejects with a reason."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ON_FILES, is_among
from conro.sessionizer.columnar.columns import Columns, blank_texts, millis
from conro.sessionizer.columnar.compact import take_rows
from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import TIME, ResourceKind, Unit, events_from, no_events
from conro.sessionizer.files.dialect import Dialect
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.identity.directory import Directory
from conro.sessionizer.identity.names import Names
from conro.sessionizer.identity.owners import keeping_hosts, logon_ids_of, users_and_hosts, with_other_accounts
from conro.sessionizer.reading import privacy
from conro.sessionizer.reading.event_times import times_of
from conro.sessionizer.reading.privacy import DroppedSites
from conro.sessionizer.reading.records import RecordReader
from conro.sessionizer.reading.rejects import MOST_OUTLINE_CHARACTERS, Reject, outline
from conro.sessionizer.sources.activities import refined, target_of
from conro.sessionizer.sources.amounts import amounts_of
from conro.sessionizer.sources.countries import country_code
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.filters import on_distinct
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.mappings import Formats
from conro.sessionizer.sources.readings import OWN_LOG, Reading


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
    rules: Counter[str]  # how many records each rule has ignored
    found: dict[str, set[str]] = field(default_factory=dict)  # by log, the user's own fields that some record has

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
        readings = self.readings(block, faults)
        tables = [self._events(block, reading, faults) for reading in readings if len(reading.rows)]
        events = pa.concat_tables(tables) if tables else no_events()
        rows = np.concatenate([np.zeros(0, np.int64), *(reading.rows for reading in readings)])
        if faults.dropped[rows].any() or (rows[1:] < rows[:-1]).any():
            order = np.argsort(rows, kind="stable")
            order = order[~faults.dropped[rows[order]]]
            events, rows = take_rows(events, order), rows[order]
        rejects = [self.reject(block, row, reason) for row, reason in sorted(faults.reasons.items())]
        found: dict[str, set[str]] = {}
        for reading in readings:
            found.setdefault(reading.log.name, set()).update(reading.found)
        return Parsed(events, rows, rejects, faults.ignored, found)

    def readings(self, block: Block, faults: Faults) -> list[Reading]:
        log = self.formats[block.log]
        zone_is_set = self.calendar.timezone != "UTC" or bool(log.timezone or self.formats["windows"].timezone)
        return RecordReader(self.formats, log, zone_is_set).read(block.lines, block.dialect, faults)

    def reject(self, block: Block, row: int, reason: str) -> Reject:
        record = block.lines.raw(row)[:MOST_OUTLINE_CHARACTERS].decode(errors="replace")
        position = int(block.lines.positions[row])
        return Reject(block.source, block.partition, position, self.dropped.blanked(reason), outline(record))

    def calendar_of(self, *logs: LogFormat, is_w3c: bool = False) -> Calendar:
        """Take each setting from the first of the logs that has it, or else from the general settings."""
        timezone = next((log.timezone for log in logs if log.timezone), "UTC" if is_w3c else self.calendar.timezone)
        day_first = next((log.day_first for log in logs if log.day_first is not None), self.calendar.day_first)
        return Calendar(timezone, day_first, next((log.date_format for log in logs if log.date_format), None))

    def knowing(self, directory: Directory) -> "Parser":
        return replace(self, names=replace(self.names, directory=self.names.directory | directory))

    def _events(self, block: Block, reading: Reading, faults: Faults) -> pa.Table:
        log, rows, fields = reading.log, reading.rows, reading.fields
        is_own = log.name == OWN_LOG
        empty = blank_texts(len(rows))
        calendar = self.calendar_of(log, self.formats[block.log], is_w3c=reading.is_w3c or block.dialect.is_w3c)
        if calendar.day_first is None:  # CERT's format has the month first, so that is no guess.
            proved = block.dialect.day_first
            calendar = replace(calendar, day_first=bool(proved) if log.is_cert else proved)
        times = times_of(reading, calendar, faults)
        amounts = amounts_of(fields, rows, faults)
        actions = reading.actions if is_own else refined(reading.actions, fields, amounts, reading.failed)
        senders = fields.get("from", empty)
        users, hosts = users_and_hosts(self.names, fields, senders, actions, rows, faults)
        if is_own:
            users, hosts = keeping_hosts(fields, users, hosts)
        targets, unwatched = self.dropped.apply(actions, target_of(log.kind, fields, empty), senders)
        faults.ignore(rows[unwatched], privacy.RULE)
        if not is_own:
            targets = with_other_accounts(self.names, users, targets, actions, rows, faults)
        columns = {
            "user": users,
            "pc": hosts,
            "time": pa.array(times, TIME),
            "action": actions,
            "id": fields.get("id", empty),
            "target": targets,
            "sender": senders,
            "attachments": fields.get("attachments", empty),
            "amount": amounts,
            "outcome": reading.failed.view(np.uint8),
            "logon_ids": logon_ids_of(fields, empty),
            "source": fields["source"] if "source" in fields else pa.repeat(log.name, len(rows)),
        }
        return events_from(columns | self._details(fields, actions, is_own))

    def _details(self, fields: Columns, actions: np.ndarray, is_own: bool) -> Columns:
        """Read the fields that only some logs have."""
        details: Columns = {
            name: fields[name] for name in ("resource", "destination", "address", "country") if name in fields
        }
        if not is_own and (addresses := fields.get("address", fields.get("ip"))) is not None:
            details["address"] = self.names.addresses(addresses).column
        if not is_own and "country" in fields:
            details["country"] = on_distinct(country_code, fields["country"])
        if "destination" in fields and self.dropped.sites:
            details["destination"] = self.dropped.without_recipients(fields["destination"])[0]
        if "unit" in fields:
            details["unit"] = _numbers_in(Unit, fields["unit"])
        if "resource_kind" in fields:
            details["resource_kind"] = _numbers_in(ResourceKind, fields["resource_kind"])
        if not is_own and ("resource" in fields or "resource_kind" in fields):
            likely = np.where(is_among(actions, ON_FILES), ResourceKind.FOLDER, ResourceKind.APPLICATION)
            kinds = details["resource_kind"].to_numpy() if "resource_kind" in details else 0
            is_named = pc.binary_length(fields["resource"]).to_numpy() > 0 if "resource" in fields else False
            details["resource_kind"] = pa.array(np.where(is_named, np.where(kinds, kinds, likely), 0), pa.uint8())
        return details


def _numbers_in(choices: type[IntEnum], texts: pa.Array) -> pa.Array:
    """Read members of an enumeration by their names or numbers. Anything else is its first."""
    known = {text: member.value for member in choices for text in (member.name, str(member.value))}
    return on_distinct(lambda text: known.get(text.upper(), 0), texts, pa.uint8())
