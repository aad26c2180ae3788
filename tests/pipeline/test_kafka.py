"""Through a real broker."""

import json
import shutil
import signal
from contextlib import closing
from http.client import HTTPConnection

import pytest

from conro.pipeline.kafka import broker as broker_module
from conro.pipeline.kafka.broker import Broker
from deploy.java import free_port
from tests.support import NOON, alert_ids, assert_same_outcome, conro, json_lines, part, refused, stored, wait_for


def test_a_stream_started_after_the_replay_equals_the_backfill(company, tmp_path, streaming):
    count = f"{len(company.records):,}"
    assert f"{count} records read = {count} sent" in conro("replay", company.logs, "--partitions", 3).out
    conro(*streaming, "--until-caught-up")
    assert_same_outcome(tmp_path / "w", company.reference)
    on_topic = conro("tail", "--json", "--no-follow").out.splitlines()
    assert sorted(on_topic) == sorted(
        line for path in tmp_path.glob("w/alerts/*/*") for line in path.read_text().splitlines()
    )
    assert conro(*streaming, "--until-caught-up").out.startswith("0 records read")


def test_a_stream_and_a_tail_started_before_a_paced_replay(company, tmp_path, streaming, spawn):
    tail, stream = spawn("tail", "--json"), spawn(*streaming)
    wait_for(lambda: "going on without" in stream.err() and "waiting for alerts" in tail.err())
    conro("replay", company.logs, "--speed", 2_000_000)

    def alerts_seen():
        """An alert that was raised while its session was open has a line for each revision."""
        *whole_lines, _ = tail.out().split("\n")
        return sorted({json.loads(line)["finding_info"]["uid"] for line in whole_lines})

    wait_for(lambda: len(alerts_seen()) == len(alert_ids(company.reference)))
    wait_for(lambda: len(stored(tmp_path / "w")) == len(stored(company.reference)))
    stream.send_signal(signal.SIGTERM)
    assert stream.wait(60) == 0
    assert_same_outcome(tmp_path / "w", company.reference)
    assert alerts_seen() == alert_ids(company.reference)


def test_a_file_whose_records_need_their_header_is_replayed_as_json(company, tmp_path, streaming):
    logs = shutil.copytree(company.logs, tmp_path / "logs")
    rows = (logs / "logon.csv").read_text().splitlines()
    (logs / "logon.csv").write_text("".join(";".join(row.split(",")[::-1]) + "\n" for row in rows))
    conro("replay", logs)
    conro(*streaming, "--until-caught-up")
    assert_same_outcome(tmp_path / "w", company.reference)


def test_bad_and_late_records_go_to_rejects_with_their_offsets(company, tmp_path, streaming, kafka):
    conro("replay", company.logs)
    conro(*streaming, "--until-caught-up")
    late = b"{X},01/07/2025 08:00:00,DEMO0001,PC-0001,Connect"
    with Broker(kafka) as broker:
        broker.publish("device", [(None, b"\xff\x00"), (b"key", None), (None, late)])
    assert "1 ignored + 0 duplicates + 2 rejected" in conro(*streaming, "--until-caught-up").out
    first = sum(record.log == "device" for record in company.records)
    found = [(r["topic"], r["partition"], r["offset"], r["reason"][:4]) for r in json_lines(tmp_path / "w", "rejects")]
    assert found == [(kafka.topic("device"), 0, first, "1 fi"), (kafka.topic("device"), 0, first + 2, "late")]


def test_topics_that_do_not_exist_are_no_success(streaming, kafka, monkeypatch):
    monkeypatch.setenv("CONRO_QUIET_AFTER", "1s")
    assert kafka.topic("logon") in refused(*streaming, "--until-caught-up")


@pytest.mark.parametrize("command", ["stream", "replay", "tail"])
def test_an_unreachable_broker(company, tmp_path, command, monkeypatch):
    monkeypatch.setattr(broker_module, "CONNECT_MS", 500)
    more = {"stream": ["--workdir", tmp_path, "--model", company.reference], "replay": [company.logs], "tail": []}
    address = f"127.0.0.1:{free_port()}"
    assert f"cannot reach Kafka at {address}" in refused(command, *more[command], "--brokers", address, status=1)


def test_cert_from_training_to_the_alert_topic(data, tmp_path, kafka, spawn):
    archive, answers = data / "cert-r4.2", data / "cert-r4.2/answers"
    replay = spawn("replay", archive, "--partitions", 2)
    conro("train", archive, "--workdir", tmp_path / "b", "--labels", answers)
    conro("backfill", archive, "--workdir", tmp_path / "b")
    conro("stream", "--workdir", tmp_path / "s", "--model", tmp_path / "b", "--until-caught-up")
    assert replay.wait(60) == 0
    assert_same_outcome(tmp_path / "s", tmp_path / "b")
    assert len(conro("tail", "--json", "--no-follow").out.splitlines()) == len(alert_ids(tmp_path / "b"))
    figures = json.loads(conro("evaluate", "--workdir", tmp_path / "s", "--labels", answers, "--json").out)
    assert (figures["sessions"], figures["malicious"]) == (17_470, 690)
    assert figures["without_doubtful"]["false_alerts_per_1000"] < 2
    assert figures["insiders_caught"] >= 0.9 * figures["insiders"]


def test_status_and_metrics_name_a_feed_gone_silent(company, tmp_path, streaming, spawn):
    stream = spawn(*streaming, "--metrics-port", port := free_port())
    conro("replay", part(company, tmp_path / "logs", lambda log, time: log != "email" or time < NOON))
    wait_for(lambda: (tmp_path / "w/state/stream.json").exists())
    wait_for(lambda: "email has gone silent" in conro("status", "--workdir", tmp_path / "w").out)

    def scrape():
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/metrics")
            return dict(
                line.split() for line in connection.getresponse().read().decode().splitlines() if line[0] != "#"
            )

    wait_for(lambda: scrape()["conro_lag_records"] == "0.0")
    assert (
        scrape().items()
        >= {"conro_running": "1.0", "conro_silent_feeds": "1.0", "conro_records_rejected": "0.0"}.items()
    )
    stream.terminate()
    assert stream.wait(60) == 0
    assert "last heard" in conro("status", "--workdir", tmp_path / "w").out
