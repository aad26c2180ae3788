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
        reading = self.reading(activities or activities_for(self.conro.recipe, context))
        return self.weights.parts(context, reading).sum(1) if self.weights else reading

    def reading(self, sessions: Activities) -> np.ndarray:
        """What the encoder makes of the sessions."""
        return self.conro.lean(sessions) if self.weights else self.conro.margin(sessions)


@dataclass(frozen=True)
class Detector:
    scorer: Scorer
    calibration: Calibration
    threshold: float
    retriever: Retriever | None = None

    def score(self, sessions: pa.Table) -> pa.Table:
        """The sessions with their scores. One ordinary session in `rarity` scores as high."""
        context, conro = Context.of(sessions), self.scorer.conro
        scores = self.scorer.scores(context, activities := activities_for(conro.recipe, context))
        unseen = ~np.isin(activities.names, conro.vocabulary.names).take(activities.tokens)
        added = {
            "score": scores,
            "rarity": self.calibration.rarity(scores),
            "alert": scores > self.threshold,
            "unknown_events": np.add.reduceat(unseen, activities.bounds[:-1], dtype=np.int32),
        }
        for name, values in added.items():
            sessions = sessions.append_column(name, pa.array(values))
        return sessions
