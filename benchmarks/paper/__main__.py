"""Tables 1 and 2 of the ConRo paper, ours beside theirs. Run it again to go on from where it stopped."""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import conro
from benchmarks.paper.baselines import BASELINES
from benchmarks.paper.published import PUBLISHED
from benchmarks.paper.splits import CERT_TEST, Split, split
from benchmarks.paper.variants import ABLATIONS, READINGS, Bench, Variant
from benchmarks.resuming import Results
from conro.encoder import metrics
from conro.encoder.conro.recipe import DEFAULT, PAPER
from conro.encoder.conro.stages import one_thread
from conro.encoder.training.fitting import DEFAULT_BUDGET, train
from conro.sessionizer.progress import silently

ABLATED, REREAD = ("CERT", "openstack"), ("CERT", "openstack", "wikipedia-days")
FIGURES = ("f1", "false_positive_rate", "balanced_accuracy", "roc_auc")


def default_preset(data: Split, seed: int, budget: float) -> np.ndarray:
    if not data.tables:
        return conro.score(conro.fit(data.training, data.malicious.astype(int), seed=seed), data.test)
    detector = train(data.tables[0], DEFAULT, budget, seed, silently).detector
    return detector.score(data.tables[1])["score"].to_numpy() - detector.threshold


def run(name: str, source: Path, seed: int, given: argparse.Namespace) -> dict[str, dict[str, float]]:
    """Every method's figures on one split."""
    drawn = cache(partial(split, source, seed))
    bench = cache(lambda size=given.normal: Bench(drawn(size), seed))

    def judged(margins: Callable[[], np.ndarray], size: int = given.normal) -> Callable[[], dict[str, float]]:
        return lambda: metrics.decided(margins(), drawn(size).truth)

    def varied(variant: Variant) -> np.ndarray:
        return bench().margins(variant)

    def baseline(method: str) -> np.ndarray:
        return BASELINES[method](bench()).margins(given.baseline_epochs)

    variants = {"ConRo": Variant()} | (ABLATIONS if name in ABLATED else {}) | (READINGS if name in REREAD else {})
    methods = {method: judged(partial(baseline, method)) for method in BASELINES}
    methods |= {method: judged(partial(varied, variant)) for method, variant in variants.items()}
    methods["default preset"] = judged(lambda: default_preset(drawn(given.normal), seed, DEFAULT_BUDGET))
    if name == "CERT":
        methods["default preset, budget 1%"] = judged(lambda: default_preset(drawn(given.normal), seed, 0.01))
        size = PAPER.most_normal
        methods["ConRo, 10,000 normal sessions"] = judged(lambda: bench(size).margins(Variant()), size)
    results = Results(given.results / f"{given.normal}-{given.baseline_epochs}")
    with one_thread():
        return {
            method: results.of(f"{name} {method} {seed}", work)
            for method, work in methods.items()
            if given.only in f"{name} {method}"
        }


def row(name: str, method: str, runs: list[dict[str, float]]) -> str:
    values = 100 * np.array([[run[figure] for figure in FIGURES] for run in runs])
    if name == "CERT":  # few of its users are left by then, and fewer normal sessions would flatter F1
        normal, malicious = CERT_TEST
        recall = 2 * values[:, 2] - 100 + values[:, 1]
        values[:, 0] = 200 * malicious * recall / (malicious * (recall + 100) + normal * values[:, 1])
    ours = [f"{values[:, 0].mean():.1f} ± {values[:, 0].std():.1f}", *(f"{v:.1f}" for v in values[:, 1:].mean(0))]
    theirs = [f"{value:.1f}" for value in PUBLISHED.get((name, method), ())] or [""] * 3
    return " | ".join(["", name, method, *ours, *theirs, ""]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cert", type=Path, help="a folder of CERT logs, with their answers/")
    parser.add_argument("sessions", type=Path, help="a folder of NAME.jsonl.gz, with activities and a label a line")
    parser.add_argument("--results", type=Path, required=True, help="a folder for each fit's figures")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--normal", type=int, default=3000, help="the paper trains on up to 10000")
    parser.add_argument("--baseline-epochs", type=int, default=20, help="the paper's are 150")
    parser.add_argument("--only", default="", help="the rows whose data and method hold this")
    given = parser.parse_args()
    sources = {"CERT": given.cert} | {path.name.split(".")[0]: path for path in sorted(given.sessions.glob("*.gz"))}
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("fork")) as pool:
        jobs = {
            (name, seed): pool.submit(run, name, source, seed, given)
            for seed in range(given.seeds)
            for name, source in sources.items()
        }
        found = {name: [jobs[name, seed].result() for seed in range(given.seeds)] for name in sources}
    tables = {"Table 2": ABLATIONS.keys(), "Readings": READINGS.keys()}
    for title in "Table 1", *tables:
        print(f"\n{title}\n\n| data | method | F1 | FPR | balanced accuracy | AUC | paper: F1 | FPR | AUC |")
        print("|---" * 9 + "|")
        for name, runs in found.items():
            for method in runs[0]:
                if title == next((other for other, its in tables.items() if method in its), "Table 1"):
                    print(row(name, method, [run[method] for run in runs]))
    minutes = Results(given.results / f"{given.normal}-{given.baseline_epochs}").minutes()
    print(f"\n{minutes:.0f} minutes of processor time")


if __name__ == "__main__":
    main()
