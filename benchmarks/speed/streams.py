"""Times sending an archive to Kafka, and catching up on that backlog."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl

from benchmarks.local import scratch_broker
from benchmarks.speed.bench import Bench, module
from benchmarks.timing import CONRO, Command, compare
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.topics import Kafka
from conro.sessionizer.sources.cert import LOGS, MIXED

CSV_RECORDS = 3_000_000
JSON_RECORDS = 2_000_000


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
    """Both get the same records. Quix Streams gets them as it wants them, in one topic and keyed by user."""
    records = _first_records(bench)
    with scratch_broker() as (_, kafka), Broker(kafka) as broker:
        _publish(broker, records)
        _publish(broker, records.with_columns(log=pl.lit("keyed"), line=pl.format("{},{}", "log", "line")))
        _beside_quix(bench, kafka, "keyed", "csv", len(records), bench.trained)


def json_backlog(bench: Bench) -> None:
    if not bench.ocsf:
        print("a backlog of JSON needs --ocsf")
        return
    lines = _lines(bench.ocsf).head(bench.sized(JSON_RECORDS))
    user = pl.col("line").str.extract(r'"user": ?\{[^{}]*"name": ?"([^"]*)"').fill_null("")
    records = lines.with_columns(log=pl.lit(MIXED), user=user).collect()
    with scratch_broker() as (_, kafka), Broker(kafka) as broker:
        _publish(broker, records)
        _beside_quix(bench, kafka, MIXED, "ocsf", len(records), bench.trained_on_ocsf)


def _beside_quix(bench: Bench, kafka: Kafka, role: str, form: str, count: int, model: Path) -> None:
    contenders = {
        "conro": bench.scoring("stream", "--until-caught-up", "--brokers", kafka.brokers, model=model),
        "Quix Streams": module("quix", kafka.brokers, kafka.topic(role), form, count, python=bench.quix_python),
    }
    compare(f"a backlog of {count:,} records of {form}", contenders, bench.rounds, bench.folder / "runs", warm=False)


def flink(bench: Bench) -> None:
    if "FLINK_OPTIONS" not in os.environ:  # Run again beside a local Flink, inside its network namespace.
        again = [sys.executable, "-m", "benchmarks.speed", bench.cert, "--scaled", *bench.scaled[:1], "--only", "flink"]
        again += ["--folder", bench.trained.parent, "--rounds", bench.rounds, "--size", bench.size]
        subprocess.run([sys.executable, "-m", "deploy.local_flink", *map(str, again)], check=True)
        return
    records = _first_records(bench)
    with Broker(Kafka(os.environ["CONRO_BROKERS"])) as broker:
        _publish(broker, records, partitions=4)
    on_flink = bench.scoring("stream", "--until-caught-up", "--", *shlex.split(os.environ["FLINK_OPTIONS"]))
    contenders = {
        "embedded": bench.scoring("stream", "--until-caught-up"),
        "Flink, one reader": on_flink,
        "Flink, four readers": lambda: ["env", "CONRO_READERS=4", *on_flink()],
    }
    compare(f"a backlog of {len(records):,} records", contenders, bench.rounds, bench.folder / "runs", warm=False)


def _first_records(bench: Bench) -> pl.DataFrame:
    """Return the earliest records of CERT, or of the first larger archive: each one's log, user and line."""
    archive = bench.scaled[0] if bench.scaled else bench.cert
    count = bench.sized(CSV_RECORDS)
    logs = [
        _lines(next(archive.glob(f"{log}.csv*"))).slice(1, count).with_columns(log=pl.lit(log)).collect()
        for log in LOGS
    ]
    fields = pl.col("line").str.extract_groups(r"^[^,]*,(?<date>[^,]*),(?<user>[^,]*)")
    records = pl.concat(logs).with_columns(fields=fields).unnest("fields")
    return records.sort(pl.col("date").str.to_datetime("%m/%d/%Y %H:%M:%S"), maintain_order=True).head(count)


def _lines(path: Path) -> pl.LazyFrame:
    return pl.scan_csv(path, has_header=False, separator="\0", quote_char=None, schema={"line": pl.String})


def _publish(broker: Broker, records: pl.DataFrame, partitions: int = 1) -> None:
    for (log,), its in records.group_by("log", maintain_order=True):
        broker.create([str(log)], partitions)
        broker.publish(str(log), its.select(pl.col("user", "line").cast(pl.Binary)).iter_rows())
