"""The two ways of scoring sessions: the default sum of parts, and the paper's ConRo alone."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from conro.encoder.conro.model import ConRo
from conro.encoder.scoring import jobs, weights
from conro.encoder.scoring.lessons import WATCHED_SHARE, Lessons
from conro.encoder.scoring.routes import RouteFinder
from conro.encoder.scoring.weights import Weights
from conro.encoder.steps.model import StepEncoder
from conro.encoder.steps.table import Steps
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.profiles import tokens
from conro.sessionizer.profiles.compared import FEWEST_DAYS
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.tokens import Activities

PARTS = (*weights.PARTS, "watched", "route", "encoder")


@dataclass(frozen=True)
class Scorer:
    """The default score. A model has no encoder if its training had too few days, or it is of the first format."""

    weights: Weights
    encoder: StepEncoder | None = None
    lessons: Lessons = field(default_factory=Lessons)

    def read(self, context: Context) -> "Reading":
        return Reading(self, context)

    def scores(self, context: Context) -> np.ndarray:
        return self.read(context).scores

    def without_lessons(self) -> "Scorer":
        return replace(self, lessons=Lessons())


class Reading:
    """What the default scorer makes of some sessions."""

    def __init__(self, scorer: Scorer, context: Context) -> None:
        self._scorer = scorer
        self._context = context
        self.steps = Steps.of(context.sessions)
        self._unexplained, self.in_job = jobs.quieted(scorer.lessons.jobs, context, self.steps)

    @cached_property
    def parts(self) -> np.ndarray:
        """[session, part], in the order of PARTS"""
        lifts = np.array([*(route.lift for route in self._scorer.lessons.routes), 0])[self.route]
        return np.column_stack([self._signal_parts(self._unexplained), lifts, self._encoder_part()])

    @property
    def scores(self) -> np.ndarray:
        return self.parts.sum(1)

    @property
    def firm_scores(self) -> np.ndarray:
        """The part of each score that more events can only raise. It leaves out what a job might yet explain."""
        is_in_doubt = jobs.may_be_quieted(self._scorer.lessons.jobs, self._context)
        return (self._signal_parts(~is_in_doubt) if is_in_doubt.any() else self.parts[:, :-2]).sum(1)

    @property
    def unknown_events(self) -> np.ndarray:
        """How many of each session's events are of a kind that training never saw."""
        encoder = self._scorer.encoder
        is_unknown = encoder.are_unknown(self.steps) if encoder else False
        return self.steps.total(self.steps.rows["events"] * is_unknown)

    @cached_property
    def route_finder(self) -> RouteFinder:
        stands_out = np.zeros(len(self.steps.rows), bool)
        stands_out[jobs.steps_behind(self._context, self.steps)[1]] = True
        return RouteFinder(self.steps, stands_out, self.in_job)

    @cached_property
    def route(self) -> np.ndarray:
        """The place among the lessons' routes of the one that each session takes, or -1."""
        routes = self._scorer.lessons.routes
        return self.route_finder.strongest(routes) if routes else np.full(len(self.steps), -1)

    @cached_property
    def encoded(self) -> np.ndarray:
        """The steps that the encoder reads: those of people who have a past, but for the steps of a benign job."""
        has_past = (self._context.baseline_days >= FEWEST_DAYS) & ~are_host_users(self._context.sessions["user"])
        return np.flatnonzero(has_past[self.steps.session] & ~self.in_job)

    def _encoder_part(self) -> np.ndarray:
        part = np.zeros(len(self.steps))
        encoder = self._scorer.encoder
        if encoder and len(self.encoded):
            part[np.unique(self.steps.session[self.encoded])] = encoder.evidence(self.steps.only(self.encoded))
        return self._scorer.weights.encoder * part

    def _signal_parts(self, shares: np.ndarray) -> np.ndarray:
        parts = self._scorer.weights.parts(self._context, shares)
        is_watched = self._scorer.lessons.are_watched(self._context.sessions)
        return np.column_stack([parts, WATCHED_SHARE * is_watched * weights.of_acts(parts)])


def plain_activities(context: Context) -> Activities:
    """Return the sessions as the paper has them: one word for each event, with nothing of the person's past."""
    return tokens.activities_of(context.tokens, context.token_bounds, tokens.PLAIN)


@dataclass(frozen=True)
class PaperScorer:
    conro: ConRo

    def read(self, context: Context) -> "PaperReading":
        activities = plain_activities(context)
        is_unknown = ~np.isin(activities.names, self.conro.vocabulary.names).take(activities.tokens)
        unknown_events = np.add.reduceat(is_unknown, activities.bounds[:-1], dtype=np.int32)
        return PaperReading(self.conro.margin(activities), np.full(len(context), -np.inf), unknown_events)

    def scores(self, context: Context) -> np.ndarray:
        return self.read(context).scores

    def without_lessons(self) -> "PaperScorer":
        return self


@dataclass(frozen=True)
class PaperReading:
    scores: np.ndarray
    firm_scores: np.ndarray  # One more event can lower any of these scores, so none is firm.
    unknown_events: np.ndarray
