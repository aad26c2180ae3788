"""ConRo's two stages of training."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from conro.encoder.conro import losses
from conro.encoder.conro.network import SessionEncoder
from conro.encoder.conro.recipe import Recipe
from conro.sessionizer.profiles.tokens import Activities
from conro.sessionizer.progress import Progress


def fit_network(
    vectors: np.ndarray, sessions: Activities, malicious: np.ndarray, recipe: Recipe, seed: int, progress: Progress
) -> tuple[dict[str, np.ndarray], np.ndarray, float]:
    """Return the LSTM's weights, the centres, and the distance from v₀ to the farthest normal sessions."""
    stages = Stages(vectors, sessions, malicious, recipe, seed)
    with one_thread():
        stages.first_stage(progress)
        stages.second_stage(progress)
        weights = {name: tensor.cpu().numpy() for name, tensor in stages.network.state_dict().items()}
        return weights, stages.centres().cpu().numpy(), stages.radius(0.999)


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread. The products are too small to gain from more, and each sum then has a fixed order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(threads)


class Stages:
    def __init__(
        self, vectors: np.ndarray, sessions: Activities, malicious: np.ndarray, recipe: Recipe, seed: int
    ) -> None:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = SessionEncoder(recipe.dimensions).to(device)
        self.vectors = torch.from_numpy(vectors).to(device)
        self.sessions = sessions
        self.malicious = malicious
        self.recipe = recipe
        self.random = np.random.default_rng(seed)
        self.mixing = torch.Generator().manual_seed(seed)
        self.optimizer = torch.optim.Adam(self.network.parameters(), recipe.learning_rate, fused=True)

    def first_stage(self, progress: Progress) -> None:
        for batch in self._batches("stage 1", self.recipe.stage_one_epochs, progress):
            self._first_stage_step(batch)

    def second_stage(self, progress: Progress) -> None:
        """Run stage 2, which needs at least one malicious session."""
        if self.malicious.any():
            radius = self.radius(self.recipe.radius_quantile)
            for batch in self._batches("stage 2", self.recipe.stage_two_epochs, progress):
                self._second_stage_step(np.union1d(batch, self._some_malicious(self.recipe.anchors)), radius)
                if self.recipe.keep_stage_one:
                    self._first_stage_step(batch)

    @torch.no_grad()
    def centres(self) -> Tensor:
        """Return v₀ and, if there are malicious sessions, v₁."""
        groups = np.flatnonzero(~self.malicious), self._some_malicious(self.recipe.auxiliary)
        return torch.stack([self._encode(rows)[0].mean(0) for rows in groups if len(rows)])

    @torch.no_grad()
    def radius(self, share: float) -> float:
        """Return the radius of the sphere around v₀ that holds this share of the normal sessions."""
        normal, _ = self._encode(np.flatnonzero(~self.malicious))
        return float((normal - normal.mean(0)).norm(dim=1).quantile(share))

    def _first_stage_step(self, batch: np.ndarray) -> None:
        self._descend(losses.contrastive_loss(*self._with_auxiliary(batch), len(batch), self.recipe.temperature))
        self._descend(losses.svdd_loss(*self._encode(batch), len(batch)))

    def _second_stage_step(self, batch: np.ndarray, radius: float) -> None:
        if self.malicious[batch].any():
            z, malicious = self._with_auxiliary(batch)
            mixes = losses.mix_up(z, malicious, len(batch), radius, self.recipe, self.mixing)
            self._descend(losses.second_stage_loss(z, malicious, len(batch), mixes, self.recipe.temperature))

    def _batches(self, stage: str, epochs: int, progress: Progress) -> Iterator[np.ndarray]:
        count = max(1, round(len(self.sessions) / self.recipe.batch))
        if epochs:
            epochs = max(epochs, math.ceil(self.recipe.least_batches / count))
        for epoch in range(epochs):
            for k, batch in enumerate(np.array_split(self.random.permutation(len(self.sessions)), count)):
                if not self.malicious[batch].all():  # v₀ needs a normal session
                    yield batch
                progress(f"ConRo {stage}", epoch * count + k + 1, epochs * count)

    def _some_malicious(self, count: int) -> np.ndarray:
        return self.random.permutation(np.flatnonzero(self.malicious))[:count]

    def _with_auxiliary(self, batch: np.ndarray) -> tuple[Tensor, Tensor]:
        return self._encode(np.append(batch, np.setdiff1d(self._some_malicious(self.recipe.auxiliary), batch)))

    def _encode(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        z = self.network(self.vectors, self.sessions, rows)
        return z, torch.from_numpy(self.malicious[rows]).to(z.device)

    def _descend(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
