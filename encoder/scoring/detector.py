"""A trained detector: it scores described sessions, and needs nothing else."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.encoder.conro.model import ConRo
from conro.encoder.conro.recipe import Recipe
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.scoring.calibration import Calibration
from conro.encoder.scoring.weights import Weights
from conro.sessionizer.profiles import tokens
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.tokens import Activities


def activities_for(recipe: Recipe, context: Context) -> Activities:
    mask = tokens.IN_CONTEXT if recipe.in_context else tokens.PLAIN
    return tokens.activities_of(context.tokens, context.token_bounds, mask)


@dataclass(frozen=True)
class Scorer:
    conro: ConRo
    weights: Weights | None  # None in the paper preset, where ConRo decides alone

    def scores(self, context: Context, activities: Activities | None = None) -> np.ndarray:
        return self.parts(context, activities).sum(1)

    def parts(self, context: Context, activities: Activities | None = None) -> np.ndarray:
        """Return [session, part]. The encoder's part is the last, and in the paper preset the only one."""
        reading = self.reading(activities or activities_for(self.conro.recipe, context))
        return self.weights.parts(context, reading) if self.weights else reading[:, None]

    def reading(self, sessions: Activities) -> np.ndarray:
        """Return what the encoder makes of the sessions."""
        return self.conro.lean(sessions) if self.weights else self.conro.margin(sessions)


@dataclass(frozen=True)
class Detector:
    scorer: Scorer
    calibration: Calibration
    threshold: float
    retriever: Retriever | None = None

    def score(self, sessions: pa.Table) -> pa.Table:
        """Return the sessions with their scores. One ordinary session in `rarity` scores as high.

        `firm_score` is the part of the score that more events can only raise. It is never above the score, so an open
        session whose firm score passes the threshold will alert when it closes.
        """
        context = Context.of(sessions)
        conro = self.scorer.conro
        activities = activities_for(conro.recipe, context)
        parts = self.scorer.parts(context, activities)
        scores = parts.sum(1)
        unseen = ~np.isin(activities.names, conro.vocabulary.names).take(activities.tokens)
        added = {
            "score": scores,
            "firm_score": parts[:, :-1].sum(1) if self.scorer.weights else np.full(len(scores), -np.inf),
            "rarity": self.calibration.rarity(scores),
            "alert": scores > self.threshold,
            "unknown_events": np.add.reduceat(unseen, activities.bounds[:-1], dtype=np.int32),
        }
        for name, values in added.items():
            sessions = sessions.append_column(name, pa.array(values))
        return sessions
