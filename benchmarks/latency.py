"""From the moment when the watermark may pass a logoff to its alert on the topic, while refits run without a break."""

import argparse
import json
import subprocess
import threading
import time
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from benchmarks.local import scratch_broker, streaming
from benchmarks.timing import CONRO
from conro.console.demo.organisation import FIRST_DAY, hire, live, write_logs
from conro.pipeline.alert_topic import follow_topic
from conro.pipeline.broker import Broker
from conro.sessionizer.logs import LOGS
from conro.store.health import HEARTBEAT
from conro.store.notes import read_note
from conro.store.refits import LAST_REFIT, REFIT_REQUEST
from conro.store.workdir import Workdir

PEOPLE, DAYS, LATENESS_SECONDS, STEP_SECONDS = 100, 98, 2, 0.2


def send_step(broker: Broker, step: int, visits: int) -> None:
    """Browsing in sessions of 500 visits, and one session that is sure to alert."""
    now = f"{time.time():.3f}"

    def send(log: str, rows: list[str]) -> None:
        broker.publish(log, [(None, f"{step}-{k},{now},{row}".encode()) for k, row in enumerate(rows)])

    load, thief = [f"LOAD{k},PC" for k in range(500)], f"DEMO{1 + step % 25 * 4:04},ELSEWHERE-{step}"
    send("http", [f"{load[k % 500]},http://news{k % 50}.example/page{k}.html," for k in range(visits)])
    send("device", [f"{thief},Connect"] * 3)
    send("file", [f"{thief},secret.exe,"] * 40)
    leaving = [load[(step * visits // 500 + k) % 500] for k in range(visits // 500)]
    send("logon", [f"{thief},Logon", *(f"{who},Logoff" for who in [thief, *leaving])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=10_000, help="events a second")
    parser.add_argument("--seconds", type=int, default=60)
    given = parser.parse_args()
    with scratch_broker() as (folder, kafka), Broker(kafka) as broker:
        workdir, shift = Workdir(folder / "w"), timedelta(weeks=(date.today() - FIRST_DAY).days // 7 - DAYS // 7 - 1)
        write_logs(folder / "logs", (replace(r, time=r.time + shift) for r in live(hire(PEOPLE, 0), DAYS, [])[0]))
        for command in "train", "backfill":
            subprocess.run(
                [*CONRO, command, folder / "logs", "--workdir", folder / "w"], check=True, capture_output=True
            )
        broker.create([*LOGS, "alerts"])
        delays: dict[str, float] = {}

        def listen() -> None:
            for lines in follow_topic(kafka, from_start=True, must_exist=True):
                for alert in map(json.loads, lines):
                    delays.setdefault(alert["unmapped"]["pc"], time.time() - alert["time"] / 1000 - LATENESS_SECONDS)
                time.sleep(0.02)

        threading.Thread(target=listen, daemon=True).start()
        with streaming(workdir.root, kafka, allowed_lateness=f"{LATENESS_SECONDS}s") as wait_until:
            wait_until(lambda: read_note(workdir / HEARTBEAT))
            began, steps, refitting = time.monotonic(), int(given.seconds / STEP_SECONDS), []
            for step in range(steps):
                time.sleep(max(began + step * STEP_SECONDS - time.monotonic(), 0))
                (folder / "w" / REFIT_REQUEST).touch()
                send_step(broker, step, int(given.rate * STEP_SECONDS))
                refitting.append(read_note(workdir / LAST_REFIT).get("outcome", "") is None)
            sent_for = time.monotonic() - began
            wait_until(lambda: read_note(workdir / HEARTBEAT)["watermark"] / 1000 > time.time() - 2 * LATENESS_SECONDS)
            time.sleep(3 * LATENESS_SECONDS)
        probes = [delays[host] for step in range(steps) if (host := f"ELSEWHERE-{step}") in delays]
        print(
            f"{given.rate * given.seconds / sent_for:,.0f} events/s; a refit ran {np.mean(refitting):.0%} of the time"
        )
        print(
            f"{len(probes)} of {steps} alerts; median {np.median(probes):.2f} s, p99 {np.quantile(probes, 0.99):.2f} s"
        )


if __name__ == "__main__":
    main()
