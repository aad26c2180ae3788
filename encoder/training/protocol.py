"""Tests a detector fairly: on held-out users or a later time, with a few labels, and with the scores pooled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from conro.encoder.conro.recipe import DEFAULT, Recipe
from conro.encoder.scoring.weights import Weights
from conro.encoder.training.fitting import DEFAULT_BUDGET, train
from conro.encoder.training.sample import Sample
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.progress import Progress, silently

FOLDS, WARM_UP_SESSIONS = 5, 20


@dataclass(frozen=True)
class Trial:
    labels: Mapping[str, int]  # how many malicious sessions of each scenario training is told of
    recipe: Recipe = DEFAULT
    weights: Weights = field(default_factory=Weights)
    attacks_among_normal: bool = False  # otherwise the other attacks are labelled unknown
    until: int | None = None  # train on all users before this time and test after it, instead of in folds of users


def arranged(sessions: pa.Table) -> pa.Table:
    """Add each session's `fold`, and whether it is `counted`, which means past the warm-up and not in doubt."""
    sessions = sessions.sort_by([("user", "ascending"), ("closed", "ascending")]).combine_chunks()
    names, first, user = np.unique(sessions["user"].to_numpy(), return_index=True, return_inverse=True)
    scenario = np.maximum.reduceat(sessions["scenario"].to_numpy(), first)
    fold = np.argsort(np.lexsort((names.astype(str), scenario.astype(str)))) % FOLDS
    counted = (np.arange(len(sessions)) - first[user] >= WARM_UP_SESSIONS) & ~in_doubt(sessions)
    return sessions.append_column("fold", pa.array(fold[user])).append_column("counted", pa.array(counted))


def splits(sessions: pa.Table, trial: Trial, seed: int) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield, for each fit, the sessions that it is trained on and those that it is tested on."""
    random, folds = np.random.default_rng(seed), sessions["fold"].to_numpy()
    by_user = [folds == fold for fold in range(FOLDS)]
    for tested in filter(np.any, by_user if trial.until is None else [millis(sessions["closed"]) >= trial.until]):
        known = sessions.filter(~tested & (sessions["counted"].to_numpy() | trial.attacks_among_normal))
        attacks = known["verdict"].to_numpy() == Verdict.MALICIOUS
        verdicts = np.where(attacks & (not trial.attacks_among_normal), Verdict.UNKNOWN, Verdict.UNLABELLED)
        for scenario, count in trial.labels.items():
            told = random.permutation(np.flatnonzero(attacks & (known["scenario"].to_numpy() == scenario)))[:count]
            verdicts[told] = Verdict.MALICIOUS
        yield known.drop_columns("verdict").append_column("verdict", pa.array(verdicts)), sessions.filter(tested)


def run(sessions: pa.Table, trial: Trial, seed: int, progress: Progress = silently) -> pa.Table:
    """Return each tested session, scored by a model that never saw its user, or its time."""
    scored = []
    for known, tested in splits(sessions, trial, seed):
        (sample := Sample()).add(known)
        detector = train(sample.table, trial.recipe, DEFAULT_BUDGET, seed, progress, trial.weights).detector
        scored.append(detector.score(tested))
    return pa.concat_tables(scored)
