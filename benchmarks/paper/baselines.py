"""DeepSVDD, DeepSAD, DevNet and Swan, on ConRo's encoder, batches and optimiser."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.paper.variants import Bench
from conro.encoder.conro.recipe import PAPER
from conro.encoder.conro.stages import Stages
from conro.sessionizer.progress import silently

#: The paper names no threshold for these. Each calls malicious what scores above this share of its normal sessions.
NORMAL_SHARE = 0.95
#: DevNet's: how many standard deviations above a N(0, 1) prior an anomaly should score.
MARGIN = 5.0


class Baseline(Stages, ABC):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench.vectors, bench.sessions, bench.split.malicious, PAPER, bench.seed)
        self.bench, self.centre = bench, self.centres()[0]
        torch.manual_seed(bench.seed)
        self.heads = nn.Linear(PAPER.dimensions, 4).to(self.vectors)
        self.optimizer.add_param_group({"params": list(self.heads.parameters())})

    @abstractmethod
    def loss(self, batch: np.ndarray) -> Tensor: ...

    @abstractmethod
    def score(self, z: Tensor) -> Tensor: ...

    def margins(self, epochs: int) -> np.ndarray:
        for batch in self._batches("baseline", epochs, silently):
            self._descend(self.loss(batch))
        with torch.no_grad():
            limit = self.score(self._encode(np.flatnonzero(~self.malicious))[0]).quantile(NORMAL_SHARE)
            return (self.score(self.bench.tested(self)) - limit).cpu().numpy()


class DeepSVDD(Baseline):
    """Normal sessions are drawn to a fixed centre."""

    def loss(self, batch: np.ndarray) -> Tensor:
        return self.score(self._encode(batch[~self.malicious[batch]])[0]).mean()

    def score(self, z: Tensor) -> Tensor:
        return (z - self.centre).square().sum(1)


class DeepSAD(DeepSVDD):
    """And malicious ones are pushed from it, by the inverse of their distance."""

    def loss(self, batch: np.ndarray) -> Tensor:
        z, malicious = self._with_auxiliary(batch)
        return torch.where(malicious, 1 / (self.score(z) + 1e-6), self.score(z)).mean()


class DevNet(Baseline):
    def loss(self, batch: np.ndarray) -> Tensor:
        z, malicious = self._with_auxiliary(batch)
        return _deviation(self.score(z), malicious)

    def score(self, z: Tensor) -> Tensor:
        return self.heads(z)[:, 0]


class Swan(Baseline):
    """Heads for seen anomalies, made-up ones (mix-ups, as the paper adapts it), the residual v₀ − z, and normality."""

    def loss(self, batch: np.ndarray) -> Tensor:
        z, malicious = self._with_auxiliary(batch)
        bad, normal = z[malicious], z[~malicious]
        self.centre = normal.mean(0).detach()
        share = torch.rand(len(bad), 1, generator=self.mixing).to(z) * (1 - PAPER.similar_floor) + PAPER.similar_floor
        partners = z[torch.randperm(len(z), generator=self.mixing)[: len(bad)]]
        seen, made_up, residual, normality = self._heads(torch.cat([z, share * bad + (1 - share) * partners]))
        real = torch.arange(len(seen), device=z.device) < len(z)
        odd = torch.cat([malicious, malicious.new_ones(len(bad))])
        return (
            _deviation(seen[real], malicious)
            + _deviation(made_up[~odd | ~real], odd[~odd | ~real])
            + _deviation(residual, odd)
            + _deviation(normality, ~odd)
        )

    def score(self, z: Tensor) -> Tensor:
        seen, made_up, residual, normality = self._heads(z)
        return seen + made_up + residual - normality

    def _heads(self, z: Tensor) -> tuple[Tensor, ...]:
        seen, made_up, _, normality = self.heads(z).T
        return seen, made_up, self.heads(self.centre - z)[:, 2], normality


def _deviation(scores: Tensor, high: Tensor) -> Tensor:
    """Both classes weigh the same, as in DevNet's balanced batches."""
    return (scores[~high].abs().mean() + (MARGIN - scores[high]).clamp(min=0).mean()) / 2


BASELINES: dict[str, type[DeepSVDD | DevNet | Swan]] = {
    "DeepSVDD": DeepSVDD,
    "DeepSAD": DeepSAD,
    "DevNet": DevNet,
    "Swan": Swan,
}
