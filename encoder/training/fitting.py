"""Labelled sessions become a detector. Every fit, however it was asked for, comes through here."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.conro.model import ConRo
from conro.encoder.conro.recipe import Recipe
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.scoring.detector import Detector, Scorer, activities_for
from conro.encoder.scoring.weights import Weights, fit_exits
from conro.encoder.training.threshold import FEWEST_NORMAL, calibrated, likely_incidents
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.errors import InputError
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import Progress

DEFAULT_BUDGET = 0.001


@dataclass(frozen=True)
class Trained:
    detector: Detector
    seen: list[str]  # the ids of the sessions that it was fitted on
    incidents: list[str]  # the ids of all that were known to be malicious
    summary: dict[str, float]

    def with_reports(self, retriever: Retriever | None) -> "Trained":
        return replace(self, detector=replace(self.detector, retriever=retriever))


def train(
    sessions: pa.Table,
    recipe: Recipe,
    budget: float,
    seed: int,
    progress: Progress,
    weights: Weights | None = None,
    withheld: np.ndarray | None = None,
) -> Trained:
    """Fit on some of the normal sessions and all the malicious ones, and set the threshold on the other normal ones.

    `withheld` marks sessions that must stay unseen. An `alert` with no verdict yet is never fitted as normal.
    """
    order = pc.sort_indices(sessions["session_id"]).to_numpy()  # The model must not depend on how the sessions arrived.
    sessions = sessions.take(order)
    usable = np.ones(len(sessions), bool) if withheld is None else ~withheld[order]
    verdicts = sessions["verdict"].to_numpy()
    malicious = np.flatnonzero((verdicts == Verdict.MALICIOUS) & usable)
    is_normal = np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions) & usable
    is_normal &= ~are_host_users(sessions["user"])  # A host's own traffic would dilute the budget.
    is_open = np.zeros(len(sessions), bool)
    if "alert" in sessions.column_names:
        is_open = (verdicts == Verdict.UNLABELLED) & sessions["alert"].to_numpy()
    if (count := np.sum(is_normal & ~is_open)) < FEWEST_NORMAL:
        raise InputError(f"too little to train on: {count} normal sessions, and at least {FEWEST_NORMAL} are needed")
    suspects = np.zeros(0, int)
    if recipe.with_profiles:
        suspects = np.flatnonzero(is_normal)[likely_incidents(sessions.filter(is_normal), budget)]
    if count - len(suspects) < FEWEST_NORMAL:
        suspects = suspects[:0]
    is_normal[suspects] = False
    open_alerts = np.flatnonzero(is_normal & is_open)
    normal = np.random.default_rng(seed).permutation(np.flatnonzero(is_normal & ~is_open))
    share = min(recipe.most_normal, int(len(normal) * (1 - recipe.held_out)))
    fitted = sessions.take(np.append(normal[:share], malicious))

    context = Context.of(fitted)
    is_malicious = np.arange(len(fitted)) >= share
    scorer = Scorer(ConRo.fit(activities_for(recipe, context), is_malicious, recipe, seed, progress), None)
    if recipe.with_profiles:
        weights = (weights or Weights()).fitted(Context.of(sessions.filter(is_normal)))
        if len(malicious) and recipe.learn_exits:
            # The encoder's part is left out, since it has learnt these very sessions by heart.
            unaided = weights.parts(context, np.zeros(len(context))).sum(1)
            weights = replace(weights, exits=fit_exits(context, unaided, is_malicious))
        scorer = replace(scorer, weights=weights)

    # The budget says that a few open alerts are false. Without the mildest, each refit would lower the threshold.
    mildest = np.argsort(scorer.scores(Context.of(sessions.take(open_alerts))))[: round(budget * (len(normal) - share))]
    held_out = sessions.take(np.append(normal[share:], open_alerts[mildest]))
    detector = calibrated(scorer, held_out, budget)
    summary = {
        "normal": share,
        "malicious": len(malicious),
        "calibrated_on": len(held_out),
        "suspected": len(suspects),
        "left_out": len(sessions) - len(fitted) - len(held_out) - len(suspects),
        "budget": budget,
        "seed": seed,
        "until": int(millis(sessions["closed"]).max()),
    }
    incidents = sessions["session_id"].filter(verdicts == Verdict.MALICIOUS).to_pylist()
    return Trained(detector, fitted["session_id"].to_pylist(), incidents, summary)
