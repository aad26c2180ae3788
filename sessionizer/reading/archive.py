"""Reads all the logs of an archive, on every core."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from conro.sessionizer import clock
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.unpacking import is_tar, walk
from conro.sessionizer.identity.directory import Directory, find_directory, is_directory_file, merged, read_directory
from conro.sessionizer.reading.file_checks import FileCheck
from conro.sessionizer.reading.logfile import LogFile
from conro.sessionizer.reading.parser import Block, Parsed, Parser
from conro.sessionizer.reading.rejects import Reject
from conro.sessionizer.sources.cert import ACTIONS_OF_LOG, LOGS, MIXED
from conro.sessionizer.sources.faults import Faults
from conro.sessionizer.sources.mappings import LogFormat, may_be_log

BLOCK_BYTES = 16 << 20
WORKERS = min(os.cpu_count() or 1, 8)
#: With this many rejects, a file that is mostly unreadable so far is given up.
_ENOUGH_REJECTS = 10_000
#: What CERT ships beside its logs.
_NO_LOGS = ("readme", "license", "psychometric", "decoy_file")


@dataclass
class Archive:
    """What was found in one."""

    location: str
    parser: Parser
    log: LogFormat | None = None  # what every file holds, whatever its name
    has_directory: bool = False  # if so, none is looked for in the archive
    records: int = 0
    ignored: int = 0
    rejected: int = 0
    logs: set[str] = field(default_factory=set)
    files: dict[str, FileCheck] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)  # files that may be logs, and are of none that is known
    _latest: list[int] = field(default_factory=list)

    @property
    def events(self) -> int:
        return self.records - self.ignored - self.rejected

    @property
    def newest_trusted(self) -> int:
        return clock.newest_trusted(self._latest)

    @property
    def end(self) -> int:
        return clock.end_of_input(self._latest)

    @property
    def missing_logs(self) -> list[str]:
        return [log for log in LOGS if log not in self.logs]

    def read(self, keep: Callable[[Block, Parsed], None], report: Callable[[list[Reject]], None]) -> None:
        """`keep` gets each block on a worker thread. `report` follows on this one, in the order of the file."""
        for block, parsed in self._parsed(keep):
            self.records += len(block.lines)
            self.ignored += parsed.ignored
            self.rejected += len(parsed.rejects)
            self._latest = clock.latest(self._latest, parsed.times)
            seen = set(np.flatnonzero(np.bincount(parsed.events["action"].to_numpy())).tolist())
            self.logs |= {log for log, actions in ACTIONS_OF_LOG.items() if seen.intersection(actions)}
            report(parsed.rejects)
            (file := self.files[block.source]).add(parsed)
            if file.rejected >= _ENOUGH_REJECTS:
                file.check()
        for file in self.files.values():
            file.check_among(self.files.values())
        if not self.logs:
            raise InputError(
                f"{self.location}: no log found; expected OCSF or Windows events in JSON, files named "
                f"{', '.join(f'{log}.csv' for log in LOGS)}, or those that a [logs.NAME] table of the settings names"
            )

    def require_events(self) -> None:
        if not self.events:
            raise InputError(f"{self.location}: its logs hold no events; `conro check` shows how they are read")

    def _parsed(self, keep: Callable[[Block, Parsed], None]) -> Iterator[tuple[Block, Parsed]]:
        def work(block: Block, parser: Parser) -> tuple[Block, Parsed]:
            parsed = parser.parse(block)
            keep(block, parsed)
            return block, parsed

        with ThreadPoolExecutor(WORKERS) as pool:
            running: deque[Future[tuple[Block, Parsed]]] = deque()
            for block in self._blocks():
                running.append(pool.submit(work, block, self.parser))
                if len(running) > 2 * WORKERS:  # so that none idles while an earlier block is slow
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def _blocks(self) -> Iterator[Block]:
        # A tar archive may hold its directory after its logs. It is unpacked twice only if they need that.
        given, looked_up, passed = self.parser, self.has_directory or bool(self.log), dict[str, Directory]()
        if not looked_up and not is_tar(self.location):
            looked_up, self.parser = True, given.knowing(find_directory(self.location))
        for name, stream in walk(self.location, partial(self._is_wanted, has_directory=looked_up)):
            if not self.log and is_directory_file(name.rsplit(":", 1)[-1]):
                passed[name] = read_directory(name, stream)
                continue
            file = LogFile(self.parser, name, stream, self.log)
            while block := file.read(BLOCK_BYTES):
                if name not in self.files:
                    calendar = given.calendar_of(given.formats[block.log])
                    self.files[name] = FileCheck(block, calendar, file.two_way_dates)
                    if not looked_up and self._needs_directory(block):
                        looked_up, self.parser = True, given.knowing(find_directory(self.location))
                yield block
            if file.log:
                self.logs.add(file.log.kind)
            else:
                self.unread.append(name)
        if not looked_up:
            self.parser = given.knowing(merged(passed))

    def _is_wanted(self, path: str, has_directory: bool) -> bool:
        if self.log:
            return True
        if is_directory_file(path):
            return not has_directory
        parts = PurePosixPath(path.lower())
        if "answers" in parts.parts or parts.name.startswith(_NO_LOGS):
            return False
        return may_be_log(path) or bool(self.parser.formats.of_file(path))

    def _needs_directory(self, first: Block) -> bool:
        """Whether it may name people otherwise than CERT does, which is by one id, in capitals."""
        top = replace(first, lines=first.lines[:100])
        groups = self.parser.fields(top, Faults(len(top.lines)))
        users = [user for *_, fields in groups for user in (fields["user"].to_pylist() if "user" in fields else [""])]
        is_cert = self.parser.formats[first.log].is_cert and all(kind != MIXED for kind, *_ in groups)
        return not is_cert or not all(re.fullmatch(r"(DTAA/)?[A-Z]{3}\d{4}", user) for user in users)
