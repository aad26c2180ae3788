"""Labelled sessions become a detector. Every fit, however it was asked for, comes through here."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from conro.encoder.calibration import Calibration
from conro.encoder.conro import ConRo
from conro.encoder.detector import Detector, Scorer, activities_for
from conro.encoder.evidence import Weights, fit_exits
from conro.encoder.recipe import Recipe
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels import Verdict, in_doubt
from conro.sessionizer.profiles import Context
from conro.sessionizer.progress import Progress

FEWEST_NORMAL = 20
#: A session with a shorter baseline cannot score high, so it says little about where the threshold lies.
MATURE_DAYS = 15
#: However quiet the training data, an alert takes at least this score for each nat of the budget's rarity.
LEAST_EVIDENCE = 0.6


@dataclass(frozen=True)
class Trained:
    detector: Detector
    seen: list[str]  # the ids of the sessions that it was fitted on
    summary: dict[str, float]


def train(
    sessions: pa.Table, recipe: Recipe, budget: float, seed: int, progress: Progress, weights: Weights | None = None
) -> Trained:
    """Fit on some of the normal sessions and all the malicious ones, and set the threshold on the other normal ones."""
    sessions = sessions.sort_by("session_id")  # the model must not depend on how the sessions arrived
    verdicts = sessions["verdict"].to_numpy()
    normal = np.flatnonzero(np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions))
    malicious = np.flatnonzero(verdicts == Verdict.MALICIOUS)
    if len(normal) < FEWEST_NORMAL:
        raise InputError(
            f"too little to train on: {len(normal)} normal sessions, and at least {FEWEST_NORMAL} are needed"
        )
    normal = np.random.default_rng(seed).permutation(normal)
    share = min(recipe.most_normal, int(len(normal) * (1 - recipe.held_out)))
    fitted, held_out = sessions.take(np.append(normal[:share], malicious)), Context.of(sessions.take(normal[share:]))

    context, is_malicious = Context.of(fitted), np.arange(len(fitted)) >= share
    scorer = Scorer(ConRo.fit(activities_for(recipe, context), is_malicious, recipe, seed, progress), None)
    if recipe.with_profiles:
        weights = weights or Weights()
        if len(malicious):
            # Without the encoder's part, which has learnt these very sessions by heart.
            unaided = weights.parts(context, np.zeros(len(context))).sum(1)
            weights = replace(weights, exits=fit_exits(context, unaided, is_malicious))
        scorer = replace(scorer, weights=weights)

    ordinary, mature = scorer.scores(held_out), held_out.spans[:, 1] >= MATURE_DAYS
    calibration = Calibration.fit(ordinary[mature] if mature.sum() >= FEWEST_NORMAL else ordinary)
    if recipe.with_profiles:
        threshold = max(calibration.threshold(budget), -LEAST_EVIDENCE * float(np.log(budget)))
    else:  # the paper's rule: nearer the malicious centre than the normal one
        threshold = 0.0 if len(malicious) else calibration.threshold(budget)
    summary = {
        "normal": share,
        "malicious": len(malicious),
        "calibrated_on": len(held_out),
        "left_out": len(sessions) - len(normal) - len(malicious),
        "budget": budget,
        "seed": seed,
    }
    return Trained(Detector(scorer, calibration, threshold), fitted["session_id"].to_pylist(), summary)
