"""Damage is named and can be repaired, and `status` shows what has gone wrong."""

import pytest

from conro.pipeline.backfill import run
from conro.sessionizer.errors import ConroError
from tests.support import NOON, alert_ids, assert_same_outcome, conro, part, refused, wait_for


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-40])
    return path


DAMAGE = {
    "no checkpoint": lambda workdir: (path := workdir / "state/checkpoint.json").unlink() or path,
    "a short checkpoint": lambda workdir: cut_short(workdir / "state/checkpoint.json"),
    "a short journal": lambda workdir: cut_short(max(workdir.glob("state/journal/*"), key=lambda p: p.stat().st_size)),
    "no journal": lambda workdir: [path for path in workdir.glob("state/journal/*") if not path.unlink()][0].parent,  # noqa: RUF015
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_state_is_refused_by_name_and_rebuilt(company, tmp_path, damage):
    workdir = tmp_path / "w"
    conro(
        "backfill",
        part(company, tmp_path / "a", lambda _, time: time < NOON),
        "--workdir",
        workdir,
        "--model",
        company.reference,
    )
    streaming = (
        "stream",
        "--workdir",
        workdir,
        "--follow",
        company.logs,
        "--model",
        company.reference,
        "--until-caught-up",
    )
    damaged, journals = DAMAGE[damage](workdir), sorted(workdir.glob("state/journal/*"))
    error = refused(*streaming)
    assert str(damaged) in error
    assert "conro rebuild" in error
    assert sorted(workdir.glob("state/journal/*")) == journals

    assert "the state was rebuilt" in conro("rebuild", "--workdir", workdir).out
    conro(*streaming)
    # What was in open sessions is read twice, and so counts double in what their teams did on that one day.
    assert_same_outcome(workdir, company.reference, scores_within=0.5)


def test_a_damaged_file_of_alerts_is_named_and_its_alerts_come_back(company, scored):
    damaged = cut_short(min(scored.glob("alerts/*/*.jsonl")))
    assert str(damaged) in refused("tail", "--workdir", scored, "--no-follow")
    assert "1 alerts were missing" in conro("rebuild", "--workdir", scored).out
    assert alert_ids(scored) == alert_ids(company.reference)
    assert "the state is sound" in conro("rebuild", "--workdir", scored).out


def test_status_warns_of_rejects_and_of_a_killed_backfill(company, scored, tmp_path, monkeypatch):
    def die(*_):
        raise ConroError("killed")

    logs = part(company, tmp_path / "a", lambda _, time: time.date() == NOON.date())
    with (logs / "http.csv").open("a") as file:
        file.write("broken\n" * 100)
    with monkeypatch.context() as patched:
        patched.setattr(run, "keyed_by_user", die)
        refused("backfill", logs, "--workdir", scored, status=1)
    assert f"warning: a backfill of {logs} did not finish" in conro("status", "--workdir", scored).out
    conro("backfill", logs, "--workdir", scored)
    said = conro("status", "--workdir", scored).out
    assert "did not finish" not in said
    assert "warning: the last backfill rejected 100 of" in said


def test_status_warns_of_a_stream_that_has_stopped(scored, tmp_path, spawn):
    (tmp_path / "logs").mkdir()
    stream = spawn("stream", "--workdir", scored, "--follow", tmp_path / "logs", "--model", scored)
    wait_for((scored / "state/stream.json").exists)
    assert "has stopped" not in conro("status", "--workdir", scored).out
    stream.terminate()
    stream.wait(60)
    assert "warning: the stream has stopped" in conro("status", "--workdir", scored).out
