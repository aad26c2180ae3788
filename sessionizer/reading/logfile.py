"""One log file, read block by block; it may still be growing."""

import codecs
import re
from dataclasses import replace
from typing import IO

import pyarrow as pa

from conro.sessionizer.dates import EITHER_DATE_ORDER, reads_two_ways
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.dialect import Dialect, sniff
from conro.sessionizer.files.documents import MOST_DOCUMENT_BYTES, document_lines, is_document
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.files.unpacking import reading
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.sources.cert import MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.mappings import LogFormat

MOST_LINE_BYTES = 64 << 20
_TOP_BYTES = 1 << 16
_SAYS_WHAT_IT_IS = re.compile(rb'(?:[^\n{\[]*\n){0,20}\s*[\[{].*?"(class_uid|winlog|EventID)"\s*:', re.DOTALL)


class LogFile:
    """One whose name is of no log is read only if it holds OCSF or Windows events. If not, `log` stays None."""

    def __init__(self, parser: Parser, name: str, stream: IO[bytes], log: LogFormat | None = None) -> None:
        self.log, self.name, self._parser, self._stream = log or parser.formats.of_file(name), name, parser, stream
        self.next_line = 1
        self.two_way_dates = False  # whether it has dates like 01/02/2010, and no setting says which way they go
        self._dialect: Dialect | None = None
        self._unfinished = b""  # a line whose end has not been read yet

    def read(self, size: int, complete: bool = True) -> Block | None:
        """About `size` bytes of records, or None at the end. Unless `complete`, a last line must wait for its end."""
        while text := self._whole_lines(size if self.log else _TOP_BYTES, complete):
            if not (lines := self._first_lines(text) if self.next_line == 1 else Lines.of_text(text, self.next_line)):
                return None
            assert self.log
            self.next_line += len(lines)
            if self._dialect is None:
                self._dialect = sniff(self.log, lines, self.name)
                lines = lines[lines.positions >= self._dialect.first_record]
                self._dialect = self._with_date_order(self.log, Block(self.log.name, self.name, lines, self._dialect))
            if len(lines):
                return Block(self.log.name, self.name, lines, self._dialect)
        return None

    def _first_lines(self, text: memoryview) -> Lines | None:
        top = bytes(text[:_TOP_BYTES])
        if top[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) and (self.log or b"{\0" in top[:20]):
            raise InputError(f"{self.name}: saved as UTF-16; save it as UTF-8")
        if top.startswith(codecs.BOM_UTF8):
            top, text = top[3:], text[3:]
        if not self.log and not _SAYS_WHAT_IT_IS.match(top):
            return None
        self.log = self.log or self._parser.formats[MIXED]
        if not is_document(top):
            return Lines.of_text(text)
        with reading(self.name):
            rest, self._unfinished = self._unfinished + self._stream.read(MOST_DOCUMENT_BYTES), b""
        return document_lines(self.name, bytes(text) + rest)

    def _with_date_order(self, log: LogFormat, first: Block) -> Dialect:
        def dates(lines: Lines) -> pa.Array:
            groups = self._parser.fields(replace(first, lines=lines), Faults(len(lines)))
            return pa.concat_arrays([pa.array([], pa.string()), *(fields["date"] for *_, fields in groups)])

        calendar = self._parser.calendar_of(log)
        if calendar.day_first is not None or calendar.spelling or not reads_two_ways(top := dates(first.lines[:50])):
            return first.dialect
        self.two_way_dates, some = True, first.lines[:: len(first.lines) // 5000 + 1]
        calendar = calendar.settled_by(dates(some), proofs=1 + log.is_cert)  # one bad date must not turn CERT's round
        if calendar.day_first is None and not log.is_cert:
            raise InputError(f'{self.name}: in dates like "{top[0].as_py()[:40]}", {EITHER_DATE_ORDER}')
        return replace(first.dialect, day_first=calendar.day_first)

    def _whole_lines(self, size: int, complete: bool) -> memoryview:
        while True:
            buffer = memoryview(pa.allocate_buffer(len(self._unfinished) + size)).cast("B")  # pooled, and not zeroed
            buffer[: len(self._unfinished)] = self._unfinished
            with reading(self.name):
                fresh = self._stream.readinto(buffer[len(self._unfinished) :])  # type: ignore[attr-defined]
            filled = len(self._unfinished) + fresh
            cut = filled if complete and not fresh else _after_last_line(buffer[:filled])
            self._unfinished = bytes(buffer[cut:filled])
            if len(self._unfinished) > MOST_LINE_BYTES:
                raise InputError(f"{self.name}, line {self.next_line}: no line end within {MOST_LINE_BYTES >> 20} MB")
            if cut or not fresh:
                return buffer[:cut]


def _after_last_line(text: memoryview) -> int:
    for start in max(len(text) - 4096, 0), 0:
        if (found := bytes(text[start:]).rfind(b"\n")) >= 0:
            return start + found + 1
    return 0
