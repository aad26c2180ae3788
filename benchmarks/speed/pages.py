"""Each page of `conro serve`, over a million stored sessions: the demo's, copied under new names."""

import json
import os
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.speed.bench import Bench
from benchmarks.timing import CONRO, spread
from conro.store.alerts.following import follow_alerts
from conro.store.alerts.log import append_alerts
from conro.store.sessions.parquet import store_sessions, stored_sessions
from conro.store.workdir import Workdir

SESSIONS, A_FILE, SHARDS = 1_000_000, 3000, 4
TOKEN = "a-token-for-the-benchmark"


def multiply(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("sessions", "alerts", "demo"))
    sessions = pa.concat_tables(stored_sessions(Workdir(source))).sort_by("closed")
    alerts, copies = next(follow_alerts(Workdir(source))), SESSIONS // len(sessions) // SHARDS + 1
    for shard in range(SHARDS):
        tags = [f"{shard * copies + k:04x}" for k in range(copies)]
        for first in range(0, len(sessions), step := A_FILE // copies):
            rows = np.arange(first, min(first + step, len(sessions)))
            table, tag = sessions.take(np.tile(rows, copies)), pa.array(np.repeat(tags, len(rows)))
            for name in "session_id", "user", "pc":
                renamed = pc.binary_join_element_wise(table[name], tag, "")
                table = table.set_column(table.column_names.index(name), name, renamed)
            ids = pc.if_else(table["alert"], table["session_id"], "")
            store_sessions(Workdir(target), shard, table.drop_columns("alert_id").append_column("alert_id", ids))
        findings = [(json.loads(line), tag) for line in alerts for tag in tags]
        for finding, its in findings:
            finding["finding_info"]["uid"] += its
            finding["unmapped"] |= {name: finding["unmapped"][name] + its for name in ("user", "pc", "session_id")}
        append_alerts(Workdir(target), shard, [finding for finding, _ in findings])


def pages(bench: Bench) -> None:
    if not (workdir := bench.folder / "million").exists():
        multiply(bench.demo, workdir)
    ids = [json.loads(line)["finding_info"]["uid"] for line in next(follow_alerts(Workdir(workdir)))]
    for more in [], ["--mask"]:
        command, began = [*CONRO, "serve", "--workdir", str(workdir), "--port", "0", *more], time.perf_counter()
        variables = os.environ | {"CONRO_TOKEN": TOKEN}
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            assert server.stdout
            base = server.stdout.readline().decode().split("/?")[0]
            print(f"serve {' '.join(more)}, {len(ids):,} alerts: it starts in {time.perf_counter() - began:.1f} s")
            try:
                for path in "/", "/?q=leaks", "/alerts/{}", "/sessions/{}", "/queue.csv", "/rules", "/health", "/audit":
                    print(f"  {path}: {spread([_get(base + path.format(id_)) for id_ in ids[:: len(ids) // 10]], 2)}")
                print(f"  {Path(f'/proc/{server.pid}/status').read_text().split('VmHWM:')[1].split()[0]} kB at most")
            finally:
                server.terminate()


def _get(url: str) -> float:
    began = time.perf_counter()
    urllib.request.urlopen(urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})).read()
    return time.perf_counter() - began
