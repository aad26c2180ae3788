"""A fitted ConRo: from any sessions of activities to their distances from the normal and malicious centres."""

from dataclasses import dataclass

import numpy as np

from conro.encoder.conro.lstm import Layers, encode
from conro.encoder.conro.recipe import Recipe
from conro.encoder.conro.vocabulary import Vocabulary
from conro.sessionizer.profiles.tokens import Activities
from conro.sessionizer.progress import Progress

#: Keeps the open-set rule off a crowd of alike sessions that lie at the very reach.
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
        from conro.encoder.conro.stages import fit_network  # torch: scoring does without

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
        """Above 0 where it is called malicious. With no labels, the distance from the normal centre."""
        distances = self.distances(sessions)
        bar = distances[:, 1:].sum(1)
        return distances[:, 0] - (np.minimum(bar, BEYOND * self.reach) if self.recipe.open_set else bar)

    def lean(self, sessions: Activities) -> np.ndarray:
        """From 0 at the normal centre to 1 at the malicious one or, with no labels, far beyond the normal sessions."""
        distances = self.distances(sessions)
        return distances[:, 0] / (distances[:, 0] + (distances[:, 1] if self.supervised else self.reach) + 1e-3)

    def distances(self, sessions: Activities) -> np.ndarray:
        """[session, centre]"""
        sessions = sessions.collapsed() if self.recipe.collapse_runs else sessions
        z = encode(Layers.of(self.weights, self.vocabulary.embed(sessions.names)), sessions, np.arange(len(sessions)))
        return np.linalg.norm(z[:, None].astype(float) - self.centres, axis=-1)
