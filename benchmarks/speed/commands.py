"""Fits, and the commands that people wait for."""

import json
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.paper.splits import split
from benchmarks.speed.bench import Bench, module
from benchmarks.timing import CONRO, compare, spread
from conro.store.alerts.following import follow_alerts
from conro.store.workdir import Workdir


def training(bench: Bench) -> None:
    data, path = split(bench.cert, 0, 10_000), bench.folder / "sessions.json"
    path.write_text(json.dumps([data.training, data.malicious.astype(int).tolist()]))
    ways = {"conro.fit, paper": "paper", "conro.fit, default": "default"}
    compare("both stages", {name: module("fitting", way, path) for name, way in ways.items()}, 1, warm=False)


def commands(bench: Bench) -> None:
    def copy(workdir: Path) -> Path:
        return shutil.copytree(workdir, bench.fresh())

    alert, its = json.loads(next(follow_alerts(Workdir(bench.trained)))[0]), ["--workdir", copy(bench.trained)]
    id_, user = alert["finding_info"]["uid"], alert["unmapped"]["user"]
    whole = ["--from", "2010-01-01", "--to", "2011-12-31"]
    quick: dict[str, list[object]] = {
        "--help": ["--help"],
        "tail": ["tail", "--no-follow", *its],
        "label": ["label", "benign", id_, *its],
        "label --user": ["label", "unknown", "--user", user, *whole, "--yes", *its],
        "status": ["status", *its],
    }
    print("first output")
    for name, words in quick.items():
        print(f"  {name}: {spread([_first_output([*CONRO, *words]) for _ in range(2 * bench.rounds + 1)], 2)}")
    contenders = {
        "explain": lambda: [*CONRO, "explain", id_, *its],
        "export": lambda: [*CONRO, "export", "--user", user, *whole, "--out", bench.fresh(), *its],
        "evaluate": lambda: [*CONRO, "evaluate", "--labels", bench.cert / "answers", *its],
        "check": lambda: [*CONRO, "check", bench.cert],
        "erase": lambda: [*CONRO, "erase", user, "--why", "a benchmark", "--yes", "--workdir", copy(bench.trained)],
        "models refit, of the demo": lambda: [*CONRO, "models", "refit", "--workdir", copy(bench.demo)],
    }
    compare("whole commands", contenders, bench.rounds, warm=False)


def _first_output(command: list[object]) -> float:
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.read(1)
        seconds = time.perf_counter() - began
        process.stdout.read()
    return seconds
