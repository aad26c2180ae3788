"""Alerts on sessions that are still open, on a live stream; and clocks that are wrong."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from conro.pipeline.kafka.broker import Broker
from conro.sessionizer.sources.cert import LOGS
from tests.support import alerts_of, cert_rows, conro, copies, json_lines, night, stored, wait_for

SUNDAY = datetime(2025, 4, 20)
#: The hours before now at which the thief logs on and off each day, so that now is no odd hour for them.
WORKDAY = (8, "Logon"), (1, "Logoff")


def ago(**span):
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0) - timedelta(**span)


@pytest.mark.parametrize("driver", ["backfill", "stream"])
def test_an_alert_is_raised_while_the_session_is_open_and_updated_when_it_closes(scored, tmp_path, driver):
    def deliver(*rows):
        logs = cert_rows(tmp_path / "logs", *rows)
        source = [logs] if driver == "backfill" else ["--follow", logs, "--until-caught-up"]
        conro(driver, *source, "--workdir", scored, "--model", scored)

    logon, connect, disconnect, logoff = night(SUNDAY)
    deliver(logon, connect, *copies(SUNDAY, 40))
    (alert,) = alerts_of(scored, "DEMO0002")
    assert alert.finding["unmapped"]["ongoing"]
    assert alert.session_id not in stored(scored)["session_id"].to_pylist()
    assert "(still going on)" in conro("tail", "--workdir", scored, "--no-follow").out

    deliver(disconnect, logoff)
    revisions = [line for line in json_lines(scored, "alerts") if line["unmapped"]["user"] == "DEMO0002"]
    assert {line["finding_info"]["uid"] for line in revisions} == {alert.id}
    assert [(line["activity_id"], line["unmapped"]["ongoing"]) for line in revisions] == [(1, True), (2, False)]
    assert alert.id in stored(scored, "alert_id")["alert_id"].to_pylist()


def test_a_live_theft_reaches_the_topic_beside_a_late_log_and_a_fast_clock(scored, tmp_path, kafka, spawn):
    def send(*rows):
        folder = cert_rows(tmp_path / str(time.monotonic_ns()), *rows)
        for path in folder.iterdir():
            broker.publish(path.stem, [(None, line) for line in path.read_bytes().splitlines()])

    def visits(user, moment):
        return [("http", moment + timedelta(seconds=second), user, "http://a.example/", "") for second in range(9)]

    def published():
        return [json.loads(line)["unmapped"] for line in conro("tail", "--json", "--no-follow").out.splitlines()]

    # The company's logs are too old to be anyone's baseline today, so the thief gets a month of quiet days.
    days = [("logon", ago(days=day, hours=hours), "DEMO0002", what) for day in range(2, 32) for hours, what in WORKDAY]
    conro("backfill", cert_rows(tmp_path / "history", *days), "--workdir", scored)
    with Broker(kafka) as broker:
        broker.create(LOGS)
        send(*visits("DEMO0003", ago(minutes=5)))
        stream = spawn("stream", "--workdir", scored, "--model", scored)
        wait_for(lambda: (scored / "state/stream.json").exists())
        mail = "boss@corp.example", "", "", "me@corp.example", "10", "0", ""
        send(*(("email", ago(minutes=60, seconds=second), "DEMO0005", *mail) for second in range(9)))
        send(*visits("DEMO0006", ago(minutes=-65)))
        # The copies are dated a minute back, so that the test need not wait for the watermark to reach them.
        files = (("file", ago(seconds=100 - k // 10), "DEMO0002", f"R:\\{k}.doc", "") for k in range(300))
        send(
            ("logon", ago(seconds=110), "DEMO0002", "Logon"),
            ("device", ago(seconds=105), "DEMO0002", "Connect"),
            *files,
        )
        first = wait_for(lambda: [about for about in published() if about["user"] == "DEMO0002"])[0]
        assert first["ongoing"]
        assert first["reasons"][0]["signal"] == "files_to_drive"
        wait_for(lambda: "the clock of PC-0006 is 6" in conro("status", "--workdir", scored).out)
    stream.terminate()
    assert stream.wait(60) == 0, stream.err()
    assert "+ 0 rejected + 9 waiting for the watermark" in stream.out()


def test_a_record_that_is_dated_ahead_in_history_harms_no_later_run(scored, tmp_path):
    stray = ("http", SUNDAY + timedelta(10), "DEMO0003", "http://a.example/", "")
    conro("backfill", cert_rows(tmp_path / "a", stray), "--workdir", scored)
    logs = cert_rows(tmp_path / "b", *night(SUNDAY), *copies(SUNDAY, 40))
    ran = conro("stream", "--workdir", scored, "--model", scored, "--follow", logs, "--until-caught-up")
    assert "+ 0 rejected" in ran.out
    assert alerts_of(scored, "DEMO0002")
