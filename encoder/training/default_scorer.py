"""Fits the default scorer: first with no labels, and then as far from that as the verdicts allow."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from conro.encoder.conro.recipe import Recipe
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.jobs import RecurringJob
from conro.encoder.scoring.lessons import Lessons
from conro.encoder.scoring.routes import Route
from conro.encoder.scoring.scorer import PARTS, Scorer
from conro.encoder.scoring.weights import Weights
from conro.encoder.steps.pasts import Pasts
from conro.encoder.training.changes import changes_in
from conro.encoder.training.confirmed_routes import affordable, learn_routes
from conro.encoder.training.part_weights import reweighted
from conro.encoder.training.recurring_jobs import JobFinder
from conro.encoder.training.roles import Roles
from conro.encoder.training.threshold import after_verdicts, calibrated
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.signals import NAMES
from conro.sessionizer.progress import Progress

if TYPE_CHECKING:
    from conro.encoder.steps.training import EncoderFit

#: A route adds at most this share of the threshold, so it never alerts by itself.
MOST_FROM_ROUTE = 0.75
#: An encoder that saw fewer normal sessions is too sure of itself, and counts less in proportion.
TRUSTED_SESSIONS = 1000


class DefaultFit:
    def __init__(
        self, sessions: pa.Table, roles: Roles, recipe: Recipe, budget: float, seed: int, progress: Progress
    ) -> None:
        self._sessions = sessions
        self._roles = roles
        self._recipe = recipe
        self._budget = budget
        self._seed = seed
        self._progress = progress
        self._verdicts = sessions["verdict"].to_numpy()
        self._pasts = Pasts(sessions)

    def detector(self, weights: Weights) -> tuple[Detector, list[str]]:
        """Return the detector, and what the verdicts changed, in words. `weights` are those to start from."""
        roles, budget = self._roles, self._budget
        weights = weights.fitted(self._context(np.append(roles.normal, roles.open_alerts)))
        weights = replace(weights, encoder=weights.encoder * min(len(roles.fitted) / TRUSTED_SESSIONS, 1))
        encoder_fit = self._encoder_fit() if weights.encoder else None
        scorer = Scorer(weights, encoder_fit.without_labels() if encoder_fit else None)
        unaided = calibrated(scorer, roles.for_threshold(self._sessions, scorer, budget), budget)
        if not np.isin(self._verdicts, (Verdict.BENIGN, Verdict.MALICIOUS)).any():
            return unaided, []
        if self._recipe.learn_lessons:
            scorer = self._with_lessons(scorer, unaided.threshold)
        if encoder_fit and scorer.encoder and len(roles.malicious) + len(roles.false_alerts):
            encoder = encoder_fit.with_verdicts(roles.fitted, roles.false_alerts, roles.malicious)
            scorer = replace(scorer, encoder=encoder)
        normal = self._sessions.take(roles.normal)
        return after_verdicts(scorer, unaided, normal, budget), changes_in(scorer, weights)

    def _with_lessons(self, scorer: Scorer, threshold: float) -> Scorer:
        # A job or a route is a rule that an analyst has stated, so the verdicts on withheld sessions count too.
        jobs = self._jobs(Scorer(scorer.weights))
        scorer = replace(scorer, lessons=Lessons(jobs))
        scorer = replace(scorer, weights=self._weights(scorer))
        return replace(scorer, lessons=Lessons(jobs, self._routes(scorer, threshold), self._confirmed()))

    def _context(self, rows: np.ndarray) -> Context:
        return Context.of(self._sessions.take(rows))

    def _encoder_fit(self) -> "EncoderFit | None":
        """Return None if under two people have a past, since sessions are set against other people's."""
        from conro.encoder.steps.training import EncoderFit  # It imports torch, which scoring does not need.

        ordinary = self._pasts.with_past(self._roles.fitted_without_verdicts)
        if len(np.unique(self._pasts.person[ordinary])) < 2:
            return None
        return EncoderFit(self._pasts, ordinary, self._recipe, self._seed, self._progress)

    def _jobs(self, scorer: Scorer) -> list[RecurringJob]:
        rows = np.flatnonzero(np.isin(self._verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)))
        context = self._context(rows)
        reading = scorer.read(context)
        is_benign = self._verdicts[rows] == Verdict.BENIGN
        return JobFinder(context, reading.steps, reading.parts[:, : len(NAMES)], is_benign).jobs()

    def _weights(self, scorer: Scorer) -> Weights:
        """Fit the weights on the sessions that the encoder has not seen."""
        roles = self._roles
        judged = np.setdiff1d(np.append(roles.malicious, roles.held_out), roles.fitted_without_verdicts)
        is_malicious = self._verdicts[judged] == Verdict.MALICIOUS
        if not is_malicious.any():
            return scorer.weights
        by_name = dict(zip(PARTS, scorer.read(self._context(judged)).parts.T, strict=True))
        return reweighted(scorer.weights, by_name, is_malicious, self._pasts.person[judged])

    def _routes(self, scorer: Scorer, threshold: float) -> list[Route]:
        malicious = self._context(np.flatnonzero(self._verdicts == Verdict.MALICIOUS))
        if not len(malicious):
            return []
        is_ordinary = np.isin(self._verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(self._sessions)
        ordinary = scorer.read(self._context(np.flatnonzero(is_ordinary)))
        finder = scorer.without_lessons().read(malicious).route_finder
        person = self._pasts.person[self._verdicts == Verdict.MALICIOUS]
        nats_to_alert = -np.log(self._budget)
        routes = [
            replace(route, lift=threshold * float(min(route.lift / nats_to_alert, MOST_FROM_ROUTE)))
            for route in learn_routes(finder, person, ordinary.route_finder, ordinary.scores)
        ]
        return affordable(routes, ordinary.route_finder, threshold - ordinary.scores)

    def _confirmed(self) -> list[tuple[str, int]]:
        sessions = self._sessions.filter(self._verdicts == Verdict.MALICIOUS)
        return list(zip(sessions["user"].to_pylist(), millis(sessions["end"]).tolist(), strict=True))
