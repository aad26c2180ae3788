"""Verdicts, refits and swaps, through a real broker."""

import json
import os
import shutil
import signal

import pyarrow.compute as pc
import pytest
from filelock import FileLock

from conro.encoder.bundle import Bundle
from conro.encoder.serialization import unpack
from conro.pipeline.kafka.broker import Broker
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.dates import Calendar
from conro.sessionizer.profiles.context import CONTEXT, Context
from conro.store.files.notes import read_note
from conro.store.models.refits import LAST_REFIT
from conro.store.models.registry import Registry
from conro.store.triage.audit import audit_trail
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.support import NOON, alert_ids, assert_same_outcome, conro, json_lines, part, refused, stored, wait_for


@pytest.fixture
def workdir(company, tmp_path):
    """A copy of the reference: trained with labels, and backfilled."""
    return Workdir(shutil.copytree(company.reference, tmp_path / "w"))


def models(workdir):
    return json.loads(conro("models", "--workdir", workdir.root, "--json").out)


def send(kafka, *verdicts):
    with Broker(kafka) as broker:
        broker.create(["labels"])
        broker.publish("labels", [(None, v if isinstance(v, bytes) else json.dumps(v).encode()) for v in verdicts])


def test_a_cold_start_gathers_fits_swaps_and_learns_from_verdicts_that_came_first(
    company, tmp_path, kafka, monkeypatch
):
    workdir, streaming = (
        Workdir(tmp_path / "w"),
        ("stream", "--workdir", tmp_path / "w", "--until-caught-up", "--lockstep"),
    )
    monkeypatch.setenv("CONRO_REFIT_EVERY", "43d")  # on 25 January, 9 March and 21 April
    theft = {"user": "demo0001", "start": "2025-03-03 00:00", "end": "2025-03-03 06:00", "verdict": "Malicious"}
    send(kafka, theft, b"{", theft | {"verdict": "guilty"}, {"verdict": "benign"})
    conro("replay", part(company, tmp_path / "a", lambda _, time: time.date().isoformat() < "2025-01-16"))
    ran = conro(*streaming)
    assert "of 300 sessions and 9 of 14 days for the first fit" in ran.err
    assert "+ 3 rejected + 1 verdicts" in ran.out
    assert [reject["offset"] for reject in json_lines(workdir.root, "rejects")] == [1, 2, 3]

    monkeypatch.setenv("CONRO_FIRST_FIT_SESSIONS", "100")
    conro("replay", part(company, tmp_path / "b", lambda _, time: time.date().isoformat() >= "2025-01-16"))
    conro(*streaming)
    sessions, promotions = stored(workdir.root, "model", "closed"), Registry.read(workdir).promotions
    assert sessions["session_id"].equals(stored(company.reference)["session_id"])
    assert len(promotions) >= 2
    for row in sessions.to_pylist():
        assert row["model"] == [one.model for one in promotions if one.since <= row["closed"].timestamp() * 1000][-1]
    assert {alert["unmapped"]["model"] for alert in json_lines(workdir.root, "alerts")} <= {
        one.model for one in promotions
    }
    first, *_, last = (workdir / "models" / one.model / "incidents.txt" for one in promotions)
    assert (len(first.read_text().split()), len(last.read_text().split())) == (0, 1)
    assert not any(workdir.root.glob("state/gathered/*/*.parquet"))

    # The stream's own refit has learnt from the verdict: the thief's later nights count for more than they would have.
    scorer = unpack(Bundle.read(workdir / "models" / promotions[-1].model)).scorer
    later = stored(workdir.root, *CONTEXT.names).filter(pc.field("user") == "DEMO0001")
    context = Context.of(later.filter(millis(later["start"]) > Calendar().moment("2025-03-04")))
    assert scorer.scores(context).max() > scorer.without_lessons().scores(context).max() + 1
    assert "The acts of 1 person count 50% more" in conro("models", "--workdir", workdir.root).out


@pytest.mark.parametrize(("borrowed_until", "followed_until"), [("01-28", "01-30"), ("01-08", "01-25")])
def test_sessions_that_a_borrowed_model_scored_count_towards_the_first_fit(
    company, tmp_path, monkeypatch, borrowed_until, followed_until
):
    def between(start, end):
        return part(company, tmp_path / end, lambda _, time: start <= f"{time:%m-%d}" < end)

    monkeypatch.setenv("CONRO_FIRST_FIT_SESSIONS", "100")
    workdir = Workdir(tmp_path / "w")
    conro("backfill", between("", borrowed_until), "--workdir", workdir.root, "--model", company.reference)
    later = between(borrowed_until, followed_until)
    conro("stream", "--follow", later, "--workdir", workdir.root, "--until-caught-up")
    assert Registry.read(workdir).promotions
    assert not any(workdir.root.glob("state/gathered/*/*.parquet"))


def test_flipped_verdicts_are_refused_and_true_ones_put_it_right(company, workdir, kafka, tmp_path):
    current, alerts = Registry.read(workdir).current, json_lines(workdir.root, "alerts")
    calm = stored(workdir.root).sort_by("score")["session_id"].to_pylist()[:40]
    conro("replay", part(company, tmp_path / "last", lambda _, time: time == company.records[-1].time))

    def refit_after(*verdicts):
        send(kafka, *verdicts)
        (workdir / "state/refit-requested").touch()
        conro("stream", "--workdir", workdir.root, "--until-caught-up")
        return read_note(workdir / LAST_REFIT)["outcome"]

    outcome = refit_after(
        *(a | {"verdict_id": 1} for a in alerts), *({"alert": id_, "verdict": "malicious"} for id_ in calm)
    )
    assert "was not promoted" in outcome
    assert Registry.read(workdir).current == current
    assert models(workdir)[-1]["state"].startswith("refused: ")

    outcome = refit_after(
        *(a | {"verdict_id": 2} for a in alerts), *({"alert": id_, "verdict": "benign"} for id_ in calm)
    )
    assert outcome.endswith("was promoted")
    assert len(decisions(workdir)) == 2 * (len(alerts) + len(calm))
    assert set(alert_ids(workdir.root)) <= set(
        (workdir / f"models/{models(workdir)[-1]['name']}/incidents.txt").read_text().split()
    )


def test_a_killed_refit_and_a_corrupt_bundle_leave_the_scoring_as_it_was(company, tmp_path, kafka, spawn):
    workdir = Workdir(tmp_path / "w")
    shutil.copytree(company.reference, workdir.root, ignore=shutil.ignore_patterns("sessions", "alerts", "state"))
    current, stream = Registry.read(workdir).current, spawn("stream", "--workdir", workdir.root)
    conro("replay", part(company, tmp_path / "a", lambda _, time: time < NOON))
    wait_for(lambda: json.loads(conro("status", "--workdir", workdir.root, "--json").out)["stream"].get("watermark"))
    assert "will refit now" in conro("models", "refit", "--workdir", workdir.root).out
    os.kill(wait_for(lambda: read_note(workdir / LAST_REFIT).get("pid")), signal.SIGKILL)
    wait_for(lambda: "warning: the last refit failed" in conro("status", "--workdir", workdir.root).out)

    corrupt = shutil.copytree(workdir / "models" / current, workdir / "models/corrupt")
    (corrupt / "weights.safetensors").write_bytes(b"nonsense")
    assert "not a whole model" in refused("models", "promote", "corrupt", "--workdir", workdir.root)
    with Registry.changing(workdir) as registry:  # as if the disk had spoilt it after its promotion
        registry.promote("corrupt", "test")
    conro("replay", part(company, tmp_path / "b", lambda _, time: time >= NOON))
    wait_for(lambda: len(stored(workdir.root)) == len(stored(company.reference)))
    stream.terminate()
    assert stream.wait(60) == 0
    assert_same_outcome(workdir.root, company.reference)
    assert set(stored(workdir.root, "model")["model"].to_pylist()) == {current}
    assert "the current model is damaged" in conro("status", "--workdir", workdir.root).out


def test_pin_refit_promote_and_roll_back(workdir):
    def run(*arguments):
        return conro("models", *arguments, "--workdir", workdir.root).out

    first = Registry.read(workdir).current
    with FileLock(workdir / "state/refit.lock"):
        assert "another refit is running" in refused("models", "refit", "--workdir", workdir.root, status=1)
    run("pin", "--by", "ada")
    assert "not promoted: the current model is pinned" in run("refit")
    second = models(workdir)[-1]
    assert second["training"]["malicious"] > 10  # the labels that `train` was given are not forgotten
    run("unpin"), run("promote", second["name"])
    assert [model["state"] for model in models(workdir)] == ["earlier", "current"]
    assert first in run("rollback")
    assert "no earlier model" in refused("models", "rollback", "--workdir", workdir.root)
    changes = [act for act in audit_trail(workdir) if act.what.startswith("model: ")]
    assert {(act.what.removeprefix("model: "), act.detail) for act in changes} == {
        ("pin", first),
        ("unpin", first),
        ("promote", second["name"]),
        ("rollback", first),
    }
    assert [act.by for act in changes if act.what == "model: pin"] == ["ada"]


def test_label_an_alert_and_a_range(workdir):
    alert = json_lines(workdir.root, "alerts")[0]
    conro(
        "label",
        "benign",
        alert["finding_info"]["uid"][:8],
        "--workdir",
        workdir.root,
        "--by",
        "desk 1",
        "--why",
        "backup",
    )
    week = (
        "label",
        "malicious",
        "--workdir",
        workdir.root,
        "--user",
        "DEMO0003",
        "--from",
        "2025-01-06",
        "--to",
        "2025-01-10",
    )
    assert "covers 5 sessions" in conro(*week, status=2).out
    assert len(decisions(workdir)) == 1
    conro(*week, "--yes")
    one, two = decisions(workdir)
    assert (one.user, one.start, one.by, one.why) == (
        alert["unmapped"]["user"],
        alert["start_time"],
        "desk 1",
        "backup",
    )
    assert (two.verdict, two.end - two.start) == ("malicious", 5 * 86_400_000 - 1)
    assert "0 alerts have an id" in refused("label", "benign", "zzzzzz", "--workdir", workdir.root)


def test_drift_shows_in_the_status(company, workdir, tmp_path):
    assert "drift" not in conro("status", "--workdir", workdir.root).out
    rows = (
        f"{k},04/{16 + k % 5}/2025 10:{k % 60:02}:00,DEMO{k % 12:04},PC-{k},http://a.example,WWW Upload,"
        for k in range(900)
    )
    (tmp_path / "http.csv").write_text("\n".join(rows))
    conro("backfill", tmp_path / "http.csv", "--workdir", workdir.root, "--close-open")
    out = conro("status", "--workdir", workdir.root).out
    assert "of sessions score where a tenth did" in out
    assert "of events are of kinds that the model never saw" in out


def test_a_refit_with_no_session_says_so(company, tmp_path):
    conro("train", company.logs, "--workdir", tmp_path)
    assert "too little to refit on: 0 of " in conro("models", "refit", "--workdir", tmp_path).out
