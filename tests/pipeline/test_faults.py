"""Faults, through a real broker. Each outcome is compared with that of an undisturbed run."""

import random
import shutil
import signal
import subprocess
import time
from datetime import datetime, timedelta
from itertools import groupby, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.state.shard import Shard
from conro.sessionizer.sources.cert import LOGS
from conro.store.files.notes import read_note
from conro.store.state.checkpoint import Checkpoint
from conro.store.workdir import Workdir
from tests.support import (
    CONRO,
    NOON,
    alert_ids,
    assert_same_outcome,
    at,
    conro,
    events,
    part,
    refused,
    stored,
    wait_for,
)


@pytest.fixture(scope="module")
def rows(company):
    """(time, log, line), in order of time."""
    lines = ((path.stem, line) for path in company.logs.iterdir() for line in path.read_bytes().splitlines()[1:])
    return sorted(
        (datetime.strptime(line.split(b",")[1].decode(), "%m/%d/%Y %H:%M:%S"), log, line) for log, line in lines
    )


def send(kafka, rows):
    with Broker(kafka) as broker:
        broker.create(LOGS)
        for log, its in groupby(sorted(rows, key=lambda row: row[1]), lambda row: row[1]):
            broker.publish(log, [(b"key", line) for _, _, line in its])


def watermark(workdir):
    return read_note(workdir / "state/checkpoint.json").get("place", {}).get("watermark", 0)


def finish(stream, company, workdir):
    wait_for(lambda: watermark(workdir) == watermark(company.reference))
    stream.terminate()
    assert stream.wait(60) == 0, stream.err()
    assert_same_outcome(workdir, company.reference)


def test_sigkill_at_random_moments(company, tmp_path, streaming, spawn):
    chance = random.Random(0)
    replay = spawn("replay", company.logs, "--speed", 300_000)
    for _ in range(3):
        stream, before = spawn(*streaming), watermark(tmp_path / "w")
        wait_for(lambda before=before: watermark(tmp_path / "w") > before or replay.poll() is not None)
        time.sleep(chance.random())
        stream.send_signal(signal.SIGKILL)
        stream.wait()
    conro(*streaming, "--until-caught-up")
    assert_same_outcome(tmp_path / "w", company.reference)
    assert len(conro("tail", "--json", "--no-follow").out.splitlines()) == len(alert_ids(company.reference))


def test_a_broker_restart_a_second_process_and_new_partitions(company, tmp_path, streaming, spawn, broker, kafka):
    stream = spawn(*streaming)
    conro("replay", part(company, tmp_path / "a", lambda _, time: time < NOON))
    wait_for(lambda: watermark(tmp_path / "w"))
    assert "in use" in refused(*streaming, status=1)
    broker.kill()
    broker.start()
    with KafkaAdminClient(bootstrap_servers=kafka.brokers) as admin:
        admin.create_partitions({kafka.topic("http"): 3})
        wait_for(lambda: len(admin.describe_topics([kafka.topic("http")])[0]["partitions"]) == 3)
        conro("replay", part(company, tmp_path / "b", lambda _, time: time >= NOON))
        finish(stream, company, tmp_path / "w")
        shown = admin.list_group_offsets(group := kafka.prefix.rstrip("."))[group]
    assert max(shown[TopicPartition(kafka.topic("http"), new)].offset for new in (1, 2)) > 0
    assert sum(place.offset for place in shown.values()) == len(company.records)


def test_a_full_disk(company, tmp_path, streaming):
    conro("replay", company.logs)
    (small := tmp_path / "small").mkdir()
    stream = " ".join(
        map(str, [*CONRO, "stream", "--workdir", small / "w", "--model", company.reference, "--until-caught-up"])
    )
    script = f"mount -t tmpfs -o size=500k none {small} || exit 9; {stream}; status=$?; "
    script += f"cp -a {small}/w {tmp_path}/w; exit $status"
    ran = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, timeout=200)
    assert (ran.returncode, "Traceback" in ran.stderr) == (1, False), ran.stderr
    assert "No space left on device" in ran.stderr.splitlines()[-1]
    conro(*streaming, "--until-caught-up")
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_topic_far_behind_and_a_silent_partition(company, tmp_path, streaming, spawn, kafka, rows, monkeypatch):
    monkeypatch.setenv("CONRO_QUIET_AFTER", "8s")
    with Broker(kafka) as broker:
        broker.create(LOGS, partitions=1)
    with KafkaAdminClient(bootstrap_servers=kafka.brokers) as admin:
        admin.create_partitions({kafka.topic("logon"): 2})
    stream = spawn(*streaming)
    wait_for(lambda: (tmp_path / "w/state/stream.json").exists())
    with Broker(kafka) as broker:
        for log in LOGS:  # each whole log in turn: the last is months behind the first
            broker.publish(log, [(None, line) for _, its, line in rows if its == log], partition=0)
            time.sleep(0.5)
    finish(stream, company, tmp_path / "w")
    assert "+ 0 rejected" in stream.out()


def test_repeats_disorder_wrong_dates_and_rubbish(company, tmp_path, streaming, kafka, rows, monkeypatch):
    monkeypatch.setattr("conro.pipeline.reading.reader.CYCLE_RECORDS", 1000)
    commits, commit = [], Checkpoint.commit
    monkeypatch.setattr(Checkpoint, "commit", lambda *given: commits.append(time.monotonic()) or commit(*given))
    chance = random.Random(1)
    dated = [f"{{X}},02/03/{year} 09:00:00,DEMO0003,PC-0003,http://a.example,".encode() for year in (2099, 2026)]
    odd = [(rows[5000][0], "http", line) for line in [*dated, None, b"", b"\x00\xff" * 10, b"x" * 900_000]]
    arrivals = rows + chance.sample(rows, 500) + odd
    send(kafka, sorted(arrivals, key=lambda row: row[0] + timedelta(minutes=chance.uniform(0, 14))))
    assert (
        "+ 2 ignored + 500 duplicates + 3 rejected + 1 waiting for the watermark"
        in conro(*streaming, "--until-caught-up").out
    )
    # Cloud Storage takes one write a second. A run's first and last commits do not wait for that.
    assert all(later - earlier >= 1 for earlier, later in pairwise(commits[1:-1]))
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_backfill_repairs_what_came_too_late(company, tmp_path, streaming, kafka, rows):
    def is_late(log, time):
        return log == "file" and time.month == 3

    send(kafka, [row for row in rows if not is_late(row[1], row[0])])
    conro(*streaming, "--until-caught-up")
    send(kafka, late := [row for row in rows if is_late(row[1], row[0])][:90])
    conro(*streaming, "--until-caught-up")
    assert "came too late" in conro("status", "--workdir", tmp_path / "w").out
    conro("backfill", tmp_path / "w/rejects", *streaming[1:])
    assert "came too late" not in conro("status", "--workdir", tmp_path / "w").out
    assert (
        f"+ {len(late)} duplicates" in conro("backfill", part(company, tmp_path / "late", is_late), *streaming[1:]).out
    )
    ours, theirs = stored(tmp_path / "w"), stored(company.reference)
    assert ours.drop_columns(["score", "alert"]) == theirs.drop_columns(["score", "alert"])
    assert set(alert_ids(tmp_path / "w")) >= set(alert_ids(company.reference))
    # The others are not scored again. They were set against teams whose days lacked the late files, so theirs differ.
    is_rescored = pc.field("user").isin({line.split(b",")[2].decode() for _, _, line in late})
    ours, theirs = (sessions.filter(is_rescored) for sessions in (ours, theirs))
    assert ours["alert"] == theirs["alert"]
    assert ours["score"].to_pylist() == pytest.approx(theirs["score"].to_pylist(), abs=1)


def test_compressed_and_transactional_topics(company, tmp_path, streaming, kafka, rows):
    send(kafka, [])
    for log, codec in zip(LOGS, ["gzip", "snappy", "lz4", "zstd", None], strict=True):
        with KafkaProducer(
            bootstrap_servers=kafka.brokers, compression_type=codec, transactional_id=kafka.topic(log), linger_ms=20
        ) as producer:
            producer.init_transactions()
            for lines, end in (
                ([line for _, its, line in rows if its == log], producer.commit_transaction),
                ([b"aborted"], producer.abort_transaction),
            ):
                producer.begin_transaction()
                for line in lines:
                    producer.send(kafka.topic(log), line)
                producer.flush()
                end()
    assert "+ 0 rejected" in conro(*streaming, "--until-caught-up").out
    assert_same_outcome(tmp_path / "w", company.reference)


def test_offsets_lost_to_retention_stop_the_run_and_the_message_is_right(company, tmp_path, streaming, kafka, rows):
    gap_end = NOON + timedelta(7)
    send(kafka, [row for row in rows if row[0] < NOON])
    conro(*streaming, "--until-caught-up")
    send(kafka, [row for row in rows if row[0] >= NOON])
    with KafkaAdminClient(bootstrap_servers=kafka.brokers) as admin:
        admin.delete_records(
            {TopicPartition(kafka.topic("http"), 0): sum(t < gap_end and log == "http" for t, log, _ in rows)}
        )
    assert "--skip-lost" in refused(*streaming, "--until-caught-up", status=1)
    conro(*streaming, "--until-caught-up", "--skip-lost")
    conro("backfill", part(company, tmp_path / "gap", lambda _, time: NOON <= time < gap_end), *streaming[1:])
    assert_same_outcome(tmp_path / "w", company.reference)


def test_a_million_events_in_a_session_and_a_user_who_never_logs_off(company, tmp_path, streaming, kafka):
    (logs := tmp_path / "logs").mkdir()
    start = at("08:00") // 1000
    with (logs / "http.csv").open("w") as file:
        file.writelines(f"{k},{start + k // 50},BUSY,PC-1,http://a.example/{k},\n" for k in range(1_000_000))
    (logs / "logon.csv").write_text("".join(f"{k},{start + k * 3600},AWAKE,PC-2,Logon\n" for k in range(24 * 20)))
    out = conro("stream", "--follow", logs, *streaming[1:], "--until-caught-up").out
    assert "+ 24 in 1 open sessions" in out
    assert sorted(stored(tmp_path / "w")["events"].to_pylist()) == [24] * 19 + [100_000] * 10
    assert (
        sum(len(entry) for shard in range(4) for entry in Checkpoint(Workdir(tmp_path / "w")).entries(shard))
        < 2_000_000
    )


def test_a_user_long_gone_expires_and_that_changes_no_score(tmp_path):
    kept, swept = (Shard(Job(Workdir(tmp_path))) for _ in range(2))
    for shard in kept, swept:
        shard.advance(
            Batch(
                pa.concat_tables(
                    events("08:00 logon", f"09:00 {'connect' if k > 8 else 'visit'}", day=k) for k in range(10)
                ),
                0,
                at("00:00", 500),
            )
        )
    swept.snapshot()
    assert (len(kept.profiles), len(swept.profiles)) == (1, 0)
    back = Batch(events("08:00 logon", "09:00 logoff", day=500), 0, at("00:00", 501))
    assert kept.advance(back).rows.equals(swept.advance(back).rows)


def test_retention_removes_old_sessions_but_keeps_the_labelled_ones(company, tmp_path, monkeypatch):
    workdir = shutil.copytree(
        company.reference, tmp_path / "w", ignore=shutil.ignore_patterns("sessions", "alerts", "state", "labels")
    )
    monkeypatch.setenv("CONRO_RETENTION", "20d")
    conro(
        "label",
        "malicious",
        "--workdir",
        workdir,
        "--user",
        "DEMO0001",
        "--from",
        "2025-01-07",
        "--to",
        "2025-01-07",
        "--yes",
    )
    for k, keep in enumerate([lambda _, time: time.month < 4, lambda _, time: time.month == 4]):
        conro("backfill", part(company, tmp_path / str(k), keep), "--workdir", workdir)
    assert datetime(2025, 3, 12) < min(stored(workdir)["end"].to_numpy().tolist()) < datetime(2025, 3, 27)
    assert alert_ids(workdir) == alert_ids(company.reference)
    assert len(list(workdir.glob("labels/examples/*.parquet"))) == 1
