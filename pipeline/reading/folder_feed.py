"""A folder of growing log files, as a feed in which each file is a partition."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from conro.pipeline.elements import Message
from conro.pipeline.reading.bookmarks import Bookmarks
from conro.pipeline.reading.cursor import BLOCK_BYTES
from conro.pipeline.reading.feed import Announcement
from conro.pipeline.reading.followed_file import FollowedFile, signature
from conro.pipeline.reading.format_1_files import convert_positions
from conro.pipeline.reading.listing import Listing
from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.sources.cert import lacking

#: One poll reads about this much. The more files there are to read, the smaller each one's block is.
POLL_BYTES = 32 << 20
SMALLEST_BLOCK_BYTES = 1 << 16
#: A file that is set aside is also tried again this often, in case the fault was the disk's or the network's.
RETRY_SECONDS = 600
#: After a folder with over this many files has been listed, it is left alone for some times as long as that took.
MANY_FILES = 500
REST_FACTOR = 10
MOST_WARNINGS = 20
#: `heads` looks at the ends of so many files, those that were written last.
MOST_HEADS = 16

log = logging.getLogger(__name__)


class FolderFeed:
    """Implements `Feed`. Records are known by their content, so that rotated and copied files are not read again."""

    def __init__(
        self, folder: Path, parser: Parser, place: ReaderPosition, finished: bool, workdir: Path | None = None
    ) -> None:
        """`finished` says that the files have stopped growing, so that a last line needs no line ending."""
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.positions = place.positions
        self._folder = folder
        self._parser = parser
        self._finished = finished
        self._bookmarks = Bookmarks(place)
        self._files: dict[str, FollowedFile] = {}
        self._polled_at: dict[str, float] = {}
        self._listing = Listing(folder, parser.formats, workdir)
        self._list_again_at = 0.0
        self._knows_its_logs = False
        convert_positions(place, self._bookmarks, parser, folder, self._listing.files(self._bookmarks.current))

    def look(self) -> dict[str, int]:
        if time.monotonic() >= self._list_again_at:
            began = time.monotonic()
            self._take_in(self._listing.files(self._bookmarks.current))
            if len(self._files) > MANY_FILES:
                self._list_again_at = time.monotonic() + REST_FACTOR * (time.monotonic() - began)
        return {
            name: file.status.st_size
            for name, file in self._files.items()
            if file.bookmark or file.fault or name not in self._polled_at  # The others hold no records of a log.
        }

    def behind(self) -> set[str]:
        return {name for name, file in self._files.items() if file.is_behind}

    def poll(self, partitions: set[str]) -> Iterator[tuple[str, Block]]:
        size = min(max(POLL_BYTES // max(len(self.behind()), 1), SMALLEST_BLOCK_BYTES), BLOCK_BYTES)
        # Files take turns. Among new ones the largest goes first, since the others may be older copies of it.
        order = sorted(partitions, key=lambda name: (self._polled_at.get(name, 0), -self._files[name].status.st_size))
        for name in order[: POLL_BYTES // size]:
            file = self._files[name]
            self._polled_at[name] = time.monotonic()
            try:
                block = file.read(size, self._files)
            except Exception as error:  # Whatever a file provokes in its reader, the other files must go on.
                self._set_aside(file, error)
                continue
            if block and file.bookmark:
                self.positions[name] = file.bookmark["records"]
                yield name, block

    def heads(self) -> Iterator[Block]:
        growing = [file for file in self._files.values() if file.cursor and file.cursor.can_go_on]
        for file in sorted(growing, key=lambda file: file.status.st_mtime)[-MOST_HEADS:]:
            tail = b""
            with suppress(OSError), file.path.open("rb") as stream:
                stream.seek(max(file.status.st_size - SMALLEST_BLOCK_BYTES, 0))
                tail = stream.read(SMALLEST_BLOCK_BYTES)
            if file.layout:
                yield replace(file.layout, lines=Lines.of_text(tail)[1:-1])  # The outer lines may be cut short.

    def verdicts(self) -> list[Message]:
        return []

    def announcement(self) -> Announcement:
        return Announcement()

    def acknowledge(self) -> None:
        """Files keep no record of their readers."""

    def lag(self) -> int | None:
        return None if self.behind() else 0

    def missing(self) -> list[str]:
        self._knows_its_logs = self._knows_its_logs or self.behind() <= self._polled_at.keys()
        if not self._knows_its_logs:  # The files that were there at the start have not all been opened yet.
            return []
        formats = self._parser.formats.by_name
        logs = {bookmark["log"] for bookmark in self._bookmarks.current.values()} & formats.keys()
        return [f"{kind}.csv" for kind in lacking({formats[name].kind for name in logs})]

    def warnings(self) -> list[str]:
        faults = self._listing.faults + sorted(file.fault for file in self._files.values() if file.fault)
        if len(faults) > MOST_WARNINGS:
            return [*faults[:MOST_WARNINGS], f"{len(faults) - MOST_WARNINGS:,} more files are set aside"]
        return faults

    def close(self) -> None:
        """No file is kept open."""

    def _take_in(self, listed: dict[str, os.stat_result]) -> None:
        for name in (self._files.keys() | self._bookmarks.current.keys()) - listed.keys():
            self._forget(name, listed)
        self._follow_renames(listed)
        for name, status in listed.items():
            if name not in self._files:
                self._files[name] = FollowedFile(
                    name, self._folder / name, self._parser, self._bookmarks, self._finished
                )
            self._files[name].notice(status)

    def _forget(self, name: str, listed: dict[str, os.stat_result]) -> None:
        if self._listing.faults:  # The file may only be out of reach for a while.
            if name in self._files:
                self._files[name].put_down(retry_after=0)
            return
        file = self._files.pop(name, None)
        self._polled_at.pop(name, None)
        self._bookmarks.retire(name)
        if file and file.is_behind and file.cursor:
            if all(status.st_ino != file.status.st_ino for status in listed.values()):
                log.warning("%s was removed before all of it had been read", file.path)
            file.put_down(retry_after=0)

    def _follow_renames(self, listed: dict[str, os.stat_result]) -> None:
        """Give a finished file's bookmark to its new name, which saves reading the file to recognise it."""
        current = self._bookmarks.current
        changed = [name for name in listed if name not in self._files or self._files[name].status != listed[name]]
        if not changed:
            return
        finished = {
            tuple(its["finished"]): its for its in (*self._bookmarks.former, *current.values()) if its["finished"]
        }
        for name in changed:
            bookmark = finished.get(tuple(signature(listed[name])))
            named = self._parser.formats.of_file(name)
            if bookmark and bookmark != current.get(name) and (not named or named.name == bookmark["log"]):
                self._bookmarks.retire(name)
                self._bookmarks.put(name, bookmark.copy())
                self._files.pop(name, None)

    def _set_aside(self, file: FollowedFile, error: Exception) -> None:
        reason = error if isinstance(error, InputError) else f"{file.path}: cannot be read: {type(error).__name__}"
        fault = f"set aside until it changes: {reason}"
        if fault != file.fault:
            log.warning("%s", fault)
        file.fault = fault
        file.put_down(RETRY_SECONDS)
