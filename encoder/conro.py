"""A fitted ConRo: from any sessions of activities to their distances from the normal and malicious centres."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from conro.encoder.network import SessionEncoder, best_device, one_thread_each
from conro.encoder.recipe import Recipe
from conro.encoder.stages import Stages
from conro.encoder.vocabulary import Vocabulary
from conro.sessionizer.progress import Progress
from conro.sessionizer.tokens import Activities


@dataclass(frozen=True)
class ConRo:
    recipe: Recipe
    vocabulary: Vocabulary
    network: SessionEncoder
    centres: Tensor  # [1 or 2, d]: v₀, and v₁ where there were labels
    reach: float  # from v₀ to the farthest normal sessions

    @classmethod
    def fit(cls, sessions: Activities, malicious: np.ndarray, recipe: Recipe, seed: int, progress: Progress) -> "ConRo":
        sessions = sessions.collapsed() if recipe.collapse_runs else sessions
        progress("word2vec", 0, 1)
        vocabulary = Vocabulary.fit(sessions, recipe.dimensions, seed)
        progress("word2vec", 1, 1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = SessionEncoder(recipe.dimensions).to(best_device())
        vectors = torch.from_numpy(vocabulary.embed(sessions.names)).to(best_device())
        stages = Stages(network, vectors, sessions, malicious, recipe, seed)
        with one_thread_each():
            stages.run(progress)
            return cls(recipe, vocabulary, network, stages.centres(), stages.radius(0.999))

    @property
    def supervised(self) -> bool:
        return len(self.centres) == 2

    def margin(self, sessions: Activities) -> np.ndarray:
        """Above 0 where the paper's rule says malicious. With no labels, the distance from the normal centre."""
        distances = self.distances(sessions)
        return distances[:, 0] - distances[:, 1:].sum(1)

    def lean(self, sessions: Activities) -> np.ndarray:
        """From 0 at the normal centre to 1 at the malicious one or, with no labels, far beyond the normal sessions."""
        distances = self.distances(sessions)
        return distances[:, 0] / (distances[:, 0] + (distances[:, 1] if self.supervised else self.reach) + 1e-3)

    @torch.inference_mode()
    def distances(self, sessions: Activities) -> np.ndarray:
        """[session, centre]"""
        if not len(sessions):
            return np.zeros((0, len(self.centres)))
        sessions = sessions.collapsed() if self.recipe.collapse_runs else sessions
        vectors = torch.from_numpy(self.vocabulary.embed(sessions.names)).to(self.centres.device)
        z = self.network(vectors, sessions, np.arange(len(sessions)))
        return (z[:, None] - self.centres).norm(dim=-1).double().cpu().numpy()
