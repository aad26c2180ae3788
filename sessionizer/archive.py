"""Reads all the logs of an archive, on every core."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import numpy as np

from conro.sessionizer import clock
from conro.sessionizer.directory import is_directory_file, read_addresses
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.sessionizer.files import walk
from conro.sessionizer.logfile import LogFile
from conro.sessionizer.logs import LOGS, log_of
from conro.sessionizer.parser import OTHER_DATE_ORDER, Block, Parsed, Parser, Reject

BLOCK_BYTES = 16 << 20
WORKERS = min(os.cpu_count() or 1, 8)
#: With this many rejects, a file that is mostly unreadable so far is given up.
_ENOUGH_REJECTS = 10_000


@dataclass
class Archive:
    """What was found in one."""

    location: str
    parser: Parser
    records: int = 0
    ignored: int = 0
    rejected: int = 0
    logs: set[str] = field(default_factory=set)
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
        files: dict[str, _Health] = {}
        for block, parsed in self._parsed(keep):
            self.records += len(block.lines)
            self.ignored += parsed.ignored
            self.rejected += len(parsed.rejects)
            self._latest = clock.latest(self._latest, parsed.times)
            report(parsed.rejects)
            file = files.setdefault(block.source, _Health())
            file.add(parsed, self.parser)
            if file.rejected >= _ENOUGH_REJECTS:
                file.check()
        for file in files.values():
            file.check()
        if not self.logs:
            raise InputError(
                f"{self.location}: no log found; expected files named {', '.join(f'{log}.csv' for log in LOGS)}"
            )
        if not self.events:
            raise InputError(f"{self.location}: its logs hold no events")

    def _parsed(self, keep: Callable[[Block, Parsed], None]) -> Iterator[tuple[Block, Parsed]]:
        def work(block: Block, parser: Parser) -> tuple[Block, Parsed]:
            parsed = parser.parse(block)
            keep(block, parsed)
            return block, parsed

        with ThreadPoolExecutor(WORKERS) as pool:
            running: deque[Future[tuple[Block, Parsed]]] = deque()
            for block in self._blocks():
                running.append(pool.submit(work, block, self.parser))
                if len(running) > WORKERS:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def _blocks(self) -> Iterator[Block]:
        looked_up = False
        for name, stream in walk(self.location, _is_log):
            file = LogFile(log_of(name.rsplit(":", 1)[-1]) or "", name, stream)
            self.logs.add(file.log)
            while block := file.read(BLOCK_BYTES):
                if not looked_up and block.names_no_user:
                    # A pass of its own, since a tar archive may hold its LDAP folder after its mail.
                    looked_up, addresses = True, dict(self.parser.addresses)
                    for found in walk(self.location, is_directory_file):
                        addresses |= read_addresses(*found)
                    self.parser = replace(self.parser, addresses=addresses)
                yield block


def _is_log(path: str) -> bool:
    return bool(log_of(path)) and "answers" not in PurePosixPath(path.lower()).parts


class _Health:
    """Whether one file can be trusted at all."""

    def __init__(self) -> None:
        self.events = self.rejected = self.unambiguous = 0
        self.causes: Counter[str] = Counter()
        self.examples: dict[str, Reject] = {}

    def add(self, parsed: Parsed, parser: Parser) -> None:
        self.events += len(parsed.events)
        self.rejected += len(parsed.rejects)
        days = np.unique(parser.calendar.local(parsed.times) // DAY).astype("datetime64[D]")
        self.unambiguous += int(np.sum((days - days.astype("datetime64[M]")).astype(int) >= 12))
        for reject in parsed.rejects:
            cause = OTHER_DATE_ORDER if reject.reason.endswith(OTHER_DATE_ORDER) else reject.reason.split('"')[0]
            self.causes[cause] += 1
            self.examples.setdefault(cause, reject)

    def check(self) -> None:
        if self.causes[OTHER_DATE_ORDER] > 1 and not self.unambiguous:  # the dates that did read were misread
            example = self.examples[OTHER_DATE_ORDER]
            raise InputError(f"{example.source}, line {example.position}: {example.reason}")
        if self.rejected > self.events:
            example = self.examples[self.causes.most_common(1)[0][0]]
            raise InputError(
                f"{example.source}: {self.rejected:,} of {self.rejected + self.events:,} records are unreadable; "
                f"line {example.position}: {example.reason}"
            )
