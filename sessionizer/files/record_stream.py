"""Cuts a file's bytes into records, whatever its encoding, and whether it holds lines, JSON, XML, .evtx or Parquet."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.binary_logs import EVTX, PARQUET, binary_records
from conro.sessionizer.files.documents import (
    MOST_DOCUMENT_BYTES,
    document_records,
    is_document,
    may_be_pages,
    paged_records,
)
from conro.sessionizer.files.encodings import NOT_TEXT, decoded, encoding_of, is_wide
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.files.unpacking import reading

MOST_LINE_BYTES = 64 << 20
TOP_BYTES = 1 << 16
_XML = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<Events[^>]*>\s*)?<Event[\s>]")
#: Lines that are shorter than this on average are no pages, and too many to look into one by one.
_SHORTEST_PAGE_BYTES = 24
_XML_END = b"</Event>"


class RecordStream:
    """A record's position is its line number or, in a file that is not one record a line, its number."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self.name = name
        self.top = b""  # the file's beginning, in UTF-8 unless it is binary
        self.can_grow = True  # It is false once the file has proved to be one that is read whole.
        self.is_finished = False
        self._stream = stream
        self._next_position = 1
        self._unfinished = b""  # a record whose end has not been read yet
        self._decoder: codecs.IncrementalDecoder | None = None
        self._batches: Iterator[list[bytes]] | None = None

    @property
    def is_binary(self) -> bool:
        return self.top.startswith((EVTX, PARQUET))

    def open(self, complete: bool) -> bool:
        """Read the file's beginning, and say whether there is enough of it yet to tell what it holds."""
        if self.top:
            return True
        with reading(self.name):
            while len(self._unfinished) < TOP_BYTES and (more := self._stream.read(TOP_BYTES - len(self._unfinished))):
                self._unfinished += more
        top = self._unfinished
        if not top or (not complete and b"\n" not in top.strip() and len(top) < TOP_BYTES and not is_document(top)):
            return False
        if not top.startswith((EVTX, PARQUET)) and 0 in top and is_wide(encoding := encoding_of(top[: len(top) & ~1])):
            self._decoder = codecs.getincrementaldecoder(str(encoding))("replace")
            top = self._decoder.decode(top).encode()
        self._unfinished = top.removeprefix(codecs.BOM_UTF8)
        self.top = self._unfinished or b"\n"
        self.can_grow = not self.is_binary and not is_document(self.top)
        return True

    def take(self, size: int, complete: bool) -> Lines | None:
        """Return about `size` bytes of records, or None at the end. Unless `complete`, a line waits for its end."""
        if not self.can_grow:
            self._batches = self._batches or self._whole_file()
            self.is_finished = True
            batch = next(self._batches, None)
            return None if batch is None else self._numbered(batch)
        is_xml = bool(_XML.match(self.top))
        if not (text := self._whole_records(size, complete, _XML_END if is_xml else b"\n")):
            return None
        if is_xml:
            *events, rest = bytes(text).split(_XML_END)
            return self._numbered([event + _XML_END for event in events] + ([rest] if b"<Event " in rest else []))
        lines = Lines.of_text(text, self._next_position)
        if may_be_pages(self.top) and len(text) > _SHORTEST_PAGE_BYTES * len(lines):
            return self._numbered(paged_records(self.name, map(lines.raw, range(len(lines)))))
        self._next_position += len(lines)
        return lines

    def put_back(self, lines: Lines) -> None:
        """Give back the last of the lines that were taken, to be taken again with those that follow."""
        self._unfinished = lines.data[lines.starts[0] :].tobytes() + self._unfinished
        self._next_position = int(lines.positions[0])

    def _numbered(self, records: list[bytes]) -> Lines:
        first = self._next_position
        self._next_position += len(records)
        return Lines.of_records(records, range(first, self._next_position))

    def _whole_file(self) -> Iterator[list[bytes]]:
        if self.is_binary:
            yield from binary_records(self.name, self._unfinished, self._stream)
            return
        pieces = [self._unfinished]
        while sum(map(len, pieces)) <= MOST_DOCUMENT_BYTES and (more := self._read(16 << 20)):
            pieces.append(more)
        data = b"".join(pieces)
        del pieces
        if (text := next(decoded([data]))) is None:
            raise InputError(f"{self.name}: {NOT_TEXT}")
        yield document_records(self.name, data, text)

    def _read(self, size: int) -> bytes:
        with reading(self.name):
            data = self._stream.read(size)
        return self._decoder.decode(data).encode() if self._decoder else data

    def _whole_records(self, size: int, complete: bool, ending: bytes) -> memoryview:
        while True:
            known = len(self._unfinished)
            if self._decoder:
                buffer = memoryview(self._unfinished + self._read(max(size, 4)))
            else:
                buffer = memoryview(pa.allocate_buffer(known + size)).cast("B")  # It is pooled, and not zeroed.
                buffer[:known] = self._unfinished
                with reading(self.name):
                    buffer = buffer[: known + self._stream.readinto(buffer[known:])]  # type: ignore[attr-defined]
            at_end = len(buffer) == known
            self.is_finished = complete and at_end
            cut = len(buffer) if self.is_finished else _after_last(buffer, ending)
            self._unfinished = bytes(buffer[cut:])
            if len(self._unfinished) > MOST_LINE_BYTES:
                raise InputError(
                    f"{self.name}, line {self._next_position}: no line end within {MOST_LINE_BYTES >> 20} MB"
                )
            if cut or at_end:
                return buffer[:cut]


def _after_last(text: memoryview, ending: bytes) -> int:
    for start in max(len(text) - 4096, 0), 0:
        if (found := bytes(text[start:]).rfind(ending)) >= 0:
            return start + found + len(ending)
    return 0
