"""Times an alert, from the moment its logoff may be acted on until it is on the topic, at 10,000 events a second."""

import json
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from benchmarks.local import scratch_broker, streaming
from benchmarks.speed.bench import Bench, module, run
from benchmarks.timing import CONRO
from conro.console.demo.organisation import FIRST_DAY, hire, live, write_logs
from conro.pipeline.kafka.alert_topic import follow_topic
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.topics import Kafka
from conro.sessionizer.sources.cert import LOGS
from conro.store.files.notes import read_note
from conro.store.health import HEARTBEAT
from conro.store.models.refits import REFIT_REQUEST
from conro.store.workdir import Workdir

PEOPLE = 100
DAYS = 98
LATENESS_SECONDS = 2
RATE = 10_000
SECONDS = 40
STEP_SECONDS = 0.2
VISITS = int(RATE * STEP_SECONDS)


def rows_of(step: int) -> dict[str, list[str]]:
    """Return one step's rows by log: browsing in sessions of 500 visits, and one session that is sure to alert."""
    load = [f"LOAD{k},PC" for k in range(500)]
    thief = f"DEMO{1 + step % 25 * 4:04},ELSEWHERE-{step}"
    leaving = [load[(step * VISITS // 500 + k) % 500] for k in range(VISITS // 500)]
    now = f"{time.time():.3f}"
    rows = {
        "http": [f"{load[k % 500]},http://news{k % 50}.example/page{k}.html," for k in range(VISITS)],
        "device": [f"{thief},Connect"] * 3,
        "file": [f"{thief},secret.exe,"] * 40,
        "logon": [f"{thief},Logon", *(f"{who},Logoff" for who in [thief, *leaving])],
    }
    return {log: [f"{step}-{k},{now},{row}" for k, row in enumerate(its)] for log, its in rows.items()}


def measure(name: str, kafka: Kafka, send: Callable[[dict[str, list[str]]], None], waits: float) -> None:
    delays: dict[str, float] = {}
    done = threading.Event()

    def listen() -> None:
        for lines in follow_topic(kafka, from_start=False, must_exist=True):
            for alert in map(json.loads, lines):
                delays.setdefault(alert["unmapped"]["pc"], time.time() - alert["time"] / 1000 - waits)
            if done.wait(0.02):
                return

    listening = threading.Thread(target=listen)
    listening.start()
    began = time.monotonic() + 2
    steps = int(SECONDS / STEP_SECONDS)
    for step in range(steps):
        time.sleep(max(began + step * STEP_SECONDS - time.monotonic(), 0))
        send(rows_of(step))
    rate = RATE * SECONDS / (time.monotonic() - began)
    time.sleep(3 * LATENESS_SECONDS)
    done.set()
    listening.join()
    found = [delays[host] for step in range(steps) if (host := f"ELSEWHERE-{step}") in delays]
    figures = f"median {np.median(found):.2f} s, p99 {np.quantile(found, 0.99):.2f} s"
    print(f"  {name}: {rate:,.0f} events/s, {len(found)} of {steps} alerts, {figures}", flush=True)


def latency(bench: Bench) -> None:
    print("alert latency")
    with scratch_broker() as (folder, kafka), Broker(kafka) as broker:
        workdir = Workdir(folder / "w")
        shift = timedelta(weeks=(date.today() - FIRST_DAY).days // 7 - DAYS // 7 - 1)
        write_logs(folder / "logs", (replace(r, time=r.time + shift) for r in live(hire(PEOPLE, 0), DAYS, [])[0]))
        for command in "train", "backfill":
            run(*CONRO, command, folder / "logs", "--workdir", folder / "w")
        broker.create([*LOGS, "alerts", "keyed"])

        def to_conro(rows: dict[str, list[str]]) -> None:
            (folder / "w" / REFIT_REQUEST).touch()
            for log, its in rows.items():
                broker.publish(log, [(None, row.encode()) for row in its])

        def to_quix(rows: dict[str, list[str]]) -> None:
            keyed = [(row.split(",")[2].encode(), f"{log},{row}".encode()) for log, its in rows.items() for row in its]
            broker.publish("keyed", keyed)

        with streaming(workdir.root, kafka, allowed_lateness=f"{LATENESS_SECONDS}s") as wait_until:
            wait_until(lambda: read_note(workdir / HEARTBEAT))
            measure("conro, refitting all the while", kafka, to_conro, LATENESS_SECONDS)
        quix = module("quix", kafka.brokers, kafka.topic("keyed"), kafka.topic("alerts"), 0)
        with subprocess.Popen(list(map(str, quix()))) as process:
            time.sleep(12)  # It needs time for its imports, and to join its group.
            measure("Quix Streams", kafka, to_quix, 0)
            process.terminate()
