"""One file of a followed folder: whether it needs reading, and where in it the unread records begin."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from conro.pipeline.reading.bookmarks import (
    Bookmark,
    Bookmarks,
    advance,
    common_prefix,
    new_bookmark,
    opening_of,
    read_prefix,
)
from conro.pipeline.reading.cursor import Cursor, Replaced, without_blanks
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.parser import Block, Parser

#: A last line with no line ending is taken as whole once its file has been left alone for this long.
ABANDONED_SECONDS = 600
#: A file that may be a half-written copy of one that is gone gets this long to be completed.
COPYING_SECONDS = 30


def signature(status: os.stat_result) -> list[int]:
    return [status.st_ino, status.st_mtime_ns, status.st_size]


class FollowedFile:
    def __init__(self, name: str, path: Path, parser: Parser, bookmarks: Bookmarks, finished: bool) -> None:
        """`finished` says that the folder's files have stopped growing."""
        self.name = name
        self.path = path
        self._parser = parser
        self._bookmarks = bookmarks
        self._finished = finished
        self.status = os.stat_result([0] * 10)
        self.cursor: Cursor | None = None
        self.layout: Block | None = None  # A block of this file, with no lines.
        self.fault: str | None = None  # Why it is set aside.
        self._unread = False
        self._retry_at = math.inf
        self._held_since: float | None = None
        self._original: tuple[FollowedFile, int] | None = None  # A file being read, and how much of it this repeats.
        self._diverges = False  # Whether it has proved to differ from the longer files that open as it does.

    @property
    def bookmark(self) -> Bookmark | None:
        return self._bookmarks.current.get(self.name)

    @property
    def is_behind(self) -> bool:
        """Whether it can be read now. A copy waits until its original has been read as far as they agree."""
        if self._original:
            original, shared = self._original
            if original._is_being_read and original._records < shared:
                return False
        return self._unread

    def notice(self, status: os.stat_result) -> None:
        """Take in the file's current status."""
        has_changed = (signature(status), status.st_ctime_ns) != (signature(self.status), self.status.st_ctime_ns)
        self.status = status
        if has_changed or time.time() >= self._retry_at:
            self._unread = not self._is_finished(status)
            self._retry_at = math.inf

    def read(self, size: int, files: Mapping[str, "FollowedFile"]) -> Block | None:
        """Return the next block of unread records, if there is one now. A bad file raises InputError."""
        complete = self._finished or time.time() - self.status.st_mtime > ABANDONED_SECONDS
        if not self._diverges and self._has_longer_twin():
            self.cursor = None  # The twin may have supplied the next records already.
        was_open = self.cursor is not None
        try:
            self.cursor = self.cursor or self._open(complete, files)
            block = self.cursor.read(complete, size) if self.cursor else None
            if block and self.bookmark:
                self._diverges = self._has_longer_twin()
                advance(self.bookmark, without_blanks(block.lines))
                self.layout = replace(block, lines=Lines.of_text(b""))
            elif self.cursor:
                self._reach_end(self.cursor, complete)
        except Replaced:
            self.put_down(retry_after=0)
            self._unread = was_open  # A file that was written anew can be opened again at once.
            return None
        return block

    def put_down(self, retry_after: float) -> None:
        """Stop reading until the file changes, or until so many seconds have passed."""
        self.cursor = None
        self._unread = False
        self._retry_at = time.time() + retry_after

    def _open(self, complete: bool, files: Mapping[str, "FollowedFile"]) -> Cursor | None:
        """Return a cursor after the records that have been read, in this file or another; or None to wait."""
        self._original = None
        first = self._cursor().read(complete)
        if not first:
            self.fault = None
            self.put_down(math.inf if complete else ABANDONED_SECONDS)
            return None
        fresh = new_bookmark(first.log, opening_of(first.lines))
        own = [self.bookmark] if self.bookmark and self.bookmark["log"] == first.log else []
        others = {name: its for name, its in self._bookmarks.current_like(fresh).items() if name != self.name}
        candidates = [*own, *others.values(), *self._bookmarks.former_like(fresh)]
        covered, seen = read_prefix(self._cursor().records(complete), candidates)
        if twin := self._best_twin([files[name] for name in others], covered):
            shared = self._shared_with(twin, complete)
            if twin._is_being_read and shared > twin._records:
                self._original = twin, shared
                return None
            covered = max(covered, min(shared, twin._records))
        is_shorter = any(seen < its["records"] - 1 and its["opening"] == fresh["opening"] for its in candidates)
        if is_shorter and covered < seen and not twin and self._may_still_be_copied(complete):
            return None
        cursor = self._cursor()
        for lines in cursor.skip(covered, complete):
            advance(fresh, lines)
        if self.bookmark and (covered < self._records - 1 or self.bookmark["opening"] != fresh["opening"]):
            self._bookmarks.retire(self.name)
        self._bookmarks.put(self.name, fresh)
        self._held_since = None
        self._diverges = False
        return cursor

    def _best_twin(self, alike: list["FollowedFile"], covered: int) -> "FollowedFile | None":
        """Choose the file that may share more with this one than the bookmarks could prove."""
        useful = [file for file in alike if file._is_being_read or file._records > covered]
        return max(useful, key=lambda file: (file._is_being_read, file._records), default=None)

    def _shared_with(self, twin: "FollowedFile", complete: bool) -> int:
        """Return how many records the two files begin with, or 0 if the twin is no longer what its bookmark says."""
        try:
            shared = common_prefix(self._cursor().records(complete), twin._cursor().records(complete=True))
            if twin.cursor:
                twin.cursor.check()
            elif not twin._is_finished(twin.path.stat()) and twin.bookmark:
                shared = min(shared, read_prefix(twin._cursor().records(complete=True), [twin.bookmark])[0])
        except (InputError, Replaced, OSError):  # If the fault is this file's, reading it will meet that again.
            return 0
        return shared

    def _may_still_be_copied(self, complete: bool) -> bool:
        self._held_since = self._held_since or time.time()
        left = self._held_since + COPYING_SECONDS - time.time()
        if complete or left <= 0:
            return False
        self.put_down(retry_after=left)
        return True

    def _reach_end(self, cursor: Cursor, complete: bool) -> None:
        assert self.bookmark
        self._unread = False
        self.fault = None
        if complete or not cursor.has_unfinished_line:
            self.bookmark["finished"] = signature(self.status)
        else:
            self._retry_at = self.status.st_mtime + ABANDONED_SECONDS + 1
        if complete or not cursor.can_go_on or not self.bookmark["opening"]:
            self.cursor = None

    def _has_longer_twin(self) -> bool:
        if not self.bookmark:
            return False
        alike = [*self._bookmarks.current_like(self.bookmark).values(), *self._bookmarks.former_like(self.bookmark)]
        return any(bookmark["records"] > self._records for bookmark in alike)

    def _is_finished(self, status: os.stat_result) -> bool:
        return self.bookmark is not None and self.bookmark["finished"] == signature(status)

    def _cursor(self) -> Cursor:
        return Cursor(self._parser, self.path)

    @property
    def _is_being_read(self) -> bool:
        return self._unread and self.cursor is not None

    @property
    def _records(self) -> int:
        return self.bookmark["records"] if self.bookmark else 0
