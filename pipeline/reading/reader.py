"""Merges a feed's partitions by log time, keeps the watermark, and decides which records are late."""

import time
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.elements import Cycle, Pause, TooLate
from conro.pipeline.job import Patience
from conro.pipeline.reading.feed import Feed
from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer import clock
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY, HOUR, MINUTE, in_millis, no_events, with_fields
from conro.sessionizer.reading.archive import WORKERS
from conro.sessionizer.reading.parser import Block, Parsed, Parser
from conro.sessionizer.reading.rejects import Reject, dated

#: A partition's time is the median of this many of its last records, so that a few wrong dates do not move it.
CLOCK_RECORDS = 9
#: Partitions pause once they hold this many events, together, that the slowest has not reached.
MOST_AHEAD = 50_000
MOST_WAITING = 10_000
#: A cycle ends once all has been read. In a backlog it ends at these limits, which spread its fixed cost.
CYCLE_SECONDS = 3.0
CYCLE_RECORDS = 250_000
IDLE_SECONDS = 0.2
#: With nothing to read, the watermark moves in steps of this much. Cloud Storage takes one commit a second.
IDLE_STEP = 2000
#: While nothing happens at all, a cycle is still passed on this often.
TICK_SECONDS = 3.0
#: How long nothing must grow before a run that is to end when caught up takes the history for complete.
SETTLE_SECONDS = 2.0
PEEK_SECONDS = 5.0
#: A log with no record for this long has gone silent. Healthy ones can pause for a long weekend.
SILENCE = 4 * DAY
#: A host whose events are dated further than this ahead of the wall clock is named in the warnings.
FAST_CLOCK = 5 * MINUTE
MOST_FAST_HOSTS = 20

_parsing_threads = ThreadPoolExecutor(WORKERS)


class _Accepted(NamedTuple):
    """What came of one block."""

    records: int
    events: pa.Table
    rejects: list[Reject]
    ignored: int
    too_late: list[TooLate]


class Reader:
    def __init__(
        self,
        feed: Feed,
        place: ReaderPosition,
        parser: Parser,
        patience: Patience,
        until_caught_up: bool,
        now: Callable[[], float] = time.time,
        stride: int = 0,
        grain: int = 1,
    ) -> None:
        """The watermark is a multiple of `grain`. With a `stride`, it stops for one cycle at each multiple of that."""
        self.feed = feed
        self.place = place
        self._parser = parser
        self._until_caught_up = until_caught_up
        self._now = now
        self._stride = stride
        self._grain = grain
        self._held_back = False
        self._calendars = {parser.calendar_of(log) for log in parser.formats.by_name.values()}
        self._lateness = in_millis(patience.allowed_lateness)
        self._late_limit = in_millis(patience.late_limit)
        self._quiet_seconds = patience.quiet_after.total_seconds()
        self._ends: dict[str, int] = {}
        self._looked = now()
        self._passed_on = 0.0
        place.grew_at = place.grew_at or self._looked
        self._peeked = 0.0
        self._ahead: dict[str, deque[tuple[int, int]]] = {}  # each partition's blocks: their time and their size

    def cycle(self) -> Cycle:
        """Read for a moment, and move the watermark as far as that allows."""
        self._look()
        accepted = [] if self._held_back else self._read()
        records = sum(part.records for part in accepted)
        if self.feed.behind() and not self._wanted():
            self._peek()

        since, caught_up = self.place.watermark, self._is_caught_up()
        complete = caught_up and self._settled()
        reached = clock.end_of_input(self.place.latest) if complete and not self.place.live else 0
        # Local times of an hour that is shown twice are all read as its first showing, so that must stay open.
        passed = min(calendar.before_repeat(self._slowest() - self._lateness) for calendar in self._calendars)
        reached = max(reached, passed, self.feed.announcement().time)
        reached = max(since, reached // self._grain * self._grain)
        if self.place.live and not records and reached < since + IDLE_STEP:
            reached = since
        limit = (max(since, self.place.earliest) // self._stride + 1) * self._stride if self._stride else reached
        self.place.watermark, self._held_back = min(reached, limit), limit < reached
        final = self._until_caught_up and not self._held_back and (complete or (caught_up and self.place.live))
        if final and not self._has_records(self.place.positions):
            lacking = f" (there is no {', '.join(self.feed.missing())})" if self.feed.missing() else ""
            raise InputError(f"no record came in {self._quiet_seconds:g} seconds{lacking}")
        if not records and not final and not self._held_back:
            time.sleep(IDLE_SECONDS)
        cycle = Cycle(
            pa.concat_tables([no_events(), *(part.events for part in accepted)]),
            since,
            self.place.watermark,
            final,
            rejects=[reject for part in accepted for reject in part.rejects],
            records=records,
            ignored=sum(part.ignored for part in accepted),
            verdicts=self.feed.verdicts(),
            too_late=[block for part in accepted for block in part.too_late],
            is_tick=since > 0 and self._looked - self._passed_on >= TICK_SECONDS,
        )
        if not cycle.idle:
            self._passed_on = self._looked
        return cycle

    def pause(self, last: bool) -> Cycle:
        """Return an empty cycle, for the steps that act between real ones."""
        self.feed.acknowledge()
        return self._pause_at(self.place, self.feed.lag(), last)

    def _pause_at(self, place: ReaderPosition, lag: int | None, last: bool) -> Cycle:
        warnings = self.feed.warnings() + [
            f"the clock of {host} is {ahead // MINUTE:,} minutes fast, so its events wait that long to be scored"
            for host, ahead in sorted(place.fast_hosts.items())
        ]
        silent = sorted(log for log, time_ in place.heard.items() if 0 < time_ < place.watermark - SILENCE)
        return Cycle(no_events(), self.place.watermark, place.watermark, pause=Pause(last, lag, silent, warnings))

    def _look(self) -> None:
        """When the feed last grew is part of the place, since a cluster may give each cycle to another process."""
        self._looked = self._now()
        self._ends = self.feed.look()
        checksum = zlib.crc32(repr(sorted(self._ends.items())).encode())
        if checksum != self.place.ends_checksum:
            self.place.ends_checksum = checksum
            self.place.grew_at = self._looked

    def _read(self) -> list[_Accepted]:
        """Fetch a cycle's blocks. They are parsed on every core meanwhile, and accepted in their own order."""
        deadline = self._now() + CYCLE_SECONDS
        parsing: deque[tuple[str, Block, Future[Parsed]]] = deque()
        accepted: list[_Accepted] = []
        records = 0
        while True:
            wanted = self._wanted() if records < CYCLE_RECORDS and self._now() < deadline else set()
            if not wanted and not parsing:
                return accepted
            for name, block in self.feed.poll(wanted) if wanted else ():
                parsing.append((name, block, _parsing_threads.submit(self._parser.parse, block)))
                records += len(block.lines)
            while len(parsing) > (WORKERS if wanted else 0):
                name, block, parsed = parsing.popleft()
                accepted.append(self._accept(name, block, parsed.result()))

    def _accept(self, name: str, block: Block, parsed: Parsed) -> _Accepted:
        place = self.place
        events, times = parsed.events, parsed.times
        place.recent[name] = (place.recent.get(name, []) + times[-CLOCK_RECORDS:].tolist())[-CLOCK_RECORDS:]
        lately = _median(place.recent[name])
        place.clocks[name] = max(place.clocks.get(name, 0), min(lately, int(self._now() * 1000)))
        self._note_fast_clocks(events, times)
        # A record far beyond its partition's time waits in a shard's state until the watermark gets there.
        far = (times > place.clocks[name] + clock.LONGEST_SILENCE) & (lately > 0)
        place.waiting += int(far.sum())
        excess = far & (place.waiting > MOST_WAITING)
        rejects = parsed.rejects + [
            self._parser.reject(block, row, f"dated far ahead, and {MOST_WAITING:,} such wait already")
            for row in parsed.rows[excess]
        ]
        positions = block.lines.positions[parsed.rows]
        is_too_late = times < place.watermark - self._late_limit
        too_late = []
        if is_too_late.any():
            too_late.append(TooLate(events.filter(is_too_late), block.source, block.partition, positions[is_too_late]))
        if (is_late := times < place.watermark).any():
            events = with_fields(events, added=np.where(is_late, int(self._now() * 1000), 0))
        if (is_too_late | excess).any():
            events = events.filter(~(is_too_late | excess))
        place.earliest = min(filter(None, (place.earliest, _median(times[:CLOCK_RECORDS].tolist()))), default=0)
        place.heard[block.log] = max([place.heard.get(block.log, 0), *times[times < lately + SILENCE].tolist()[-1:]])
        place.latest = clock.latest(place.latest, times[~far] if place.waiting > CLOCK_RECORDS else times)
        place.live = place.live or self._is_now(lately)
        self._ahead.setdefault(name, deque()).append((lately, len(events)))
        return _Accepted(len(block.lines), events, dated(rejects, positions, times), parsed.ignored, too_late)

    def _note_fast_clocks(self, events: pa.Table, times: np.ndarray) -> None:
        """Remember the hosts whose last event was dated ahead of the wall clock."""
        ahead, fast = times - int(self._now() * 1000), self.place.fast_hosts
        if not fast and ahead.max(initial=0) <= FAST_CLOCK:
            return
        hosts = pc.if_else(pc.equal(events["pc"], ""), events["source"], events["pc"])
        latest = pa.table({"host": hosts, "ahead": ahead}).group_by("host").aggregate([("ahead", "max")])
        for host, most in zip(latest["host"].to_pylist(), latest["ahead_max"].to_pylist(), strict=True):
            if most <= FAST_CLOCK:
                fast.pop(host, None)
            elif host in fast or len(fast) < MOST_FAST_HOSTS:
                fast[host] = most

    def _slowest(self) -> int:
        return min(self._holding_times(), default=0)

    def _holding_times(self) -> list[int]:
        """Return the times of the partitions that may still bring earlier records."""
        clocks, behind = self.place.clocks, self.feed.behind()
        # A log that always comes late, such as a cloud's audit log, is scored as it comes and holds no other up.
        times = [clocks.get(name, 0) for name in behind if not 0 < clocks.get(name, 0) < self.place.watermark]
        if self.place.live:  # a partition with nothing more to say stands at the wall clock
            times.append(int(self._looked * 1000))
        elif not self._settled():  # in history it may only be slow: a replay covers weeks in a second
            times += [clocks.get(name, 0) for name in self._ends.keys() - behind]
        return times

    def _wanted(self) -> set[str]:
        reached, behind = max(self._slowest(), self.feed.announcement().time, self.place.watermark), self.feed.behind()
        for blocks in self._ahead.values():
            while blocks and blocks[0][0] <= reached:
                blocks.popleft()
        share = MOST_AHEAD / max(len(behind), 1)
        return {
            name
            for name in behind
            if self.place.clocks.get(name, 0) <= reached
            or sum(size for time_, size in self._ahead.get(name, ()) if time_ > reached) < share
        }

    def _is_caught_up(self) -> bool:
        return not self.feed.behind()

    def _has_records(self, counts: Mapping[str, int]) -> bool:
        return any(counts.values())

    def _settled(self) -> bool:
        hurried = self._until_caught_up and self._has_records(self._ends) and not self.feed.announcement().running
        needed = min(SETTLE_SECONDS, self._quiet_seconds) if hurried else self._quiet_seconds
        return self._looked - self.place.grew_at >= needed

    def _peek(self) -> None:
        """While a silent partition holds the others up, see whether their backlog leads up to the present."""
        if not self.place.live and self._looked - self._peeked > PEEK_SECONDS:
            self._peeked = self._looked
            heads = (self._parser.parse(block).times[-CLOCK_RECORDS:].tolist() for block in self.feed.heads())
            self.place.live = any(self._is_now(_median(times)) for times in list(heads))

    def _is_now(self, log_time: int) -> bool:
        return log_time > self._now() * 1000 - HOUR


def _median(times: list[int]) -> int:
    """Return the median, or 0 if there are too few records to outvote a wrong one."""
    return int(np.sort(times)[(len(times) - 1) // 2]) if len(times) >= 3 else 0
