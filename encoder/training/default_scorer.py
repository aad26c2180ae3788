"""Fits the default scorer: first with no labels, and then as far from that as the verdicts allow."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.encoder.conro.recipe import Recipe
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.jobs import RecurringJob
from conro.encoder.scoring.lessons import Lessons
from conro.encoder.scoring.routes import Route
from conro.encoder.scoring.scorer import PARTS, Scorer
from conro.encoder.scoring.weights import Weights
from conro.encoder.steps.model import StepEncoder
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
        scorer = Scorer(weights, self._encoder(roles.malicious) if weights.encoder else None)
        unaided = calibrated(scorer, roles.for_threshold(self._sessions, scorer, budget), budget)
        if not self._recipe.learn_lessons or not np.isin(self._verdicts, (Verdict.BENIGN, Verdict.MALICIOUS)).any():
            return unaided, []

        # A job or a route is a rule that an analyst has stated, so the verdicts on withheld sessions count too.
        scorer = replace(scorer, lessons=Lessons(self._jobs(Scorer(weights))))
        if len(roles.malicious):
            scorer = replace(scorer, weights=self._weights(scorer))
        lessons = Lessons(scorer.lessons.jobs, self._routes(scorer, unaided.threshold), self._confirmed())
        scorer = replace(scorer, lessons=lessons)
        normal = self._sessions.take(roles.normal)
        return after_verdicts(scorer, unaided, normal, budget), changes_in(scorer, weights)

    def _context(self, rows: np.ndarray) -> Context:
        return Context.of(self._sessions.take(rows))

    def _encoder(self, confirmed: np.ndarray) -> StepEncoder | None:
        from conro.encoder.steps.training import fit_encoder  # It imports torch, which scoring does not need.

        roles = self._roles
        return fit_encoder(
            self._pasts, roles.fitted, roles.false_alerts, confirmed, self._recipe, self._seed, self._progress
        )

    def _jobs(self, scorer: Scorer) -> list[RecurringJob]:
        rows = np.flatnonzero(np.isin(self._verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)))
        context = self._context(rows)
        reading = scorer.read(context)
        is_benign = self._verdicts[rows] == Verdict.BENIGN
        return JobFinder(context, reading.steps, reading.parts[:, : len(NAMES)], is_benign).jobs()

    def _weights(self, scorer: Scorer) -> Weights:
        """Fit the weights. An encoder knows its own incidents by heart, so each half is read by the other half's."""
        roles, person = self._roles, self._pasts.person
        is_second = np.unique(person[roles.malicious], return_inverse=True)[1] % 2 == 1
        halves = roles.malicious[~is_second], roles.malicious[is_second]
        rows: list[np.ndarray] = []
        parts = []
        for half, others in halves, halves[::-1]:
            if len(half):
                normal = roles.held_out[len(rows) :: 2] if len(halves[1]) else roles.held_out
                rows.append(np.append(half, normal))
                encoder = self._encoder(others) if scorer.encoder else None
                parts.append(replace(scorer, encoder=encoder).read(self._context(rows[-1])).parts)
        judged = np.concatenate(rows)
        by_name = dict(zip(PARTS, np.concatenate(parts).T, strict=True))
        return reweighted(scorer.weights, by_name, self._verdicts[judged] == Verdict.MALICIOUS, person[judged])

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
