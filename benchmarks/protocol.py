"""The detection protocol: five folds of users, a few labels, and scores pooled over the folds."""

import tempfile
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from conro.encoder.evidence import Weights
from conro.encoder.recipe import DEFAULT, Recipe
from conro.encoder.training import train
from conro.pipeline.history import read_history
from conro.pipeline.job import Job
from conro.sessionizer.archive import Archive
from conro.sessionizer.dates import Calendar
from conro.sessionizer.label_files import read_labels
from conro.sessionizer.labels import Verdict, in_doubt
from conro.sessionizer.parser import Parser
from conro.sessionizer.progress import silently
from conro.store.workdir import Workdir

FOLDS, WARM_UP_SESSIONS, BUDGET = 5, 20, 0.001


@dataclass(frozen=True)
class Trial:
    labels: dict[str, int]  # how many malicious sessions of each scenario training is told of
    recipe: Recipe = DEFAULT
    weights: Weights = field(default_factory=Weights)
    attacks_among_normal: bool = False  # otherwise the other attacks are labelled unknown


def load(archive: str, answers: str) -> pa.Table:
    """Every session with its verdict, its `fold`, and whether it is `counted`: past the warm-up and not in doubt."""
    with tempfile.TemporaryDirectory() as folder:
        labels = read_labels(answers, Calendar())
        sessions, _ = read_history(Job(Workdir.at(folder)), Archive(archive, Parser()), labels, silently)
    sessions = sessions.drop_columns("alert").sort_by([("user", "ascending"), ("closed", "ascending")]).combine_chunks()
    names, first, user = np.unique(sessions["user"].to_numpy(), return_index=True, return_inverse=True)
    scenario = np.maximum.reduceat(sessions["scenario"].to_numpy(), first)
    fold = np.argsort(np.lexsort((names.astype(str), scenario.astype(str)))) % FOLDS
    counted = (np.arange(len(sessions)) - first[user] >= WARM_UP_SESSIONS) & ~in_doubt(sessions)
    return sessions.append_column("fold", pa.array(fold[user])).append_column("counted", pa.array(counted))


def run(sessions: pa.Table, trial: Trial, seed: int) -> pa.Table:
    """Each session scored by a model that never saw its user."""
    random, folds, scored = np.random.default_rng(seed), sessions["fold"].to_numpy(), []
    for fold in range(FOLDS):
        known = sessions.filter((folds != fold) & (sessions["counted"].to_numpy() | trial.attacks_among_normal))
        hidden = Verdict.UNLABELLED if trial.attacks_among_normal else Verdict.UNKNOWN
        verdicts = np.where(known["verdict"].to_numpy() == Verdict.MALICIOUS, hidden, Verdict.UNLABELLED)
        for scenario, count in trial.labels.items():
            verdicts[random.permutation(np.flatnonzero(known["scenario"].to_numpy() == scenario))[:count]] = (
                Verdict.MALICIOUS
            )
        known = known.drop_columns("verdict").append_column("verdict", pa.array(verdicts))
        detector = train(known, trial.recipe, BUDGET, seed, silently, trial.weights).detector
        scored.append(detector.score(sessions.filter(folds == fold)))
    return pa.concat_tables(scored)
