"""Detection figures under the protocol, and what each part of the default detector adds to them."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.sessions import load
from conro.encoder import metrics
from conro.encoder.conro.recipe import DEFAULT, PAPER
from conro.encoder.scoring.weights import Weights
from conro.encoder.training.protocol import Trial, run
from conro.sessionizer.dates import Calendar
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.signals import NAMES

THIRTY = {"1": 10, "2": 10, "3": 10}
ENCODER_ALONE = Weights(signals=dict.fromkeys(NAMES, 0.0), carried=0)


def _without(*signals: str) -> Trial:
    return Trial(THIRTY, weights=Weights(dict.fromkeys(signals, 0.0)))


TRIALS = {
    "main": {
        "30 labels": Trial(THIRTY),
        "scenario 2 left out": Trial({"1": 15, "3": 15}),
        "no labels": Trial({}),
        "30 labels, other attacks among the normal": Trial(THIRTY, attacks_among_normal=True),
        "no labels, attacks among the normal": Trial({}, attacks_among_normal=True),
    },
    "ablations": {
        "without new sites": _without("new_sites"),
        "without drives and files": _without(*(name for name in NAMES if "drive" in name)),
        "without hours, days and hosts": _without("odd_hour", "odd_weekday", "away"),
        "without mail": _without("attachments_outside", "personal_mail", "recipients"),
        "without carried risk": Trial(THIRTY, weights=Weights(carried=0)),
        "without routes and fitted weights": Trial(THIRTY, replace(DEFAULT, learn_lessons=False)),
        "without the encoder": Trial(THIRTY, weights=Weights(encoder=0)),
        "without stage 2": Trial(THIRTY, replace(DEFAULT, stage_two_epochs=0)),
        "no labels, without the encoder": Trial({}, weights=Weights(encoder=0)),
        **{
            f"encoder alone{name}": Trial(THIRTY, replace(DEFAULT, learn_lessons=False, **change), ENCODER_ALONE)
            for name, change in dict[str, dict](
                {
                    "": {},
                    ", without stage 2": {"stage_two_epochs": 0},
                    ", without stage 1": {"stage_one_epochs": 0},
                }
            ).items()
        },
    },
    "paper": {"paper preset, 30 labels": Trial(THIRTY, PAPER)},
}


def row(name: str, runs: list[pa.Table]) -> str:
    def figures(scored: pa.Table) -> list[float | None]:
        all_ = metrics.measure(scored)
        recalls = [f.recall_at_false_positive_rate["0.01"] for f in metrics.by_scenario(scored).values()]
        ranks = [all_.average_precision, *all_.recall_at_false_positive_rate.values(), *recalls]
        return [*ranks, all_.insiders_caught, all_.false_alerts_per_1000]

    *ranks, caught, false_alerts = np.array([figures(scored) for scored in runs], float).mean(0)
    return " | ".join(
        ["", name, *(f"{value:.2f}" for value in ranks), f"{caught:.1f}", f"{false_alerts:.1f}", ""]
    ).strip()


def paired_bootstrap(ours: list[pa.Table], baseline: pa.Table, draws: int = 1000) -> str:
    """Users are drawn with replacement, the same ones for both detectors."""
    theirs = [baseline.filter(baseline["seed"].to_numpy() == seed) for seed in np.unique(baseline["seed"])]
    users, random = np.unique(ours[0]["user"].to_numpy()), np.random.default_rng(0)
    counts = random.multinomial(len(users), np.full(len(users), 1 / len(users)), draws)

    def resampled(table: pa.Table, malicious: np.ndarray) -> list[float]:
        user = np.searchsorted(users, table["user"].to_numpy())
        return [metrics.average_precision(table["score"].to_numpy(), malicious, count[user]) for count in counts]

    gain = np.mean([resampled(t, t["verdict"].to_numpy() == Verdict.MALICIOUS) for t in ours], 0)
    gain -= np.mean([resampled(t, t["malicious"].to_numpy() == 1) for t in theirs], 0)
    low, high = np.quantile(gain, [0.025, 0.975])
    return f"AP over the baseline, paired by user: {gain.mean():+.2f}, 95% interval {low:+.2f} to {high:+.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("answers")
    parser.add_argument("--table", choices=TRIALS, default="main")
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--baseline", help="another detector's scores on the same folds: seed,user,malicious,score")
    arguments = parser.parse_args()
    sessions, trials = (
        load(arguments.archive, read_labels(arguments.answers, Calendar())),
        {k: v for k, v in TRIALS[arguments.table].items() if arguments.only in k},
    )
    print("| | AP | recall at 0.1% | at 1% | at 1%, by scenario | | | insiders caught | false alerts per 1,000 |")
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("spawn")) as pool:
        jobs = {
            name: [pool.submit(run, sessions, t, seed) for seed in range(arguments.seeds)] for name, t in trials.items()
        }
        for name, futures in jobs.items():
            runs = [future.result() for future in futures]
            counted = [scored.filter(scored["counted"]) for scored in runs]
            print(row(name, counted), flush=True)
            if name == "30 labels":
                print(row("the same, warm-up and doubtful sessions kept in", runs))
                if arguments.baseline:
                    print(paired_bootstrap(counted, csv.read_csv(arguments.baseline)))


if __name__ == "__main__":
    main()
