import shutil
from datetime import datetime

import pytest

from conro.pipeline.backfill import run
from conro.sessionizer.errors import ConroError
from tests.support import NOON, assert_same_outcome, conro, json_lines, part, refused, stored


@pytest.fixture
def fill(company, tmp_path):
    return lambda logs, *more: conro("backfill", logs, "--workdir", tmp_path / "w", "--model", company.reference, *more)


def test_slices_and_shards_change_nothing(company, tmp_path, fill, monkeypatch):
    monkeypatch.setattr(run, "SLICE_EVENTS", 2000)
    monkeypatch.setenv("CONRO_SHARDS", "3")
    assert f"{len(company.records):,} records read = " in fill(company.logs).out
    assert_same_outcome(tmp_path / "w", company.reference)


def test_the_next_archive_goes_on_from_the_open_sessions(company, tmp_path, fill):
    assert "still open" in fill(part(company, tmp_path / "a", lambda _, time: time < NOON)).err
    assert "from earlier runs" in fill(part(company, tmp_path / "b", lambda _, time: time >= NOON)).out
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_stream_goes_on_from_a_backfill(company, tmp_path, fill):
    fill(part(company, tmp_path / "a", lambda _, time: time < NOON))
    rest = part(company, tmp_path / "b", lambda _, time: time >= NOON)
    conro("stream", "--workdir", tmp_path / "w", "--follow", rest, "--model", company.reference, "--until-caught-up")
    assert_same_outcome(tmp_path / "w", company.reference)


def test_close_open(company, tmp_path, fill):
    assert (
        " 0 in 0 open sessions" in fill(part(company, tmp_path / "a", lambda _, time: time < NOON), "--close-open").out
    )
    assert "end of input" in stored(tmp_path / "w", "close_reason")["close_reason"].to_pylist()


def test_a_rerun_doubles_nothing(company, tmp_path, fill):
    fill(company.logs)
    assert f"{len(company.records):,} duplicates" in fill(company.logs).out
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_backfill_of_one_lost_log_repairs_its_range_and_loses_nothing_else(company, tmp_path, fill):
    def lost(log, time):
        return log == "device" and NOON <= time < datetime(2025, 3, 26)

    fill(part(company, tmp_path / "a", lambda *row: not lost(*row)))
    fill(part(company, tmp_path / "b", lost))
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_backfill_that_dies_before_its_commit_has_lost_nothing(company, tmp_path, fill, monkeypatch):
    def die(*_, **__):
        raise ConroError("killed")

    shutil.copytree(company.reference, tmp_path / "w")
    day = part(company, tmp_path / "a", lambda _, time: time.date() == NOON.date())
    with monkeypatch.context() as patched:
        patched.setattr(run, "keyed_by_user", die)
        refused("backfill", day, "--workdir", tmp_path / "w", status=1)
    assert "run it again first" in refused("stream", "--workdir", tmp_path / "w", "--follow", day, status=1)
    fill(day)
    assert_same_outcome(tmp_path / "w", company.reference)


def test_bad_records_go_to_rejects_once_and_the_run_goes_on(company, tmp_path, fill):
    logs = shutil.copytree(company.logs, tmp_path / "logs")
    header, rest = (logs / "http.csv").read_text().split("\n", 1)
    (logs / "http.csv").write_text(f"{header}\nbroken\x1b[2J\n{rest}")
    assert "+ 1 rejected" in fill(logs).out
    fill(logs)
    (reject,) = json_lines(tmp_path / "w", "rejects")
    assert (reject["file"], reject["line"]) == (str(logs / "http.csv"), 2)
    assert (reject["reason"], reject["record"]) == ("1 field, not 6", "xxxxxxx[9x")
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_missing_log_is_named(company, tmp_path, fill):
    shutil.copytree(company.logs, tmp_path / "logs", ignore=shutil.ignore_patterns("email.csv", "file.csv"))
    assert "no file or email log" in fill(tmp_path / "logs").err
