"""Times each page of `conro serve`, and `conro search`, over a million sessions: the demo's, under new names."""

import math
import os
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.speed.bench import Bench, run
from benchmarks.timing import CONRO, spread
from conro.console.desk.desk import session_key
from conro.sessionizer.events import DAY
from conro.sessionizer.identity.directory import Directory
from conro.store.alerts.log import all_alerts, append_alerts
from conro.store.alerts.revisions import Finding, id_of
from conro.store.files.days import day_folders, start_of
from conro.store.files.locations import Location
from conro.store.sessions.parquet import SCORED, store_sessions, stored_sessions
from conro.store.state.directory import known_directory, remember_directory
from conro.store.triage.pseudonyms import Pseudonyms
from conro.store.workdir import Workdir

SESSIONS = 1_000_000
PEOPLE = 10_000
SHARDS = 4
REQUESTS = 10
SITE = "dropbox.com"
TOKEN = "a-token-for-the-benchmark"


def multiply(source: Workdir, target: Workdir, most_sessions: int = SESSIONS) -> None:
    """Copy the latest days until there are enough sessions. Each copy of the people has its own teams and hosts."""
    shutil.copytree(str(source.root), str(target.root), ignore=shutil.ignore_patterns("sessions", "alerts", "demo"))
    people = known_directory(source).people
    tags = [f"{copy:04}" for copy in range(math.ceil(PEOPLE / len(people)))]
    copies = {
        user + tag: row | {"department": row.get("department", "") + tag}
        for user, row in people.items()
        for tag in tags
    }
    remember_directory(target, Directory({user: user for user in copies}, {}, copies))
    stored = 0
    for folder in reversed(day_folders(source / SCORED)):
        since = start_of(folder)
        day = pa.concat_tables(stored_sessions(source, since=since, until=since)).sort_by("closed")
        for shard in range(SHARDS):
            store_sessions(target, shard, _copied_sessions(day, tags[shard::SHARDS]))
        stored += len(day) * len(tags)
        if stored >= most_sessions:
            break
    alerts = [alert for alert in all_alerts(source).values() if alert["start_time"] >= since]
    for shard in range(SHARDS):
        append_alerts(target, shard, [_copied_alert(alert, tag) for alert in alerts for tag in tags[shard::SHARDS]])


def _copied_sessions(day: pa.Table, tags: list[str]) -> pa.Table:
    table = day.take(np.repeat(np.arange(len(day)), len(tags)))
    endings = pa.array(tags * len(day))
    for name in "session_id", "user", "pc", "alert_id":
        renamed = pc.if_else(pc.equal(table[name], ""), "", pc.binary_join_element_wise(table[name], endings, ""))
        table = table.set_column(table.column_names.index(name), name, renamed)
    return table


def _copied_alert(alert: Finding, tag: str) -> Finding:
    about = alert["unmapped"]
    return alert | {
        "metadata": alert["metadata"] | {"uid": alert["metadata"]["uid"] + tag},
        "finding_info": alert["finding_info"] | {"uid": id_of(alert) + tag},
        "unmapped": about | {name: about[name] + tag for name in ("user", "pc", "session_id") if about[name]},
    }


def pages(bench: Bench) -> None:
    workdir = Workdir(bench.folder / "million")
    if not (workdir / SCORED).exists():
        multiply(Workdir(bench.demo), workdir)
    for options in [], ["--mask"]:
        with serving(workdir.root, options) as (origin, seconds, pid):
            print(f"serve {' '.join(options)}: the queue is there after {seconds:.1f} s")
            seconds += sum(_seconds_to_get(origin + paths[-1]) for paths in addresses(workdir).values())
            print(f"  each page has been seen once after {seconds:.1f} s")
            for name, paths in addresses(workdir).items():
                print(f"  {name}: {spread([_seconds_to_get(origin + path) for path in paths], 2)}")
            print(f"  {Path(f'/proc/{pid}/status').read_text().split('VmHWM:')[1].split()[0]} kB at most")
    month = time.strftime("%F", time.gmtime((start_of(day_folders(workdir / SCORED)[-1]) - 29 * DAY) / 1000))
    began = time.perf_counter()
    found = run(*CONRO, "search", SITE, "--workdir", workdir.root, "--from", month, "--json").count("\n")
    print(f"conro search, of a month: {found:,} events in {time.perf_counter() - began:.1f} s")


def addresses(workdir: Workdir) -> dict[str, list[str]]:
    """Return some addresses of each kind of page."""
    alerts = list(all_alerts(workdir).values())
    sample = alerts[:: max(len(alerts) // REQUESTS, 1)]
    pseudonyms = Pseudonyms(workdir)
    fixed = "/", "/?q=engineer", "/queue.csv", "/people?q=engineer", "/review", "/rules", "/health", "/audit"
    return {
        **{path: [path] * REQUESTS for path in fixed},
        "an alert": [f"/alerts/{id_of(alert)}" for alert in sample],
        "a session": [f"/sessions/{session_key(one['unmapped']['session_id'], one['start_time'])}" for one in sample],
        "a person": [f"/people/{pseudonyms.handle(alert['unmapped']['user'])}" for alert in sample],
        "a search of a month": [f"/search?q={SITE}"] * 3,
    }


@contextmanager
def serving(workdir: Location, options: list[str]) -> Iterator[tuple[str, float, int]]:
    """Start the page. Give its origin, the seconds until it had shown the queue, and its process's id."""
    command = [*CONRO, "serve", "--workdir", str(workdir), "--port", "0", *options]
    variables = os.environ | {"CONRO_TOKEN": TOKEN}
    began = time.perf_counter()
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            origin = server.stdout.readline().decode().split("/?")[0]
            _seconds_to_get(f"{origin}/")
            yield origin, time.perf_counter() - began, server.pid
        finally:
            server.terminate()


def _seconds_to_get(url: str) -> float:
    began = time.perf_counter()
    urllib.request.urlopen(urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})).read()
    return time.perf_counter() - began
