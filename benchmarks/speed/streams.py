"""Times sending an archive to Kafka, and catching up on that backlog."""

import gzip
import os
import shlex
import subprocess
import sys
import uuid
from pathlib import Path

from benchmarks.local import scratch_broker
from benchmarks.speed.bench import Bench, module, run
from benchmarks.timing import CONRO, Command, compare
from conro.pipeline.kafka.broker import Broker
from conro.sessionizer.sources.cert import LOGS

CLIENTS = ("confluent-kafka", "kafka-python")


def replay(bench: Bench) -> None:
    for archive in bench.cert, *bench.scaled[:1]:
        _replay(bench, archive)


def _replay(bench: Bench, archive: Path) -> None:
    with scratch_broker() as (_, kafka), Broker(kafka) as broker:
        broker.create(LOGS)
        contenders: dict[str, Command] = {
            "conro": lambda: [*CONRO, "replay", archive, "--brokers", kafka.brokers],
            "bare confluent-kafka": module("sending", kafka.brokers, kafka.prefix, archive),
        }
        compare(f"replay of {archive.name}", contenders, bench.rounds, warm=False)


def backlog(bench: Bench) -> None:
    with scratch_broker() as (_, kafka), Broker(kafka) as broker:
        count = _publish_keyed(bench.cert, broker)
        quix = module("quix", kafka.brokers, kafka.topic("keyed"), kafka.topic("alerts"), count)
        for archive in bench.cert, *bench.scaled[:1]:
            prefix, count = _replayed(archive, kafka.brokers)
            contenders = {"conro": _catching_up(bench, prefix, "--brokers", kafka.brokers)}
            contenders |= {f"bare {client}": module("bare", kafka.brokers, prefix, client, count) for client in CLIENTS}
            if archive == bench.cert:
                contenders["Quix Streams"] = quix
            compare(f"a backlog of {count:,} records", contenders, bench.rounds, bench.folder / "runs", warm=False)


def flink(bench: Bench) -> None:
    if "FLINK_OPTIONS" not in os.environ:  # Run again beside a local Flink, inside its network namespace.
        again = [sys.executable, "-m", "benchmarks.speed", bench.cert, "--scaled", *bench.scaled[:1], "--only", "flink"]
        again += ["--folder", bench.trained.parent, "--rounds", bench.rounds]
        subprocess.run([sys.executable, "-m", "deploy.local_flink", *map(str, again)], check=True)
        return
    for archive in bench.cert, *bench.scaled:
        prefix, count = _replayed(archive, os.environ["CONRO_BROKERS"])
        on_flink = _catching_up(bench, prefix, "--", *shlex.split(os.environ["FLINK_OPTIONS"]))
        contenders = {"embedded": _catching_up(bench, prefix), "Flink": on_flink}
        compare(f"a backlog of {count:,} records", contenders, bench.rounds, bench.folder / "runs", warm=False)


def _replayed(archive: Path, brokers: str) -> tuple[str, int]:
    """Replay an archive into new topics. Return their prefix and the number of records."""
    prefix = f"{uuid.uuid4().hex}."
    said = run("env", f"CONRO_TOPIC_PREFIX={prefix}", *CONRO, "replay", archive, "--brokers", brokers)
    return prefix, int(said.split()[0].replace(",", ""))


def _catching_up(bench: Bench, prefix: str, *more: str) -> Command:
    stream = bench.scoring("stream", "--until-caught-up", *more)
    return lambda: ["env", f"CONRO_TOPIC_PREFIX={prefix}", *stream()]


def _publish_keyed(cert: Path, broker: Broker) -> int:
    """Publish the logs as Quix Streams wants them: in one topic, in order of time and keyed by user."""
    rows = [
        (log, *line.split(",", 3)[1:3], line)
        for log in LOGS
        for line in gzip.decompress((cert / f"{log}.csv.gz").read_bytes()).decode().splitlines()[1:]
    ]
    rows.sort(key=lambda row: (row[1][6:10], row[1], row[3].endswith("Logoff")))
    broker.create(["keyed"])
    broker.publish("keyed", ((user.encode(), f"{log},{line}".encode()) for log, _, user, line in rows))
    return len(rows)
