"""An archive through Kafka and Flink, with a worker killed on the way, beside a backfill. Run it under `make flink`."""

import argparse
import os
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.kills import outcome
from benchmarks.local import streaming
from benchmarks.timing import CONRO
from conro.pipeline.topics import Kafka
from conro.store.sessions.parquet import stored_sessions
from conro.store.workdir import Workdir


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--model", required=True)
    given, kafka = parser.parse_args(), Kafka(os.environ["CONRO_BROKERS"])
    with tempfile.TemporaryDirectory() as name:
        calm, shaken = Path(name, "calm"), Path(name, "shaken")
        subprocess.run([*CONRO, "replay", given.archive, "--partitions", "2"], check=True)
        subprocess.run([*CONRO, "backfill", given.archive, "--workdir", calm, "--model", given.model], check=True)
        sessions, alerts = expected = outcome(calm)
        options = ["--", *shlex.split(os.environ["FLINK_OPTIONS"]), "--checkpointing_interval=5000"]

        def stored() -> int:
            return sum(map(len, stored_sessions(Workdir(shaken), ["session_id"])))

        began = time.monotonic()
        with streaming(shaken, kafka, "--model", given.model, *options) as wait_until:
            wait_until(lambda: stored() > len(sessions) / 4)
            os.kill(int(Path(os.environ["FLINK_FOLDER"], "worker.pid").read_text()), signal.SIGKILL)
            print(f"killed the worker at {stored():,} sessions", flush=True)
            wait_until(lambda: stored() >= len(sessions))
        same, seconds = outcome(shaken) == expected, time.monotonic() - began
        print(f"{len(sessions):,} sessions and {alerts} alerts in {seconds:.0f} s; as undisturbed: {same}")
        raise SystemExit(not same)


if __name__ == "__main__":
    main()
