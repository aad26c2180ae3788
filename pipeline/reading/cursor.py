"""Reads a log file that may be growing, without keeping it open between reads."""

import io
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from conro.sessionizer.files.lines import Lines
from conro.sessionizer.files.unpacking import Allowance, decompressed, reading
from conro.sessionizer.reading.logfile import LogFile
from conro.sessionizer.reading.parser import Block, Parser

#: A mapping costs some milliseconds for each block, however small that is.
BLOCK_BYTES = 8 << 20
#: So many of the bytes last read are compared, to tell a file that has grown from one that was written anew.
_COMPARED_BYTES = 256


class Replaced(Exception):
    """The path no longer leads to the file that was being read: it was removed, rotated or written anew."""


class _Reopening(io.RawIOBase):
    """A stream that opens its file for each read, so that thousands of them use no file descriptors."""

    def __init__(self, path: Path, inode: int) -> None:
        self._path = path
        self._inode = inode
        self._offset = 0
        self.last_read = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self._path.stat().st_size
        elif whence == os.SEEK_CUR:
            offset += self._offset
        if offset != self._offset:
            self._offset = offset
            self.last_read = b""
        return offset

    def readinto(self, buffer: Any) -> int:
        try:
            file = self._path.open("rb")
        except FileNotFoundError:
            raise Replaced from None
        with file:
            file.seek(self._offset - len(self.last_read))
            if os.fstat(file.fileno()).st_ino != self._inode or file.read(len(self.last_read)) != self.last_read:
                raise Replaced
            size = file.readinto(buffer)
        fresh = bytes(buffer[max(size - _COMPARED_BYTES, 0) : size])
        self.last_read = (self.last_read + fresh)[-_COMPARED_BYTES:]
        self._offset += size
        return size


class Cursor:
    """A place in a file. Reading raises InputError if the file is bad, and `Replaced` if it has gone."""

    def __init__(self, parser: Parser, path: Path) -> None:
        try:
            status = path.stat()
        except FileNotFoundError:
            raise Replaced from None
        self._stored = _Reopening(path, status.st_ino)
        stored = cast(IO[bytes], self._stored)
        with reading(str(path)):
            unpacked = decompressed(path.name, stored, Allowance(str(path), status.st_size))
        self._is_compressed = unpacked is not stored
        self._file = LogFile(parser, str(path), unpacked)
        self._put_back: Block | None = None

    @property
    def can_go_on(self) -> bool:
        """Whether it can read what is appended to the file after it has reached the end."""
        return self._file.can_grow and not self._is_compressed

    @property
    def has_unfinished_line(self) -> bool:
        """At the end of the file, whether a last line is waiting for its line ending."""
        return self.can_go_on and not self._stored.last_read.endswith(b"\n")

    def check(self) -> None:
        """Raise `Replaced` if the file is no longer the one that has been read so far."""
        self._stored.readinto(bytearray())

    def read(self, complete: bool, size: int = BLOCK_BYTES) -> Block | None:
        """Return the next block, or None at the end. Unless `complete`, a last line must wait for its line ending."""
        block = self._put_back or self._file.read(size, complete or self._is_compressed)
        self._put_back = None
        return block

    def records(self, complete: bool) -> Iterator[Lines]:
        """Yield the rest of the file, block by block and without its blank lines."""
        while block := self.read(complete):
            if len(lines := without_blanks(block.lines)):
                yield lines

    def skip(self, count: int, complete: bool) -> Iterator[Lines]:
        """Pass over `count` records that are not blank, and yield them."""
        while count and (block := self.read(complete)):
            rows = np.flatnonzero(~block.lines.shapes()[0])[:count]
            count -= len(rows)
            if not count and rows[-1] + 1 < len(block.lines):
                self._put_back = replace(block, lines=block.lines[rows[-1] + 1 :])
            if len(rows):
                yield block.lines[rows]


def without_blanks(lines: Lines) -> Lines:
    is_blank, _ = lines.shapes()
    return lines[~is_blank]
