"""`conro erase`, and the retention of alerts."""

import shutil
from datetime import datetime

import pytest

from conro.encoder.bundle import Bundle
from conro.pipeline import erasure
from conro.sessionizer.errors import ConroError
from conro.store.models.bundles import add_model, current_model
from conro.store.models.registry import Registry
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.support import NOON, alerts_of, conro, files_with, part, refused, stored, wait_for

USER = "DEMO0001"


@pytest.fixture
def triaged(windows, tmp_path):
    """A workdir with a directory, in which the person has an alert, a verdict, a suppression and a past hold."""
    workdir = shutil.copytree(windows.reference, tmp_path / "w")
    first, *_, last = alerts_of(workdir, USER)
    conro("label", "malicious", first.id, "--workdir", workdir, "--why", f"{USER} admitted it")
    conro("suppress", last.id, "--workdir", workdir, "--until", "2025-06-30", "--why", "a backup")
    conro("hold", USER, "--workdir", workdir)
    assert "on hold" in refused("erase", USER, "--workdir", workdir, "--why", "a request", "--yes")
    conro("hold", USER, "--workdir", workdir, "--release")
    return workdir


def assert_is_gone(workdir, reference):
    others = [row for row in stored(reference).to_pylist() if row["user"] != USER]
    assert stored(workdir).to_pylist() == others
    # Other people's events may mention the person: a mail to them, or a visit to their host.
    for text in USER, USER.lower():
        assert [path for path in files_with(workdir, text) if path.relative_to(workdir).parts[0] != "sessions"] == []


def test_a_person_is_erased_and_no_backfill_brings_them_back(triaged, windows):
    erasing = "erase", f"{USER.lower()}@corp.example", "--workdir", triaged, "--why", "a request"
    asked = conro(*erasing, status=2)
    assert "  1 verdicts" in asked.out
    assert "Out of conro's reach" in asked.out
    assert alerts_of(triaged, USER)

    conro(*erasing, "--yes")
    assert_is_gone(triaged, windows.reference)
    assert "of erased people" in conro("backfill", windows.logs, "--workdir", triaged, "--config", windows.settings).out
    assert_is_gone(triaged, windows.reference)


def test_an_erasure_that_is_killed_is_finished_by_the_next_run(triaged, windows, monkeypatch):
    def die(*_):
        raise ConroError("killed")

    with monkeypatch.context() as patched:
        patched.setattr(erasure, "drop_lines", die)
        refused("erase", USER, "--workdir", triaged, "--why", "a request", "--yes", status=1)
    assert "an erasure did not finish" in conro("status", "--workdir", triaged).out
    conro("backfill", windows.logs, "--workdir", triaged)
    assert_is_gone(triaged, windows.reference)


def test_a_running_stream_erases_the_open_session_too(company, tmp_path, spawn, monkeypatch):
    monkeypatch.setenv("CONRO_QUIET_AFTER", "1s")
    logs, workdir = part(company, tmp_path / "logs", lambda _, time: time < NOON), tmp_path / "w"
    stream = spawn("stream", "--workdir", workdir, "--model", company.reference, "--follow", logs)
    wait_for(
        lambda: "2025-03-12" in conro("status", "--workdir", workdir).out if (workdir / "sessions").exists() else 0
    )
    conro("erase", USER, "--workdir", workdir, "--why", "a request", "--yes")
    part(company, logs / "more", lambda _, time: time >= NOON)
    count = len([row for row in stored(company.reference).to_pylist() if row["user"] != USER])
    wait_for(lambda: len(stored(workdir)) >= count)
    stream.terminate()
    assert stream.wait(60) == 0, stream.err()
    assert " = " in stream.out()
    assert USER not in stored(workdir)["user"].to_pylist()


def test_a_name_in_a_model_is_redacted_and_the_model_stays_current(scored):
    workdir = Workdir(scored)
    model = current_model(workdir)
    *words, _ = model.about["activities"]
    named = Bundle(model.about | {"activities": [*words, f"file_open /home/{USER.lower()}"]}, model.files)
    add_model(workdir, named)
    with Registry.changing(workdir) as registry:
        registry.promote(named.name, "promote")
    conro("erase", USER, "--workdir", scored, "--why", "a request", "--yes")
    assert current_model(workdir).about["activities"] == [*words, "file_open /home/(erased)"]
    assert files_with(scored / "models", USER.lower()) == []


def test_alerts_and_verdicts_have_a_retention_of_their_own(company, scored, tmp_path, monkeypatch):
    old, recent = alerts_of(scored)[0], alerts_of(scored)[-1]
    for alert in old, recent:
        conro("label", "malicious", alert.id, "--workdir", scored)
    backfill = (
        "backfill",
        part(company, tmp_path / "a", lambda _, time: time > datetime(2025, 4, 14)),
        "--workdir",
        scored,
    )
    monkeypatch.setenv("CONRO_ALERT_RETENTION", "25d")
    assert "as long as its session" in refused(*backfill)
    monkeypatch.setenv("CONRO_RETENTION", "3d")
    conro(*backfill)
    assert old.id not in [alert.id for alert in alerts_of(scored)]
    assert [decision.alert for decision in decisions(Workdir(scored))] == [recent.id] == [alerts_of(scored)[-1].id]
