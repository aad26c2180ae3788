"""What the encoder and each of its stages add, with no labels, on the sessions of a backfilled workdir."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.backfilled import Backfilled
from conro.encoder.conro.recipe import DEFAULT
from conro.encoder.scoring.weights import Weights
from conro.encoder.training.fitting import DEFAULT_BUDGET, train
from conro.sessionizer.progress import silently
from conro.store.workdir import Workdir

VARIANTS = {
    "without the encoder": (DEFAULT, Weights(encoder=0, signals={"new_programs": 4})),  # at its full weight
    "with it": (DEFAULT, Weights()),
    "without stage 1's losses": (replace(DEFAULT, stage_one_epochs=0), Weights()),
    "without stage 2's loss": (replace(DEFAULT, stage_two_epochs=0), Weights()),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir")
    parser.add_argument("labels", type=Path, help="a CSV file of user,start,end,scenario")
    parser.add_argument("since", help="the date on which training ends and judging begins")
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    data = Backfilled(Workdir(Path(given.workdir)), given.labels, given.since)
    earlier = data.sessions.filter(data.is_earlier).drop_columns("alert")
    earlier = earlier.append_column("verdict", [np.zeros(len(earlier), np.uint8)])
    for name, (recipe, weights) in VARIANTS.items():
        if given.only in name:
            detector = train(earlier, recipe, DEFAULT_BUDGET, given.seed, silently, weights).detector
            print(f"{name}: {data.summary(detector.scorer.scores(data.context), detector.threshold)}", flush=True)


if __name__ == "__main__":
    main()
