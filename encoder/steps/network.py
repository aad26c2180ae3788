"""The default encoder's network in torch, and how ConRo's losses move it."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from conro.encoder.conro import losses
from conro.encoder.conro.recipe import PAPER, Recipe
from conro.encoder.conro.stages import one_thread
from conro.encoder.steps.inputs import Inputs
from conro.encoder.steps.model import KINDS, SUM_SCALE
from conro.encoder.steps.table import Steps
from conro.sessionizer.progress import Progress

ORDINARY = "ordinary"
WIDTH = 48
Z_DIMENSIONS = 16
#: In training, this share of the steps counts as its general word, as a new activity will.
WORD_DROPOUT = 0.25
#: ConRo's losses draw each class to a point, which leaves no order among the worst sessions. A logistic loss keeps it.
ODDS_WEIGHT = 3.0
SVDD_WEIGHT = 0.1
_LOSSES = replace(PAPER, temperature=0.5, similar=10, diverse=40)


class StepNetwork(nn.Module):
    """Two layers read each step. Their sum and maximum over the session then give z and the log-odds."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.lower = nn.Linear(inputs, WIDTH)
        self.upper = nn.Linear(WIDTH, WIDTH)
        self.session = nn.Linear(2 * WIDTH, WIDTH)
        self.z = nn.Linear(WIDTH, Z_DIMENSIONS)
        self.odds = nn.Linear(WIDTH, len(KINDS))

    def forward(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return z and the log-odds of the sessions whose steps are end to end in `x`, [step, input]."""
        vectors = self.upper(self.lower(x).relu()).relu()
        sums = torch.segment_reduce(vectors, "sum", lengths=lengths) / (SUM_SCALE * lengths.sqrt()[:, None])
        # segment_reduce shares only a positive gradient among tied maxima, which makes the weights grow without end.
        session = torch.repeat_interleave(lengths)[:, None].expand_as(vectors)
        peaks = torch.zeros_like(sums).scatter_reduce(0, session, vectors, "amax", include_self=False)
        hidden = self.session(torch.cat([sums, peaks], 1)).relu()
        return self.z(hidden), self.odds(hidden)


@dataclass
class Examples:
    """The sessions of one class, of which each batch draws `in_batch`."""

    steps: Steps
    inputs: Inputs
    word_vectors: np.ndarray
    in_batch: int
    kind: str  # ORDINARY, or one of KINDS

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and the lengths of some sessions."""
        places, owner = self.steps.places(random.integers(len(self.steps), size=self.in_batch))
        is_dropped = random.random(len(places)) < WORD_DROPOUT
        words = np.where(is_dropped, self.inputs.general_words[places], self.inputs.words[places])
        return np.hstack([self.word_vectors[words], self.inputs.numbers[:, places].T]), np.bincount(owner)


class Descent:
    """Trains a network on some classes of examples, of which the ordinary ones come first."""

    def __init__(
        self,
        network: StepNetwork,
        examples: list[Examples],
        recipe: Recipe,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._network = network
        self._examples = examples
        self._recipe = recipe
        self._random = random
        self._progress = progress
        self._targets = torch.tensor(
            [[ORDINARY, *KINDS].index(one.kind) for one in examples for _ in range(one.in_batch)]
        )
        self._optimizer = torch.optim.AdamW(network.parameters(), fused=True)
        self._mixing = torch.Generator().manual_seed(int(random.integers(2**32)))

    def run(self, task: str, rates: np.ndarray, with_mix_ups: bool) -> None:
        """Take one batch for each of the `rates`, which are shares of the paper's learning rate."""
        with one_thread():
            for batch, rate in enumerate(rates.tolist()):
                self._optimizer.param_groups[0]["lr"] = _LOSSES.learning_rate * rate
                self._optimizer.zero_grad()
                self._loss_of_a_batch(with_mix_ups).backward()
                self._optimizer.step()
                self._progress(task, batch + 1, len(rates))

    def _loss_of_a_batch(self, with_mix_ups: bool) -> Tensor:
        inputs, lengths = zip(*(one.draw(self._random) for one in self._examples), strict=True)
        z, log_odds = self._network(torch.from_numpy(np.concatenate(inputs)), torch.from_numpy(np.concatenate(lengths)))
        z = _standardised(z)
        malicious = self._targets > 0
        normal_count = int((~malicious).sum())
        loss = ODDS_WEIGHT * nn.functional.cross_entropy(nn.functional.pad(log_odds, (1, 0)), self._targets)
        if self._recipe.stage_one_epochs:
            loss += losses.contrastive_loss(z, malicious, normal_count, _LOSSES.temperature)
            loss += SVDD_WEIGHT * losses.svdd_loss(z, malicious, normal_count)
        if with_mix_ups and self._recipe.stage_two_epochs:
            normal = z[~malicious].detach()
            radius = float((normal - normal.mean(0)).norm(dim=1).quantile(_LOSSES.radius_quantile))
            mixes = losses.mix_up(z, malicious, len(z), radius, _LOSSES, self._mixing)
            loss += losses.second_stage_loss(z, malicious, len(z), mixes, _LOSSES.temperature)
        return loss


def _standardised(z: Tensor) -> Tensor:
    """Centre the batch and give it a fixed spread. The SVDD loss could otherwise shrink all sessions to one point."""
    centred = z - z.mean(0)
    return centred / (centred.square().sum(1).mean() + 1e-9).sqrt()
