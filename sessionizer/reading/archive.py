"""Reads all the logs of an archive, on every core."""

import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath

from conro.sessionizer.errors import InputError
from conro.sessionizer.files.unpacking import is_tar, walk
from conro.sessionizer.identity.directory import Directory, find_directory, is_directory_file, merged, read_directory
from conro.sessionizer.reading.file_checks import FileCheck
from conro.sessionizer.reading.logfile import LogFile
from conro.sessionizer.reading.parser import Block, Parsed, Parser
from conro.sessionizer.reading.recognition import shipped_instead
from conro.sessionizer.reading.rejects import Reject
from conro.sessionizer.reading.tally import Tally
from conro.sessionizer.sources.cert import LOGS
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.log_format import LogFormat
from conro.sessionizer.sources.mappings import may_be_log
from conro.sessionizer.sources.templates import in_words

BLOCK_BYTES = 32 << 20
WORKERS = min(os.cpu_count() or 1, 8)
#: What CERT ships beside its logs.
_NO_LOGS = ("readme", "license", "psychometric", "decoy_file")


@dataclass
class Archive(Tally):
    """A folder, a tar archive or a single file of logs, and what has been found in it."""

    location: str
    parser: Parser
    log: LogFormat | None = None  # what every file holds, whatever its name
    has_directory: bool = False  # if so, none is looked for in the archive
    #: Where several machines share the reading, the files are divided by their names, and only one part is read.
    part: int = 0
    parts: int = 1
    files: dict[str, FileCheck] = field(default_factory=dict)

    def afresh(self, part: int = 0) -> "Archive":
        """Return the same archive with nothing read yet."""
        return Archive(self.location, self.parser, self.log, self.has_directory, part, self.parts)

    def read(self, keep: Callable[[Block, Parsed], None], report: Callable[[list[Reject]], None]) -> None:
        """`keep` gets each block on a worker thread. `report` follows on this one, in the order of the file."""
        self.read_unchecked(keep, report)
        self.check()

    def read_unchecked(self, keep: Callable[[Block, Parsed], None], report: Callable[[list[Reject]], None]) -> None:
        with closing(self._parsed(keep)) as blocks:
            for block, parsed in blocks:
                self.count(block, parsed)
                report(parsed.rejects)
                self.files[block.source].add(parsed)

    def check(self) -> None:
        """Raise InputError for what can be judged only once the whole archive has been read."""
        self._check_paths()
        for name, file in self.files.items():
            file.check_among(self.files.values())
            self.assumes_month_first[name] = file.assumes_month_first
        if not self.logs:
            raise InputError(
                f"{self.location}: no log found; expected a source that docs/input.md lists, files named "
                f"{', '.join(f'{log}.csv' for log in LOGS)}, or those that a [logs.NAME] table of the settings names"
            )

    def require_events(self) -> None:
        if not self.events:
            raise InputError(f"{self.location}: its logs hold no events; `conro check` shows how they are read")

    def _check_paths(self) -> None:
        """Refuse a mapping that names a column or a path that no record has."""
        for name, found in self.found.items():
            log = self.parser.formats[name]
            for missing in (its for its in log.customised if its not in found and log.fields[its]):
                paths = " or ".join(f'"{in_words(template)}"' for template in log.fields[missing])
                raise InputError(f"{self.location}: no record has {paths} (setting logs.{name}.columns.{missing})")

    def _parsed(self, keep: Callable[[Block, Parsed], None]) -> Generator[tuple[Block, Parsed], None, None]:
        def work(block: Block, parser: Parser) -> tuple[Block, Parsed]:
            parsed = parser.parse(block)
            keep(block, parsed)
            return block, parsed

        pool = ThreadPoolExecutor(WORKERS)
        running: deque[Future[tuple[Block, Parsed]]] = deque()
        try:
            for block in self._blocks():
                running.append(pool.submit(work, block, self.parser))
                if len(running) > 2 * WORKERS:  # With this many queued, no worker idles while an earlier block is slow.
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _blocks(self) -> Iterator[Block]:
        # A tar archive may hold its directory after its logs. It is unpacked twice only if they need that.
        given = self.parser
        looked_up = self.has_directory or bool(self.log)
        passed: dict[str, Directory] = {}  # the directory files that the walk has come past
        day_first = given.calendar.day_first
        if not looked_up and not is_tar(self.location):
            looked_up = True
            self.parser = given.knowing(find_directory(self.location, day_first=day_first))
        for name, stream in walk(self.location, partial(self._is_wanted, has_directory=looked_up)):
            if not self.log and is_directory_file(name.rsplit(":", 1)[-1]):
                passed[name] = read_directory(name, stream, day_first)
                continue
            file = LogFile(self.parser, name, stream, self.log)
            while block := file.read(BLOCK_BYTES):
                if name not in self.files:
                    calendar = given.calendar_of(given.formats[block.log])
                    self.files[name] = FileCheck(block, calendar, file.two_way_dates)
                    if shipped := shipped_instead(given, block):
                        self.shipped_instead[block.log] = shipped
                    if not looked_up and self._needs_directory(block):
                        looked_up = True
                        self.parser = given.knowing(find_directory(self.location, day_first=day_first))
                yield block
            if file.log:
                self.logs.add(file.log.kind)
            else:
                self.unread.append(name)
        if not looked_up:
            self.parser = given.knowing(merged(passed))

    def _is_wanted(self, path: str, has_directory: bool) -> bool:
        if zlib.crc32(path.encode(errors="replace")) % self.parts != self.part:
            return False
        if self.log:
            return True
        parts = PurePosixPath(path.lower())
        if is_directory_file(path):
            if has_directory and self.has_directory:
                self.skipped[path] = "the setting directory names another"
            return not has_directory
        if "answers" in parts.parts or parts.name.startswith(_NO_LOGS):
            self.skipped[path] = "its name or its folder is that of answers, notes or a licence"
        elif not may_be_log(path) and not self.parser.formats.of_file(path):
            self.skipped[path] = "it is hidden, or still being written"
        return path not in self.skipped

    def _needs_directory(self, first: Block) -> bool:
        """Say whether the file may name people otherwise than CERT does, which is by one id, in capitals."""
        top = replace(first, lines=first.lines[:100])
        readings = self.parser.readings(top, Faults(len(top.lines)))
        users = [
            user for its in readings for user in (its.fields["user"].to_pylist() if "user" in its.fields else [""])
        ]
        is_cert = self.parser.formats[first.log].is_cert and all(its.log.is_cert for its in readings)
        return not is_cert or not all(re.fullmatch(r"(DTAA/)?[A-Z]{3}\d{4}", user) for user in users)
