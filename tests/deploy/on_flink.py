"""Cases that need `make flink` around them. test_flink.py sees to that."""

import json
import os
import shlex
import shutil
import signal
import socket
from datetime import UTC, datetime
from pathlib import Path

import pytest

from conro.console.demo.exports import write_windows
from conro.store.files.notes import read_note
from deploy.local_flink import flink_api
from tests.support import (
    NOON,
    alert_ids,
    assert_same_outcome,
    cert_rows,
    conro,
    copies,
    json_lines,
    night,
    refused,
    stored,
    wait_for,
)

FLINK = ["--", *shlex.split(os.environ["FLINK_OPTIONS"])]
SUNDAYS = datetime(2025, 4, 6), datetime(2025, 4, 20)  # The company's logs end between them.


@pytest.fixture(autouse=True)
def four_readers(monkeypatch):
    monkeypatch.setenv("CONRO_READERS", "4")


def checkpoints(job):
    return flink_api(f"/jobs/{job}/checkpoints")["counts"]


def checkpointed_job():
    """The running job's id, once it has completed another checkpoint."""
    (job,) = (job["id"] for job in flink_api("/jobs")["jobs"] if job["status"] == "RUNNING")
    before = checkpoints(job)["completed"]
    wait_for(lambda: checkpoints(job)["completed"] > before)
    return job


def kill_worker():
    os.kill(int(Path(os.environ["FLINK_FOLDER"], "worker.pid").read_text()), signal.SIGKILL)


def held_by(workdir):
    return read_note(workdir / "state/last-backfill.json")["held"]


def test_there_is_no_network_but_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"]


def test_a_backfill_then_a_stream_that_ends_give_the_embedded_result(company, windows, tmp_path, spawn):
    """On Windows' logs, so that users are inferred on the cluster too. Two of the readers get no record."""
    scoring = "--workdir", tmp_path / "w", "--model", windows.reference, "--config", windows.settings
    write_windows(tmp_path / "a", company.records, lambda time: time < NOON)
    write_windows(tmp_path / "b", company.records, lambda time: time >= NOON)
    backfill = spawn("backfill", tmp_path / "a", *scoring, *FLINK)
    conro("replay", tmp_path / "b", "--partitions", 2, "--config", windows.settings)
    assert backfill.wait(300) == 0, backfill.err()
    earlier, stream = alert_ids(tmp_path / "w"), spawn("stream", *scoring, "--until-caught-up", *FLINK)
    assert stream.wait(300) == 0, stream.err()
    assert "from earlier runs = " in stream.out()
    assert_same_outcome(tmp_path / "w", windows.reference)
    assert len(conro("tail", "--json", "--no-follow").out.splitlines()) == len(alert_ids(windows.reference)) - len(
        earlier
    )
    assert conro("stream", *scoring, "--until-caught-up").out.startswith("0 records read")  # the state came back


def test_killed_workers_a_savepoint_a_refit_and_an_early_and_a_late_alert(
    company, windows, tmp_path, spawn, monkeypatch
):
    """Checkpoints come so often that they cut into each step's work, the reader's start among them."""
    monkeypatch.setenv("CONRO_TOPIC_PREFIX", "faults.")
    monkeypatch.setenv("CONRO_REFIT_EVERY", "0s")  # A daily refit would be promoted at a moment that nobody chose.
    workdir = shutil.copytree(
        windows.reference, tmp_path / "w", ignore=shutil.ignore_patterns("sessions", "alerts", "state")
    )
    arguments = "stream", "--workdir", workdir, "--config", windows.settings, *FLINK, "--checkpointing_interval=150"
    cuts = [datetime(2025, 1, 1), datetime(2025, 2, 12, 12), NOON, datetime(2025, 4, 1, 12), datetime(2026, 1, 1)]

    def send(k):
        write_windows(tmp_path / str(k), company.records, lambda time: cuts[k] <= time < cuts[k + 1])
        conro("replay", tmp_path / str(k), "--partitions", 4, "--config", windows.settings)

    def reaches(k):
        closed = stored(windows.reference, "closed")["closed"].to_numpy()
        count = sum(time < cuts[k + 1].replace(hour=0) for time in closed.tolist())
        try:
            wait_for(lambda: any(workdir.glob("sessions/*/*.parquet")) and len(stored(workdir)) >= count, 150)
        except AssertionError as error:
            jobs = flink_api("/jobs")["jobs"]
            faults = [str(flink_api(f"/jobs/{job['id']}/exceptions"))[:1000] for job in jobs]
            raise AssertionError(f"Flink has {jobs}, with {faults}; the stream said {stream.err()!r}") from error

    def replay(name, *rows):
        conro("replay", cert_rows(tmp_path / name, *rows), "--config", windows.settings)

    def published(user):
        lines = map(json.loads, conro("tail", "--json", "--no-follow").out.splitlines())
        return [line for line in lines if line["unmapped"]["user"] == user and line["start_time"] >= since]

    stream = spawn(*arguments)
    send(0), reaches(0)
    job = checkpointed_job()
    send(1)
    kill_worker()
    send(2), reaches(2)
    assert checkpoints(job)["restored"] >= 1
    assert "in use" in refused("backfill", windows.logs, "--workdir", workdir, status=1)

    request = flink_api(f"/jobs/{job}/stop", "POST", {"drain": False})["request-id"]
    savepoint = wait_for(lambda: flink_api(f"/jobs/{job}/savepoints/{request}").get("operation"))["location"]
    assert stream.wait(120) == 0, stream.err()
    stream = spawn(*arguments, f"--savepoint_path={savepoint}")
    send(3), reaches(3)
    assert_same_outcome(workdir, windows.reference)
    assert (
        json.loads(conro("status", "--workdir", workdir, "--json").out)["stream"]["account"]["read"]
        < len(company.records) / 4
    )

    assert "will refit now" in conro("models", "refit", "--workdir", workdir).out
    assert wait_for(lambda: read_note(workdir / "state/refit.json").get("outcome"), 240).endswith("was promoted")

    # One theft is still going on, and another comes two weeks late. The worker dies as the late one arrives.
    earlier, later = SUNDAYS
    since = earlier.replace(tzinfo=UTC).timestamp() * 1000
    logon, connect, *ending = night(later)
    replay("early", logon, connect, *copies(later, 40))
    (early,) = wait_for(lambda: published("DEMO0002"), 150)
    assert early["unmapped"]["ongoing"]
    job = checkpointed_job()
    restored = checkpoints(job)["restored"]
    replay("late", *night(earlier, "DEMO0003"), *copies(earlier, 40, "DEMO0003"))
    kill_worker()
    wait_for(lambda: checkpoints(job)["restored"] > restored, 150)
    wait_for(lambda: [line for line in published("DEMO0003") if line["unmapped"]["events"] == 44], 150)
    replay("ending", *ending)
    wait_for(lambda: not published("DEMO0002")[-1]["unmapped"]["ongoing"], 150)
    expected = sum(stored(windows.reference)["events"].to_pylist()) + 2 * 44 + held_by(windows.reference)
    wait_for(lambda: sum(stored(workdir)["events"].to_pylist()) == expected, 150)
    revisions = [line for line in json_lines(workdir, "alerts") if line["start_time"] == early["start_time"]]
    assert [(line["finding_info"]["uid"], line["activity_id"]) for line in revisions] == [
        (early["finding_info"]["uid"], activity) for activity in (1, 2)
    ]
    assert "overtook" not in conro("status", "--workdir", workdir).out
    stream.terminate()
    stream.wait(60)
