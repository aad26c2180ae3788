"""Labelled sessions become a detector. Every fit, however it was asked for, comes through here."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.conro.model import ConRo
from conro.encoder.conro.recipe import Recipe
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.scorer import PaperScorer, plain_activities
from conro.encoder.scoring.weights import Weights
from conro.encoder.training.default_scorer import DefaultFit
from conro.encoder.training.roles import Roles
from conro.encoder.training.threshold import calibrated
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import Progress

DEFAULT_BUDGET = 0.001


@dataclass(frozen=True)
class Trained:
    detector: Detector
    seen: list[str]  # the ids of the sessions that it was fitted on
    incidents: list[str]  # the ids of all that were known to be malicious
    summary: dict[str, float]
    recipe: Recipe
    changes: list[str]  # what the verdicts changed, in words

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
    """Fit on some of the normal sessions and all the malicious ones, and set the threshold on normal ones.

    `withheld` marks sessions that must stay unseen.
    """
    order = pc.sort_indices(sessions["session_id"]).to_numpy()  # The model must not depend on how the sessions arrived.
    sessions = sessions.take(order)
    roles = Roles.of(
        sessions, np.zeros(len(order), bool) if withheld is None else withheld[order], recipe, budget, seed
    )
    fitted = np.append(roles.fitted, roles.malicious)
    changes: list[str] = []
    if recipe.with_profiles:
        detector, changes = DefaultFit(sessions, roles, recipe, budget, seed, progress).detector(weights or Weights())
    else:
        is_malicious = np.arange(len(fitted)) >= len(roles.fitted)
        activities = plain_activities(Context.of(sessions.take(fitted)))
        scorer = PaperScorer(ConRo.fit(activities, is_malicious, recipe, seed, progress))
        detector = calibrated(scorer, roles.for_threshold(sessions, scorer, budget), budget)
    summary = {
        "normal": len(roles.fitted),
        "malicious": len(roles.malicious),
        "calibrated_on": len(roles.normal if recipe.with_profiles else roles.held_out),
        "suspected": len(roles.suspects),
        "left_out": len(sessions) - len(fitted) - len(roles.held_out) - len(roles.suspects),
        "budget": budget,
        "seed": seed,
        "until": int(millis(sessions["closed"]).max()),
    }
    incidents = sessions["session_id"].filter(sessions["verdict"].to_numpy() == Verdict.MALICIOUS).to_pylist()
    seen = np.unique(np.concatenate([roles.fitted_without_verdicts, roles.false_alerts, roles.malicious]))
    return Trained(detector, sessions["session_id"].take(seen).to_pylist(), incidents, summary, recipe, changes)
