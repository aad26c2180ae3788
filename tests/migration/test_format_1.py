"""A workdir that commit 85966c4 wrote must open whole. make_format_1.py says how it was made."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

import conro as api
from conro.pipeline.learning.refit import readable_model
from conro.pipeline.repair import migration
from conro.sessionizer.errors import ConroError
from conro.sessionizer.profiles.describe import baseline_days
from conro.store.files.notes import read_note
from tests.support import alerts_of, conro, files_with, json_lines, profiles_of, refused, stored


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def migrated(released, tmp_path_factory):
    workdir = shutil.copytree(released / "w", tmp_path_factory.mktemp("migrated") / "w")
    assert "converting it" in conro("status", "--workdir", workdir).err
    assert "converting it" not in conro("status", "--workdir", workdir).err
    return workdir


def assert_nothing_is_lost(workdir, old):
    def timelines(folder):
        rows = stored(folder, "timeline")["timeline"].to_pylist()
        return [[(event["time"], event["action"], event["id"], event["target"]) for event in row] for row in rows]

    assert stored(workdir, "model", "rarity") == stored(old, "model", "rarity")
    assert timelines(workdir) == timelines(old)
    before = sorted(json_lines(old, "alerts"), key=lambda finding: finding["start_time"])
    alerts = alerts_of(workdir)
    assert [alert.finding["unmapped"]["reasons"] for alert in alerts] == [one["unmapped"]["reasons"] for one in before]
    assert [alert.id for alert in alerts] == [one["finding_info"]["uid"] for one in before]
    assert [alert.state for alert in alerts[:2]] == ["malicious", "suppressed"]
    assert "counsel" in conro("hold", "--workdir", workdir).out
    assert {path.name for path in old.glob("audit/*")} <= {path.name for path in workdir.glob("audit/*")}
    old_place, place = (read_note(folder / "state/checkpoint.json")["place"] for folder in (old, workdir))
    assert (place["positions"], place["watermark"]) == (old_place["positions"], old_place["watermark"])


def test_nothing_is_lost(migrated, released):
    assert_nothing_is_lost(migrated, released / "w")
    assert min(map(baseline_days, profiles_of(migrated).values())) >= 20


def test_the_text_of_rejects_is_gone_and_a_late_record_can_still_be_added(migrated, released, tmp_path):
    assert files_with(released / "w/rejects", "PRIVATE-WORDS")
    assert files_with(migrated, "PRIVATE-WORDS") == []
    workdir = shutil.copytree(migrated, tmp_path / "w")
    conro("backfill", workdir / "rejects", "--workdir", workdir)
    assert files_with(workdir / "sessions", "late.example")


def test_offsets_and_open_sessions_go_on_as_they_would_have(migrated, released, tmp_path):
    workdir = shutil.copytree(migrated, tmp_path / "w")
    (old_model,) = set(stored(workdir, "model")["model"].to_pylist())
    scoring = "--workdir", workdir, "--model", old_model
    assert conro("stream", "--follow", released / "live", *scoring, "--until-caught-up").out.startswith(
        "0 records read"
    )
    conro("backfill", released / "later", *scoring)
    ours, theirs = (stored(folder).drop_columns(["score", "alert"]) for folder in (workdir, released / "continued"))
    assert ours == theirs
    assert alerts_of(workdir, "DEMO0003")  # The old model still finds the later theft.


def test_the_model_is_refitted_however_many_sessions_it_once_saw(released, tmp_path, monkeypatch):
    def read_as_if_of_years(workdir, registry):
        bundle = readable_model(workdir, registry)
        bundle.about["training"]["normal"] = 1_000_000
        return bundle

    monkeypatch.setenv("CONRO_FIRST_FIT_SESSIONS", "50")
    monkeypatch.setattr("conro.pipeline.learning.refit.readable_model", read_as_if_of_years)
    workdir = shutil.copytree(released / "w", tmp_path / "w")
    assert "was promoted" in conro("status", "--workdir", workdir).err


@pytest.mark.parametrize("step", ["append_alerts", "_carry_killed_backfill_over", "remove_tree", "_remove_old_files"])
def test_a_migration_that_is_killed_is_finished_by_the_next_command(released, tmp_path, monkeypatch, step):
    def die(*_):
        raise ConroError("killed")

    workdir = shutil.copytree(released / "w", tmp_path / "w")
    monkeypatch.setattr("conro.pipeline.learning.refit.refit", lambda *_: "left out, for speed")
    with monkeypatch.context() as patched:
        patched.setattr(migration, step, die)
        refused("status", "--workdir", workdir, status=1)
    conro("status", "--workdir", workdir)
    assert_nothing_is_lost(workdir, released / "w")


def test_a_model_of_the_python_api_scores_as_it_did(released):
    scores = api.score(api.load(released / "api-model"), [["login", "read", "logout"], ["login", "dump", "logout"]])
    assert scores.tolist() == pytest.approx(json.loads((released / "api-scores.json").read_text()), abs=1e-4)
