"""The watermark, against a feed and a wall clock that the test controls."""

from datetime import UTC, datetime, timedelta
from functools import partial
from unittest.mock import patch

import pytest

from conro.pipeline.job import Patience
from conro.pipeline.reading import reader as module
from conro.pipeline.reading import sharing_reader
from conro.pipeline.reading.feed import Announcement
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.reader import Reader
from conro.pipeline.reading.share import Share, combined
from conro.pipeline.reading.sharing_reader import SharingReader
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY, MINUTE
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading.archive import WORKERS
from conro.sessionizer.reading.parser import Block, Parser
from tests.support import MONDAY

LATENESS = 15


class Scripted:
    def __init__(self, now=MONDAY + 400 * DAY, until_caught_up=False, zone="UTC", names="ab", kind=Reader):
        self.records = {name: [] for name in names}
        self.positions = dict.fromkeys(names, 0)
        self.said = Announcement()
        self.now = now
        self.reader = kind(
            self,
            ReaderPosition(self.positions),
            Parser(Calendar(zone)),
            Patience(timedelta(minutes=LATENESS)),
            until_caught_up,
            lambda: self.now / 1000,
        )

    def add(self, name, minutes):
        dates = (datetime.fromtimestamp(MONDAY / 1000 + 60 * minute, UTC) for minute in minutes)
        self.records[name] += [f"1,{date:%m/%d/%Y %H:%M:%S},U,PC,Logon".encode() for date in dates]

    def step(self, seconds=1):
        self.now += seconds * 1000
        self.cycle = self.reader.cycle()
        return (self.cycle.watermark - MONDAY) / MINUTE if self.cycle.watermark else None

    def look(self):
        return {name: len(records) for name, records in self.records.items()}

    def behind(self):
        return {name for name, end in self.look().items() if self.positions[name] < end}

    def poll(self, names):
        for name in sorted(names):
            records = self.records[name][self.positions[name] :][:10]
            self.positions[name] += len(records)
            yield name, Block("logon", name, Lines.of_records(records, range(len(records))))

    def heads(self):
        return [Block("logon", "", Lines.of_records(r[-9:], range(len(r[-9:])))) for r in self.records.values()]

    def verdicts(self):
        return []

    def acknowledge(self):
        pass

    def warnings(self):
        return []

    def lag(self):
        return sum(end - self.positions[name] for name, end in self.look().items())

    def announcement(self):
        return self.said

    def missing(self):
        return []


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(module, "IDLE_SECONDS", 0)
    monkeypatch.setattr(module, "MOST_AHEAD", 40)


def test_the_slowest_partition_sets_the_watermark():
    feed = Scripted()
    feed.add("a", range(500, 520))
    feed.add("b", range(100, 109))
    assert feed.step() == 104 - LATENESS


def test_in_history_an_empty_partition_holds_it_until_nothing_grows():
    feed = Scripted()
    feed.add("a", range(20))
    assert (feed.step(), feed.step(29)) == (None, None)
    assert feed.step(2) == pytest.approx(19 + 1 / 60)


def test_a_partition_that_is_ahead_pauses():
    feed = Scripted()
    feed.add("a", range(1000))
    feed.step()
    assert 40 <= feed.positions["a"] <= 40 + 10 * WORKERS  # One more block is fetched for each that is being parsed.


def test_a_replay_says_how_far_it_is():
    feed = Scripted()
    feed.add("a", range(20))
    feed.said = Announcement(MONDAY + 20 * MINUTE, running=True)
    assert feed.step() == 20


def test_live_a_silent_partition_stands_at_the_wall_clock_even_behind_a_backlog():
    feed = Scripted(now=MONDAY + 1000 * MINUTE)
    feed.add("a", range(1000))
    feed.step(0)
    assert feed.step(60) == 1001 - LATENESS
    assert (feed.positions["a"], feed.cycle.rejects) == (1000, [])


def test_an_idle_live_stream_has_something_to_commit_at_most_once_in_two_seconds():
    feed = Scripted(now=MONDAY + 100 * MINUTE)
    feed.add("a", range(90, 100))
    feed.step(0)
    assert len({feed.step(0.2) for _ in range(50)}) <= 6


def test_a_log_that_is_always_an_hour_late_holds_no_other_up():
    feed = Scripted(now=MONDAY + 1000 * MINUTE)
    feed.add("a", range(990, 1000))
    feed.step(0)
    feed.add("b", range(930, 940))
    feed.step(0)
    feed.add("b", [940] * 1000)
    with patch.object(module, "CYCLE_RECORDS", 10):
        assert feed.step(60) == 1001 - LATENESS
    assert feed.behind() == {"b"}


def test_a_catch_up_beside_a_clock_that_is_fast_makes_no_record_late():
    feed = Scripted(now=MONDAY + 1000 * MINUTE)
    feed.add("a", range(1000))
    feed.add("b", range(50, 1050))
    with patch.object(module, "CYCLE_RECORDS", 100):
        while feed.behind():
            assert feed.step(0) <= 1000 - LATENESS
            assert not feed.cycle.rejects and not any(feed.cycle.table["added"].to_pylist())
    assert "the clock of PC is 49 minutes fast" in feed.reader.pause(last=False).pause.warnings[0]


def test_a_watermark_that_stands_still_lets_a_tick_through_now_and_then():
    feed = Scripted(names="a")
    feed.add("a", range(20))
    feed.step(), feed.step(31)
    assert [feed.step() and feed.cycle.idle for _ in range(6)] == [True, True, False, True, True, False]


def test_history_settles_though_each_cycle_has_a_new_reader():
    feed = Scripted()
    feed.add("a", range(20))
    for _ in range(5):
        feed.reader = Reader(feed, feed.reader.place, Parser(), Patience(), False, lambda: feed.now / 1000)
        watermark = feed.step(10)
    assert watermark == pytest.approx(19 + 1 / 60)


def sharing(folder, *partitions, **options):
    """A feed and a reader for each of the given sets of partitions."""
    kinds = (partial(SharingReader, Share(number, len(partitions)), folder) for number in range(len(partitions)))
    return [Scripted(names=names, kind=kind, **options) for names, kind in zip(partitions, kinds, strict=True)]


def in_turns(feeds, rounds, seconds=2):
    """The watermarks after so many rounds."""
    return [[feed.step(seconds) for feed in feeds] for _ in range(rounds)][-1]


def test_a_reader_with_no_partition_follows_the_others_and_all_end_together(tmp_path):
    feeds = _, busy, _ = sharing(tmp_path, "", "a", "b", until_caught_up=True)
    busy.add("a", range(100))
    with patch.object(module, "CYCLE_RECORDS", 10):
        assert in_turns(feeds, 6) == [45 - LATENESS, 55 - LATENESS, 55 - LATENESS]
        assert not any(feed.cycle.final for feed in feeds)
        assert in_turns(feeds, 6) == pytest.approx([99 + 1 / 60] * 3)
    assert all(feed.cycle.final for feed in feeds)
    assert combined([feed.reader.place for feed in feeds]).positions == {"a": 100, "b": 0}


def test_an_idle_reader_is_live_once_another_is_and_the_first_speaks_for_all(tmp_path):
    feeds = idle, busy = sharing(tmp_path, "a", "b", now=MONDAY + 1000 * MINUTE)
    busy.add("b", [*range(990, 1000), 1065])
    assert in_turns(feeds, 2, seconds=60) == [1002 - LATENESS] * 2
    assert "the clock of PC is 64 minutes fast" in idle.reader.pause(last=False).pause.warnings[0]


def test_a_reader_that_is_far_ahead_of_the_slowest_pauses(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing_reader, "MOST_LEAD", 30)
    monkeypatch.setattr(module, "CYCLE_RECORDS", 10)
    feeds = quick, slow = sharing(tmp_path, "a", "b")
    quick.add("a", range(500, 1000))
    slow.add("b", range(1000))
    in_turns(feeds, 20)
    assert (quick.positions["a"], slow.positions["b"]) == (30, 200)
    in_turns(feeds, 90)
    assert not quick.behind() and not slow.behind()


def test_each_partition_has_one_reader_and_a_topic_is_spread_evenly():
    names = [f"{topic}/{number}" for topic in ("conro.http", "conro.logon") for number in range(8)]
    owned = [[name for name in names if Share(number, 4).owns(name)] for number in range(4)]
    assert sorted(name for its in owned for name in its) == names
    assert [len(its) for its in owned] == [4, 4, 4, 4]


def test_a_wrong_date_moves_nothing():
    feed = Scripted()
    feed.add("a", [*range(20), 300 * 24 * 60])
    feed.add("b", range(20))
    assert feed.step() == 15 - LATENESS
    assert feed.step(31) == pytest.approx(19 + 1 / 60)


def test_a_record_behind_the_watermark_goes_on_marked_as_late_unless_it_is_past_the_limit():
    feed = Scripted()
    for name in "ab":
        feed.add(name, range(100, 109))
    feed.step()
    feed.add("a", [104 - LATENESS, 103 - LATENESS, -31 * 24 * 60])
    feed.step()
    assert feed.cycle.table["added"].to_pylist() == [0, feed.now]
    assert [len(block.events) for block in feed.cycle.too_late] == [1]


def test_until_caught_up_waits_for_a_running_replay():
    feed = Scripted(until_caught_up=True)
    feed.add("a", range(5))
    feed.said = Announcement(running=True)
    feed.step(), feed.step(10)
    assert not feed.cycle.final
    feed.said = Announcement()
    feed.step()
    assert feed.cycle.final


def test_an_empty_source_is_no_success():
    feed = Scripted(until_caught_up=True)
    feed.step(), feed.step(10)
    with pytest.raises(InputError, match="no record came in 30 seconds"):
        feed.step(30)


def test_the_hour_that_clocks_repeat_is_not_late():
    feed, two = Scripted(zone="Europe/Berlin"), (300 * 24 + 2) * 60  # 02:00 on 27 October 2024, on the wall
    rejects = []
    for minutes in range(two - 30, two + 60), range(two, two + 60), range(two + 60, two + 120):
        feed.add("a", minutes), feed.add("b", minutes)
        watermark = feed.step()
        rejects += feed.cycle.rejects
    assert not rejects
    assert watermark > two
