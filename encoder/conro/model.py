"""A fitted ConRo, which measures how far a session of activities lies from the normal and the malicious centre."""

from dataclasses import dataclass

import numpy as np

from conro.encoder.conro.lstm import encode
from conro.encoder.conro.recipe import Recipe
from conro.encoder.conro.vocabulary import Vocabulary
from conro.sessionizer.profiles.tokens import Activities
from conro.sessionizer.progress import Progress

#: The open-set rule starts this far beyond the reach, since many alike normal sessions may lie exactly at it.
BEYOND = 1.1


@dataclass(frozen=True)
class ConRo:
    recipe: Recipe
    vocabulary: Vocabulary
    weights: dict[str, np.ndarray]  # the LSTM's
    centres: np.ndarray  # [1 or 2, d]: v₀, and v₁ where there were labels
    reach: float  # from v₀ to the farthest normal sessions

    @classmethod
    def fit(cls, sessions: Activities, malicious: np.ndarray, recipe: Recipe, seed: int, progress: Progress) -> "ConRo":
        from conro.encoder.conro.stages import fit_network  # It imports torch, which scoring does not need.

        sessions = sessions.collapsed() if recipe.collapse_runs else sessions
        progress("word2vec", 0, 1)
        vocabulary = Vocabulary.fit(sessions, recipe.dimensions, seed)
        vocabulary = vocabulary.evened() if recipe.even_vectors else vocabulary
        fitted = fit_network(vocabulary.embed(sessions.names), sessions, malicious, recipe, seed, progress)
        return cls(recipe, vocabulary, *fitted)

    @property
    def supervised(self) -> bool:
        return len(self.centres) == 2

    def margin(self, sessions: Activities) -> np.ndarray:
        """Return a score that is above 0 for a malicious session. With no labels, it is the distance from v₀."""
        distances = self.distances(sessions)
        bar = distances[:, 1:].sum(1)
        return distances[:, 0] - (np.minimum(bar, BEYOND * self.reach) if self.recipe.open_set else bar)

    def distances(self, sessions: Activities) -> np.ndarray:
        """Return the distance from each session to each centre, [session, centre]."""
        sessions = sessions.collapsed() if self.recipe.collapse_runs else sessions
        z = encode(self.weights, self.vocabulary.embed(sessions.names), sessions)
        return np.linalg.norm(z[:, None].astype(float) - self.centres, axis=-1)
