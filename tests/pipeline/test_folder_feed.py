"""Each row of a followed folder is read once, whatever happens to its files."""

import gzip
import io
import json
import os
import shutil
import tempfile
import time
from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from conro.pipeline.reading import folder_feed, followed_file
from conro.pipeline.reading.folder_feed import FolderFeed
from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer.reading.parser import Parser
from tests.support import MONDAY, read_archive

HEADER = b"id,date,user,pc,activity\n"


def rows(first, stop):
    return b"".join(b"{%d},01/13/2025 08:00:00,U,PC,Logon\n" % number for number in range(first, stop))


class Follower:
    def __init__(self, folder, place=None, finished=False):
        self.folder = folder
        self.place = place or ReaderPosition()
        self.restart(finished)

    def restart(self, finished=False):
        self.place = ReaderPosition(**json.loads(json.dumps(asdict(self.place))))
        self.feed = FolderFeed(self.folder, Parser(), self.place, finished)

    def write(self, name, text, mode="wb"):
        path = self.folder / name
        before = path.stat().st_mtime_ns if path.exists() else 0
        with path.open(mode) as file:
            file.write(gzip.compress(text) if name.endswith(".gz") else text)
        os.utime(path, ns=(0, max(time.time_ns(), before + 1)))  # The test is quicker than the file system's clock.

    def read(self, polls=10_000):
        """The numbers of the rows that it has not given before."""
        self.feed.look()
        found = []
        for _ in range(polls):
            for _, block in self.feed.poll(self.feed.behind()):
                texts = [block.lines.raw(row) for row in range(len(block.lines))]
                found += [int(text[1:].partition(b"}")[0]) for text in texts if text.endswith(b"Logon")]
            if not self.feed.behind():
                break
        return sorted(found)


@pytest.fixture
def follower(tmp_path):
    return Follower(tmp_path)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(folder_feed, "BLOCK_BYTES", 200)


@pytest.mark.parametrize("opening", [b"\n", b",,,,\n", b"--,----,----,--,--------\n"])
def test_files_that_begin_with_the_same_filler_are_all_read(follower, opening):
    for day in range(3):
        follower.write(f"logon-{day}.csv", HEADER + opening + rows(10 * day, 10 * day + 10))
    assert follower.read() == list(range(30))


def test_files_that_share_their_first_rows_and_then_differ(follower, small_blocks):
    follower.write("logon-a.csv", HEADER + rows(0, 2) + rows(10, 40))
    follower.write("logon-b.csv", HEADER + rows(0, 2) + rows(50, 60))
    assert follower.read() == [0, 1, *range(10, 40), *range(50, 60)]
    follower.write("logon-b.csv", rows(60, 62), "ab")
    assert follower.read() == [60, 61]


def test_cumulative_exports_that_are_all_there_at_once(follower, small_blocks):
    follower.write("logon-1.csv", HEADER + rows(0, 20) + b"\n")
    follower.write("logon-2.csv", (HEADER + rows(0, 40)).replace(b"\n", b"\r\n"))
    follower.write("logon-3.csv.gz", HEADER + rows(0, 60))
    assert follower.read() == list(range(60))


@pytest.mark.parametrize("stopped", [False, True])
def test_an_export_with_a_footer_that_is_written_anew_each_day(follower, stopped):
    for day in range(1, 4):
        follower.write("logon.csv", HEADER + rows(0, 10 * day) + b"%d rows\n" % (10 * day))
        if stopped:
            follower.restart()
        assert follower.read() == list(range(10 * day - 10, 10 * day))


def test_an_export_that_is_caught_while_it_is_written_anew(follower, monkeypatch):
    follower.write("logon.csv", HEADER + rows(0, 20))
    follower.read()
    follower.write("logon.csv", HEADER + rows(0, 5))
    assert follower.read() == []
    follower.write("logon.csv", rows(5, 25), "ab")
    assert follower.read() == list(range(20, 25))
    monkeypatch.setattr(followed_file, "COPYING_SECONDS", 0)  # One that stays shorter may hold anything.
    follower.write("logon.csv", HEADER + rows(0, 1) + rows(90, 92))
    assert follower.read() == [0, 90, 91]


def test_a_bad_file_is_set_aside_and_read_once_it_is_whole(follower, tmp_path):
    packed = gzip.compress(HEADER + rows(0, 500))
    (tmp_path / "logon-1.csv.gz").write_bytes(packed[: len(packed) // 2])
    follower.write("logon-2.csv", b"id,user,pc\n1,U,PC\n")
    follower.write("logon-3.csv", HEADER + rows(500, 510))
    assert follower.read() == list(range(500, 510))
    first, second = follower.feed.warnings()
    assert "logon-1.csv.gz" in first
    assert "logon-2.csv" in second
    (tmp_path / "logon-1.csv.gz").write_bytes(packed)
    (tmp_path / "logon-2.csv").unlink()
    assert follower.read() == list(range(500))
    assert follower.feed.warnings() == []


def test_a_last_line_without_an_ending_is_read_once_the_file_is_left_alone(follower, monkeypatch):
    follower.write("logon.csv", HEADER + rows(0, 3).rstrip())
    follower.write("logon-0.csv.gz", HEADER + rows(10, 13).rstrip())
    assert follower.read() == [0, 1, 10, 11, 12]
    later = time.time() + followed_file.ABANDONED_SECONDS + 5
    monkeypatch.setattr(time, "time", lambda: later)
    assert follower.read() == [2]


def test_a_link_to_the_current_file_adds_nothing(follower, tmp_path):
    follower.write("logon-1.csv", HEADER + rows(0, 5))
    (tmp_path / "logon.csv").symlink_to("logon-1.csv")
    assert follower.read() == list(range(5))
    assert len(follower.feed.look()) == 1


def test_a_workdir_inside_the_folder_is_left_out(tmp_path):
    (tmp_path / "w").mkdir()
    for name in "logon.csv", "w/logon.csv":
        (tmp_path / name).write_bytes(HEADER + rows(0, 1))
    assert list(FolderFeed(tmp_path, Parser(), ReaderPosition(), False, tmp_path / "w").look()) == ["logon.csv"]


def test_vendors_files_are_followed_as_a_backfill_reads_them(data, follower, tmp_path):
    def count():
        follower.feed.look()
        total = 0
        while behind := follower.feed.behind():
            total += sum(len(Parser().parse(block).events) for _, block in follower.feed.poll(behind))
        return total

    evtx = data / "vendors/evtx/Security_short_selected.evtx"
    (tmp_path / "exported.evtx").write_bytes(evtx.read_bytes()[:5000])
    assert count() == 0
    shutil.copy(evtx, tmp_path / "exported.evtx")
    assert count() == len(read_archive(evtx)[0]) > 0
    shutil.copy(evtx, tmp_path / "again.evtx")
    assert count() == 0
    assert follower.feed.warnings() == []


@pytest.mark.parametrize("form", ["parquet", "json"])
def test_a_file_that_is_read_whole_may_be_half_copied_and_then_replaced_by_a_longer_one(follower, tmp_path, form):
    logon = {"class_uid": 3002, "activity_id": 1, "status_id": 1, "time": MONDAY, "user": {"name": "U"}}

    def saved(count):
        records = [logon | {"metadata": {"uid": str(number)}} for number in range(count)]
        if form == "json":
            return json.dumps(records, indent=2).encode()
        parquet.write_table(pa.Table.from_pylist(records), sink := io.BytesIO())
        return sink.getvalue()

    def ids_after(content):
        follower.write(f"events.{form}", content)
        follower.feed.look()
        blocks = []
        while behind := follower.feed.behind():
            blocks += [block for _, block in follower.feed.poll(behind)]
        return [id_ for block in blocks for id_ in Parser().parse(block).events["id"].to_pylist()]

    assert ids_after(saved(3)[:-20]) == []
    assert len(follower.feed.warnings()) == 1
    assert ids_after(saved(3)) == ["0", "1", "2"]
    assert ids_after(saved(5)) == ["3", "4"]
    assert follower.feed.warnings() == []


def test_many_files_hold_no_descriptors_and_are_not_opened_again(follower, tmp_path):
    for number in range(1500):
        (tmp_path / f"logon-{number}.csv").write_bytes(HEADER + rows(number, number + 1))
    descriptors = len(list(Path("/dev/fd").iterdir()))
    assert follower.read() == list(range(1500))
    assert len(list(Path("/dev/fd").iterdir())) < descriptors + 20  # Libraries open a few on first use.
    (tmp_path / "logon-7.csv").rename(tmp_path / "logon-7.csv.1")
    follower.restart()
    follower.feed.look()
    assert not follower.feed.behind()


def test_the_positions_of_a_format_1_checkpoint_are_honoured(tmp_path):
    old_name = "logon:" + blake2b(rows(0, 1).rstrip(), digest_size=8).hexdigest()
    (tmp_path / "logon-1.csv").write_bytes(HEADER + rows(0, 10))
    (tmp_path / "logon-2.csv").write_bytes(HEADER + rows(0, 15))
    follower = Follower(tmp_path, ReaderPosition({old_name: 7}, clocks={old_name: 5}))  # Line 7 holds row 5.
    assert follower.place.clocks == {"logon-1.csv": 5}
    assert follower.read() == list(range(6, 15))


STEPS = ["append", "half a line", "rotate", "compress", "copy and truncate", "copy", "restart", "poll", "read"]


@given(st.lists(st.sampled_from([*STEPS, "append", "read"]), max_size=25))
def test_any_history_of_a_rotated_log_gives_each_row_once(steps):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patched:
        patched.setattr(folder_feed, "BLOCK_BYTES", 200)
        follower = Follower(Path(folder))
        live = Path(folder, "logon.csv")
        follower.write(live.name, HEADER)
        found = []
        written = 0
        rest = b""
        for number, step in enumerate([*steps, "append", "read"]):
            if rest and step not in ("restart", "poll", "read"):
                follower.write(live.name, rest, "ab")
                rest = b""
            if step in ("append", "half a line"):
                text = rows(written, written + 12)
                written += 12
                cut = len(text) - 9 if step == "half a line" else len(text)
                follower.write(live.name, text[:cut], "ab")
                rest = text[cut:]
            elif step == "rotate":
                live.rename(f"{live}.{number}")
                follower.write(live.name, HEADER)
            elif step == "compress":
                for path in [path for path in Path(folder).glob("logon.csv.*") if path.suffix != ".gz"]:
                    follower.write(f"{path.name}.gz", path.read_bytes())
                    path.unlink()
            elif step.startswith("copy"):
                follower.write(f"logon.csv.{number}", live.read_bytes())
                if step == "copy and truncate":
                    follower.write(live.name, HEADER)
            elif step == "restart":
                follower.restart()
            else:
                found += follower.read(polls=1 if step == "poll" else 10_000)
        assert sorted(found) == list(range(written))
