"""One log file, read block by block; it may still be growing."""

import codecs
from typing import IO

import pyarrow as pa

from conro.sessionizer.dialect import Dialect, sniff
from conro.sessionizer.errors import InputError
from conro.sessionizer.files import reading
from conro.sessionizer.lines import Lines
from conro.sessionizer.parser import Block

MOST_LINE_BYTES = 64 << 20


class LogFile:
    def __init__(self, log: str, name: str, stream: IO[bytes]) -> None:
        self.log, self.name, self._stream = log, name, stream
        self.next_line = 1
        self._dialect: Dialect | None = None
        self._unfinished = b""  # a line whose end has not been read yet

    def read(self, size: int, complete: bool = True) -> Block | None:
        """About `size` bytes of records, or None at the end. Unless `complete`, a last line must wait for its end."""
        while text := self._whole_lines(size, complete):
            if self.next_line == 1:
                if text[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                    raise InputError(f"{self.name}: saved as UTF-16; save it as UTF-8")
                text = memoryview(bytes(text).removeprefix(codecs.BOM_UTF8))
            lines = Lines.of_text(text, self.next_line)
            self.next_line += len(lines)
            if self._dialect is None:
                self._dialect = sniff(self.log, lines, self.name)
                lines = lines[lines.positions >= self._dialect.first_record]
            if len(lines):
                return Block(self.log, self.name, lines, self._dialect)
        return None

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
