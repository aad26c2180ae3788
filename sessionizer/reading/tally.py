"""What has been found in an archive. The tallies of its parts add up to that of the whole."""

from dataclasses import dataclass, field

import numpy as np

from conro.sessionizer import clock
from conro.sessionizer.reading.parser import Block, Parsed
from conro.sessionizer.sources.cert import ACTIONS_OF_LOG, LOGS


@dataclass(kw_only=True)
class Tally:
    records: int = 0
    ignored: int = 0
    rejected: int = 0
    logs: set[str] = field(default_factory=set)
    assumes_month_first: dict[str, bool] = field(default_factory=dict)  # for each file that has been read and checked
    unread: list[str] = field(default_factory=list)  # files that may be logs, and are of none that is known
    skipped: dict[str, str] = field(default_factory=dict)  # the files that were not looked into, each with the reason
    shipped_instead: dict[str, str] = field(default_factory=dict)  # the user's logs that conro has a mapping for
    found: dict[str, set[str]] = field(default_factory=dict)  # by log, the user's own fields that some record has
    latest_times: list[int] = field(default_factory=list)

    @property
    def events(self) -> int:
        return self.records - self.ignored - self.rejected

    @property
    def files_read(self) -> list[str]:
        return list(self.assumes_month_first)

    @property
    def newest_trusted(self) -> int:
        return clock.newest_trusted(self.latest_times)

    @property
    def end(self) -> int:
        return clock.end_of_input(self.latest_times)

    @property
    def missing_logs(self) -> list[str]:
        return [log for log in LOGS if log not in self.logs]

    def count(self, block: Block, parsed: Parsed) -> None:
        seen = set(np.flatnonzero(np.bincount(parsed.events["action"].to_numpy())).tolist())
        of_block = Tally(
            records=len(block.lines),
            ignored=parsed.ignored,
            rejected=len(parsed.rejects),
            logs={log for log, actions in ACTIONS_OF_LOG.items() if seen.intersection(actions)},
            found=parsed.found,
            latest_times=clock.latest([], parsed.times),
        )
        self.add(of_block)

    def add(self, other: "Tally") -> None:
        self.records += other.records
        self.ignored += other.ignored
        self.rejected += other.rejected
        self.logs |= other.logs
        self.assumes_month_first |= other.assumes_month_first
        self.unread += other.unread
        self.skipped |= other.skipped
        self.shipped_instead |= other.shipped_instead
        for log, fields in other.found.items():
            self.found.setdefault(log, set()).update(fields)
        self.latest_times = clock.latest(self.latest_times, np.array(other.latest_times, np.int64))
