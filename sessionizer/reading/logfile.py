"""Reads one log file block by block. The file may still be growing."""

from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa

from conro.sessionizer.dates import EITHER_DATE_ORDER, reads_two_ways
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.dialect import W3C_HEADER, Dialect, log_header
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.files.quoted_breaks import joined
from conro.sessionizer.files.record_stream import RecordStream
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.reading.recognition import identify, may_hold_log
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat

#: A line costs memory and time however short it is, so a block is limited in lines as well as in bytes.
MOST_BLOCK_LINES = 400_000
MOST_HEADER_CHANGES = 500
#: No log's records are this short. Such lines come in small blocks, so that their file is given up early.
_SHORT_LINE_BYTES, _MOST_SHORT_LINES = 24, 20_000


class LogFile:
    """A file is known by its name or else by its content. If it is of no known log, `log` stays None."""

    def __init__(self, parser: Parser, name: str, stream: IO[bytes], log: LogFormat | None = None) -> None:
        self.name = name
        self.log = log or parser.formats.of_file(name)
        self.two_way_dates = False  # It is true if it has dates like 01/02/2010, and no setting says how to read them.
        self._parser = parser
        self._records = RecordStream(name, stream)
        self._dialect: Dialect | None = None
        self._is_no_log = False
        self._directive = b""  # a W3C log's latest #Fields line
        self._header_changes = 0
        self._pending: Lines | None = None  # records that have been read, and not yet put in a block

    @property
    def can_grow(self) -> bool:
        """Whether the file is lines, to which more may be added. A JSON document, .evtx or Parquet is read whole."""
        return self._records.can_grow

    def read(self, size: int, complete: bool = True) -> Block | None:
        """Return about `size` bytes of records, or None at the end. Unless `complete`, a line waits for its end."""
        if self._is_no_log or not self._records.open(complete):
            return None
        if not self.log and not may_hold_log(self._parser.formats, self._records):
            self._is_no_log = True
            return None
        while (lines := self._pending or self._more(size, complete)) is not None:
            assert self.log
            if len(lines):
                lines = self._next_block(self.log, lines)
                return Block(self.log.name, self.name, lines, self._dialect or Dialect())
        return None

    def _more(self, size: int, complete: bool) -> Lines | None:
        lines = self._records.take(size, complete)
        while lines is not None and not len(lines):
            lines = self._records.take(size, complete)
        if lines is None:
            return None
        if self._dialect is None:
            if not (found := identify(self._parser, self.log, lines, self.name)):
                self._is_no_log = True
                return None
            self.log, dialect = found
            lines = lines[int(np.searchsorted(lines.positions, dialect.first_record)) :]
            self._dialect = self._with_date_order(Block(self.log.name, self.name, lines, dialect))
        assert self.log
        header = self._dialect.header
        if not header or not len(lines) or self.log.is_cert or self._dialect.is_w3c:
            return lines
        lines, waiting = joined(lines, self._dialect.separator or ",", len(header))
        if not waiting or self._records.is_finished:
            return lines
        self._records.put_back(lines[-waiting:])
        return lines[:-waiting] if complete or waiting < len(lines) else None

    def _next_block(self, log: LogFormat, lines: Lines) -> Lines:
        """Take one block's worth of the lines, and leave the rest pending."""
        top = lines[:_MOST_SHORT_LINES]
        are_short = top.ends[-1] - top.starts[0] < _SHORT_LINE_BYTES * len(top)
        count = min(len(lines), _MOST_SHORT_LINES if are_short else MOST_BLOCK_LINES)
        if self._dialect and self._dialect.is_w3c:
            count = self._under_one_header(log, lines[:count], self._dialect)
        self._pending = lines[count:] if count < len(lines) else None
        return lines[:count] if self._pending else lines

    def _under_one_header(self, log: LogFormat, lines: Lines, dialect: Dialect) -> int:
        """Count the lines before the columns next change: in a W3C log, each #Fields line governs those after it."""
        first, second = (lines.data.take(lines.starts + k, mode="clip") for k in (0, 1))
        for row in np.flatnonzero((first == ord("#")) & (second == ord("F"))).tolist():
            directive = lines.raw(row)
            if directive == self._directive or not directive.startswith(W3C_HEADER.encode()):
                continue
            if row:
                return int(row)
            self._header_changes += 1
            if self._header_changes > MOST_HEADER_CHANGES:
                raise InputError(f"{self.name}: its fields change more than the limit of {MOST_HEADER_CHANGES} times")
            if not (found := log_header(log, lines[:1], self.name)):
                raise InputError(f"{self.name}, line {lines.positions[0]}: these fields are not this log's")
            self._directive = directive
            self._dialect = replace(dialect, header=found.header, separator=found.separator)
        return len(lines)

    def _with_date_order(self, first: Block) -> Dialect:
        """Let the file's own dates settle whether the day or the month comes first, where no setting does."""
        log = self._parser.formats[first.log]

        def unsettled_dates(lines: Lines) -> pa.Array:
            readings = self._parser.readings(replace(first, lines=lines), Faults(len(lines)))
            unsettled = [its for its in readings if self._parser.calendar_of(its.log, log).day_first is None]
            return pa.concat_arrays([pa.array([], pa.string()), *(its.fields["date"] for its in unsettled)])

        calendar = self._parser.calendar_of(log)
        if calendar.day_first is not None or calendar.spelling:
            return first.dialect
        if not reads_two_ways(top := unsettled_dates(first.lines[:50])):
            return first.dialect
        self.two_way_dates = True
        some = first.lines[:: len(first.lines) // 5000 + 1]
        proofs = 2 if log.is_cert else 1  # One bad date must not overturn the order that CERT's format has.
        calendar = calendar.settled_by(unsettled_dates(some), proofs)
        if calendar.day_first is None and not log.is_cert:
            raise InputError(f'{self.name}: in dates like "{top[0].as_py()[:40]}", {EITHER_DATE_ORDER}')
        return replace(first.dialect, day_first=calendar.day_first)
