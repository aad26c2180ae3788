"""Times early alerts, from the event that tips one until it is on the topic, at 10,000 events a second."""

import json
import shutil
import threading
import time
from itertools import count

import numpy as np

from benchmarks.local import scratch_broker, streaming
from benchmarks.speed.bench import Bench, run
from benchmarks.speed.workforce import ORIGINALS, OWN_SITES, TODAY, with_full_profiles
from benchmarks.timing import CONRO
from conro.pipeline.kafka.alert_topic import follow_topic
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.topics import Kafka
from conro.sessionizer.sources.cert import LOGS
from conro.store.files.notes import read_note
from conro.store.health import HEARTBEAT

PEOPLE = 10_000
RATE = 10_000
STEP_SECONDS = 0.25
#: One is committed in each step, until there are so many.
THEFTS = 200
#: After the last theft, the load goes on until every alert has come, or for this long.
PATIENCE_SECONDS = 150
#: Of every ten events one is a mail, and the others are visits.
MAIL_EVERY = 10


def latency(bench: Bench) -> None:
    """Everyone has a full profile and has been at work for some hours, so each open session must be scored."""
    folder = bench.fresh()
    people = bench.sized(PEOPLE)
    workforce = with_full_profiles(bench, people, folder / "w")
    workforce.write(folder / "logs", range(TODAY, TODAY + 1), until=int(time.time() - 60) * 1000)
    run(*CONRO, "backfill", folder / "logs", "--workdir", folder / "w")
    with scratch_broker() as (_, kafka), Broker(kafka) as broker:
        broker.create([*LOGS, "alerts"])
        with streaming(folder / "w", kafka) as wait_until:
            wait_until(lambda: read_note(folder / "w" / HEARTBEAT))
            _measure(broker, people, bench.sized(RATE), bench.sized(THEFTS))
    shutil.rmtree(folder)


def _measure(broker: Broker, people: int, rate: int, thefts: int) -> None:
    stolen_at: dict[str, float] = {}
    alerted_at: dict[str, float] = {}
    done = threading.Event()
    listening = threading.Thread(target=_listen, args=(broker.kafka, alerted_at, done), daemon=True)
    listening.start()
    began = time.time()
    sent = 0
    for step in count():
        time.sleep(max(began + step * STEP_SECONDS - time.time(), 0))
        now = time.time()
        rows = _load(range(sent, int((step + 1) * STEP_SECONDS * rate)), people)
        sent += len(rows)
        if step < thefts:
            stolen_at[f"U{10 * step + 1}"] = now
            rows += _theft(10 * step + 1)
        elif stolen_at.keys() <= alerted_at.keys() or now > max(stolen_at.values()) + PATIENCE_SECONDS:
            break
        lines = ((log, f"{step}-{k},{now:.3f},{row}".encode()) for k, (log, row) in enumerate(rows))
        broker.send((broker.kafka.topic(log), None, None, line) for log, line in lines)
    done.set()
    listening.join()
    delays = [alerted_at.get(user, np.inf) - moment for user, moment in stolen_at.items()]
    p50, p99 = np.quantile(delays, [0.5, 0.99], method="higher")
    print(f"from the tipping event to the alert, at {sent / (now - began):,.0f} events a second of {people:,} people")
    print(f"  p50 {p50:.1f} s, p99 {p99:.1f} s; {np.isfinite(delays).sum()} of {thefts} thefts alerted")
    print(f"  {len(alerted_at.keys() - stolen_at.keys()):,} other people had an alert", flush=True)


def _load(numbers: range, people: int) -> list[tuple[str, str]]:
    """Return each event's log and its fields from the user on. The people take turns, and keep to their habits."""
    rows = []
    for number in numbers:
        turn, person = divmod(number, people)
        who = f"U{person},PC{person}"
        if (turn + person) % MAIL_EVERY == 0:
            rows.append(("email", f"{who},u{person % ORIGINALS}@corp.example,,,u{person}@corp.example,2000,0,"))
        else:
            site = person % ORIGINALS * 7 + turn % OWN_SITES
            rows.append(("http", f"{who},https://site{site}.example/a/long/path/{number}.html,"))
    return rows


def _theft(person: int) -> list[tuple[str, str]]:
    """Somebody who never uses a drive copies many files to one. All has one time, so the tipping event has that."""
    who = f"U{person},PC{person}"
    return [("device", f"{who},Connect"), *(("file", f"{who},R:\\plans\\{k}.doc,") for k in range(200))]


def _listen(kafka: Kafka, alerted_at: dict[str, float], done: threading.Event) -> None:
    for lines in follow_topic(kafka, from_start=True, must_exist=True):
        for alert in map(json.loads, lines):
            alerted_at.setdefault(alert["unmapped"]["user"], time.time())
        if done.wait(0.1):
            return
