"""Kills the embedded stream again and again during a replay, and compares what it stored with a backfill."""

import argparse
import random
import subprocess
import time
from pathlib import Path

import pyarrow as pa

from benchmarks.local import scratch_broker
from benchmarks.timing import CONRO
from conro.store.alerts.following import follow_alerts
from conro.store.sessions.parquet import stored_sessions
from conro.store.workdir import Workdir


def outcome(folder: Path) -> tuple[list[object], int]:
    sessions = pa.concat_tables(stored_sessions(Workdir(folder), ["session_id", "events", "alert"]))
    return sessions.sort_by("session_id").to_pylist(), len(next(follow_alerts(Workdir(folder))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--model", required=True)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--speed", required=True, help="of the replay, which should outlast the kills")
    given, chance = parser.parse_args(), random.Random(0)
    with scratch_broker() as (folder, kafka):
        subprocess.run(
            [*CONRO, "backfill", given.archive, "--workdir", folder / "calm", "--model", given.model], check=True
        )
        stream = [*CONRO, "stream", "--workdir", str(folder / "w"), "--model", given.model, "--brokers", kafka.brokers]
        with subprocess.Popen(
            [*CONRO, "replay", given.archive, "--brokers", kafka.brokers, "--speed", given.speed]
        ) as replay:
            during = 0
            for _ in range(given.kills):
                began, process = time.time(), subprocess.Popen(stream, stderr=subprocess.DEVNULL)
                while replay.poll() is None and not any(p.stat().st_mtime > began for p in folder.glob("w/*/*/[0-9]*")):
                    time.sleep(0.01)  # until it is writing: a kill during its imports would prove nothing
                time.sleep(chance.expovariate(4))
                process.kill()
                process.wait()
                during += replay.poll() is None
        subprocess.run([*stream, "--until-caught-up"], check=True)
        (sessions, alerts), same = outcome(folder / "w"), outcome(folder / "w") == outcome(folder / "calm")
        print(
            f"{during} kills during the replay; {len(sessions):,} sessions and {alerts} alerts; as undisturbed: {same}"
        )
        raise SystemExit(not same)


if __name__ == "__main__":
    main()
