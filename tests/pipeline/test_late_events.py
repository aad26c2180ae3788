"""Events that belong in time which has been scored already, through a backfill and through a stream."""

import json
import random
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from conro.pipeline.kafka.broker import Broker
from conro.pipeline.learning.refit import verdict_labels
from conro.pipeline.results import writing
from conro.sessionizer.errors import ConroError
from conro.sessionizer.labels.windows import Verdict
from conro.sessionizer.profiles.describe import baseline_days
from conro.sessionizer.sources.cert import LOGS
from conro.store.files.notes import read_note
from conro.store.health import HEARTBEAT
from conro.store.workdir import Workdir
from tests.support import (
    alert_ids,
    alerts_of,
    cert_rows,
    conro,
    copies,
    json_lines,
    night,
    part,
    profiles_of,
    refused,
    stored,
    wait_for,
)

SUNDAY = datetime(2025, 4, 6)  # Nobody works then, and it lies within a stream's limit of lateness.
OLD_VISIT = ("http", datetime(2025, 1, 14, 11), "DEMO0003", "http://news.example/", "")


@pytest.fixture(params=["backfill", "stream"])
def deliver(request, scored, tmp_path):
    """Brings rows to the company's workdir, in either way."""
    deliveries = []

    def bring(*rows, status=0):
        deliveries.append(logs := cert_rows(tmp_path / f"logs-{len(deliveries)}", *rows))
        if request.param == "backfill":
            return conro("backfill", logs, "--workdir", scored, status=status)
        pinned = "--model", scored
        return conro("stream", "--workdir", scored, "--follow", logs, *pinned, "--until-caught-up", status=status)

    return bring


def test_a_newer_model_and_one_old_row_remove_no_alert_and_rescore_nobody_else(company, scored, tmp_path):
    judged = alerts_of(scored, "DEMO0001")[0].id
    conro("label", "malicious", judged, "--workdir", scored)
    before, lines = stored(scored, "model"), json_lines(scored, "alerts")
    conro("train", company.logs, "--workdir", scored, "--seed", 1, "--alert-budget", 0.00001)
    ran = conro("backfill", cert_rows(tmp_path / "old", OLD_VISIT), "--workdir", scored)

    assert "1 events joined time that had been scored, so the sessions of 1 people were scored again" in ran.err
    assert [line for line in json_lines(scored, "alerts") if line in lines] == lines
    assert alerts_of(scored, "DEMO0001")[0].state == "malicious"
    after = stored(scored, "model")
    others_before, others_after = (
        [row for row in its.to_pylist() if row["user"] != "DEMO0003"] for its in (before, after)
    )
    assert others_after == others_before
    assert sum(after["events"].to_pylist()) == sum(before["events"].to_pylist()) + 1

    conro("backfill", company.logs, "--workdir", scored, "--rescore")
    rescored = stored(scored, "model", "alert_id")
    assert set(rescored["model"].to_pylist()).isdisjoint(before["model"].to_pylist())
    assert set(rescored["alert_id"].to_pylist()) >= {line["finding_info"]["uid"] for line in lines}


def test_with_retention_a_late_row_costs_no_alert_and_no_baseline(company, scored, tmp_path, monkeypatch):
    monkeypatch.setenv("CONRO_RETENTION", "20d")
    conro("backfill", part(company, tmp_path / "last", lambda _, time: time >= SUNDAY), "--workdir", scored)
    recent = ("http", SUNDAY + timedelta(days=2, hours=11), "DEMO0003", "http://news.example/", "")
    ran = conro("backfill", cert_rows(tmp_path / "old", OLD_VISIT, recent), "--workdir", scored)
    assert "+ 1 past the retention" in ran.out
    assert alert_ids(scored) == alert_ids(company.reference)
    before, after = profiles_of(company.reference), profiles_of(scored)
    assert {user: baseline_days(after[user]) for user in before} == {
        user: baseline_days(before[user]) for user in before
    }


def test_new_evidence_reopens_a_benign_alert_and_is_not_taught_as_normal(scored, deliver):
    def taught():
        sessions = verdict_labels(Workdir(scored)).apply(stored(scored)).to_pylist()
        return next(row["verdict"] for row in sessions if row["session_id"] == alert.session_id)

    deliver(*night(SUNDAY), *copies(SUNDAY + timedelta(minutes=5), 60))
    alert = alerts_of(scored, "DEMO0002")[0]
    conro("label", "benign", alert.id, "--workdir", scored)
    deliver(("logon", SUNDAY + timedelta(hours=2, minutes=30), "DEMO0002", "Logon"))  # An unlock is no evidence.
    assert (alerts_of(scored, "DEMO0002")[0].state, taught()) == ("benign", Verdict.BENIGN)

    deliver(*copies(SUNDAY, 240))
    reopened = alerts_of(scored, "DEMO0002")[0]
    assert (reopened.id, reopened.state, reopened.is_reopened, taught()) == (alert.id, "open", True, Verdict.UNKNOWN)
    revisions = [line for line in json_lines(scored, "alerts") if line["finding_info"]["uid"] == alert.id]
    assert [(line["activity_id"], line["unmapped"]["events"]) for line in revisions] == [(1, 64), (2, 65), (2, 305)]
    assert "open again" in conro("explain", alert.id, "--workdir", scored).out


def test_a_session_that_is_cut_again_keeps_the_earliest_alert_and_its_verdict(scored, deliver):
    # 02:00    02:10         06:30         07:00
    #          300 copies    300 copies               two sessions, since no logon joins them
    # Logon ── 300 copies ── 300 copies ── Logoff     one
    deliver(*copies(SUNDAY, 300), *copies(SUNDAY + timedelta(hours=4, minutes=20), 300))
    first, second = alerts_of(scored, "DEMO0002")[:2]
    conro("label", "malicious", first.id, "--workdir", scored)
    deliver(night(SUNDAY)[0], ("logon", SUNDAY + timedelta(hours=7), "DEMO0002", "Logoff"))
    kept, merged = alerts_of(scored, "DEMO0002")[:2]
    assert (kept.id, kept.state, kept.finding["unmapped"]["events"]) == (first.id, "malicious", 602)
    assert kept.session_id != first.session_id
    assert (merged.id, merged.finding["activity_id"]) == (second.id, 3)
    assert merged.finding["unmapped"]["merged_into"] == first.id
    sessions = stored(scored, "alert_id").to_pylist()
    assert [row["session_id"] for row in sessions if row["alert_id"] in (first.id, second.id)] == [kept.session_id]


def test_an_alert_that_late_events_undo_is_closed_as_withdrawn(scored, deliver, monkeypatch):
    # 10:00 ── 3 visits ──────────────────── 3 visits ── 11:00     one session, which meets the rule
    #                      Logoff   Logon                          two, which do not
    def moment(minutes):
        return datetime(2025, 4, 18, 10, minutes)

    rule = {"destinations": "wiki.example", "more_than": 5, "severity": "low"}
    monkeypatch.setenv("CONRO_RULES", json.dumps({"wiki": rule}))
    visits = [("http", moment(minutes), "DEMO0003", "http://wiki.example/", "") for minutes in (1, 2, 3, 41, 42, 43)]
    deliver(("logon", moment(0), "DEMO0003", "Logon"), *visits, ("logon", moment(59), "DEMO0003", "Logoff"))
    alert = alerts_of(scored, "DEMO0003")[-1]
    assert (alert.finding["activity_id"], alert.finding["unmapped"]["events"]) == (1, 8)
    deliver(("logon", moment(20), "DEMO0003", "Logoff"), ("logon", moment(30), "DEMO0003", "Logon"))
    closed = alerts_of(scored, "DEMO0003")[-1]
    assert (closed.id, closed.finding["activity_id"]) == (alert.id, 3)
    assert closed.finding["unmapped"]["closed_as"] == "withdrawn"


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_arrival_alerts_wherever_a_backfill_does(company, scored, tmp_path, seed, monkeypatch):
    monkeypatch.setenv("CONRO_QUIET_AFTER", "1s")
    chance = random.Random(seed)
    nights = [(SUNDAY - timedelta(weeks=chance.randrange(3)), user) for user in ("DEMO0003", "DEMO0005", "DEMO0006")]
    rows = [row for day, user in nights for row in [*night(day, user), *copies(day, chance.randrange(20, 50), user)]]
    whole = shutil.copytree(company.reference, tmp_path / "whole")
    conro("backfill", cert_rows(tmp_path / "all", *rows), "--workdir", whole)
    chance.shuffle(rows)
    for number in range(3):
        logs = cert_rows(tmp_path / str(number), *rows[number::3])
        conro("stream", "--workdir", scored, "--model", scored, "--follow", logs, "--until-caught-up")
    ours, theirs = stored(scored), stored(whole)
    assert ours.drop_columns(["score", "alert"]) == theirs.drop_columns(["score", "alert"])
    assert len(alert_ids(whole)) > len(alert_ids(company.reference))
    alerted = set(theirs.filter(theirs["alert"])["session_id"].to_pylist())
    assert alerted <= {alert.session_id for alert in alerts_of(scored) if "closed_as" not in alert.finding["unmapped"]}


def test_a_live_stream_takes_in_a_shipper_a_laptop_and_a_mail_batch_that_are_late(scored, tmp_path, kafka, spawn):
    """The backfill before it has a record that is 50 minutes fast, which must not make fresh records late."""
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    thefts_day = now - timedelta(days=2, hours=3)

    def visits(user, minutes):
        return [("http", now + timedelta(minutes=minute), user, "http://a.example/", "") for minute in minutes]

    def send(name, *rows):
        with Broker(kafka) as broker:
            broker.create(LOGS)
            for path in cert_rows(tmp_path / name, *rows).iterdir():
                broker.publish(path.stem, [(None, line) for line in path.read_bytes().splitlines()])

    def account():
        return read_note(scored / HEARTBEAT).get("account") or {}

    workday = (16, "Logon"), (8, "Logoff")
    days = [("logon", now - timedelta(day, hours=at), "DEMO0002", what) for day in range(30) for at, what in workday]
    history = cert_rows(tmp_path / "history", *days, *visits("DEMO0003", range(-60, -50)), *visits("DEMO0006", [50]))
    conro("backfill", history, "--workdir", scored)
    assert read_note(scored / "state/checkpoint.json")["place"]["watermark"] <= time.time() * 1000

    send("fresh", *visits("DEMO0005", [-4, -3, -2]))
    stream = spawn("stream", "--workdir", scored, "--model", scored)
    wait_for(lambda: account().get("read") == 3)
    mail = "boss@corp.example", "", "", "me@corp.example", "10", "0", ""
    send("mail", *(("email", now - timedelta(minutes=minutes), "DEMO0005", *mail) for minutes in range(2, 62)))
    send("shipper", *visits("DEMO0003", range(-42, -2)))
    send("laptop", *night(thefts_day), *copies(thefts_day, 300))
    wait_for(lambda: "DEMO0002" in conro("tail", "--no-follow").out)
    wait_for(lambda: (account()["read"], account()["waiting"]) == (3 + 60 + 40 + 304, 1))  # Only the fast one waits.
    stream.terminate()
    assert stream.wait(60) == 0, stream.err()
    assert "+ 0 duplicates + 0 rejected" in stream.out() and "≠" not in stream.out()


def test_late_events_that_are_stored_already_change_nothing(scored, deliver):
    deliver(*night(SUNDAY))
    lines, sessions = json_lines(scored, "alerts"), stored(scored)
    ran = deliver(*reversed(night(SUNDAY)))
    assert "+ 4 duplicates + 0 rejected" in ran.out
    assert (json_lines(scored, "alerts"), stored(scored)) == (lines, sessions)


def test_a_run_that_dies_with_sessions_out_of_the_store_has_lost_none(company, scored, deliver, tmp_path, monkeypatch):
    def die(*_):
        raise ConroError("killed")

    with monkeypatch.context() as patched:
        patched.setattr(writing, "store_sessions", die)
        deliver(*night(SUNDAY), *copies(SUNDAY, 60), status=1)
    assert len(stored(scored)) < len(stored(company.reference))
    deliver(("http", SUNDAY + timedelta(days=2, hours=11), "DEMO0003", "http://news.example/", ""))  # Any run mends it.
    assert sum(stored(scored)["events"].to_pylist()) == sum(stored(company.reference)["events"].to_pylist()) + 65
    assert alerts_of(scored, "DEMO0002")
    assert not list(scored.glob("state/rescoring/*/*"))


def test_the_number_of_shards_can_be_raised(company, tmp_path, monkeypatch):
    scoring = "--workdir", tmp_path / "w", "--model", company.reference
    conro("backfill", part(company, tmp_path / "a", lambda _, time: time < SUNDAY - timedelta(2.5)), *scoring)
    monkeypatch.setenv("CONRO_SHARDS", "7")
    conro("backfill", company.logs, *scoring)
    assert stored(tmp_path / "w").drop_columns("score") == stored(company.reference).drop_columns("score")
    assert "keep that" in refused("backfill", company.logs, *scoring, "--timezone", "Asia/Tokyo")
