"""Trains the default encoder in torch, by ConRo's two stages."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from conro.encoder.conro import losses
from conro.encoder.conro.recipe import PAPER, Recipe
from conro.encoder.conro.stages import one_thread
from conro.encoder.steps import made_up
from conro.encoder.steps.inputs import Inputs, fit_vocabulary, inputs_of, word_vectors
from conro.encoder.steps.model import KINDS, SUM_SCALE, StepEncoder
from conro.encoder.steps.pasts import Pasts
from conro.encoder.steps.table import Steps
from conro.encoder.steps.thefts import look_alikes, thefts
from conro.sessionizer.progress import Progress

ORDINARY = "ordinary"
WORD_DIMENSIONS = 16
WIDTH = 48
Z_DIMENSIONS = 16
#: Each stage takes one batch for every few ordinary sessions, within these limits.
SESSIONS_A_BATCH, FEWEST_BATCHES, MOST_BATCHES = 5, 50, 600
#: For each ordinary session, this many are made up of each kind.
MADE_UP_EACH, MOST_MADE_UP = 8, 24_000
NORMAL_IN_BATCH = 96
#: Few ordinary sessions look like a theft, yet the boundary runs among those, so up to this many of the normal ones do.
LOOK_ALIKES_IN_BATCH = 32
#: A real theft may hide among the look-alikes, so one is drawn at most this many times as often as other sessions.
MOST_OVERSAMPLING = 10
MOVERS_IN_BATCH = 8
MADE_UP_IN_BATCH = 24  # of each kind
JUDGED_IN_BATCH = 8  # of the alerts that were cleared, and of the confirmed sessions
#: In training, this share of the steps counts as its general word, as a new activity will.
WORD_DROPOUT = 0.25
#: ConRo's losses draw each class to a point, which leaves no order among the worst sessions. A logistic loss keeps it.
ODDS_WEIGHT = 3.0
SVDD_WEIGHT = 0.1
#: These are the log-odds of a kind of which training had no example.
_NEVER = -30
#: Real thefts are milder than made-up ones, and many have log-odds below 0. Raised by this, those still count.
THEFT_OFFSET = 1.5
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
class _Examples:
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


def fit_encoder(
    pasts: Pasts,
    ordinary: np.ndarray,
    cleared: np.ndarray,
    confirmed: np.ndarray,
    recipe: Recipe,
    seed: int,
    progress: Progress,
) -> StepEncoder | None:
    """Train on the `ordinary` sessions, the incidents that are made up from them, and the alerts that analysts judged.

    Return None if the sessions show too little of people's pasts to make any incident up.
    """
    ordinary = pasts.with_past(ordinary)
    if len(np.unique(pasts.person[ordinary])) < 2:
        return None
    count = min(MADE_UP_EACH * len(ordinary), MOST_MADE_UP)
    random = np.random.default_rng(seed)
    normal = pasts.own(ordinary)
    progress("word2vec", 0, 1)
    vocabulary = fit_vocabulary(normal, pasts.person[ordinary], WORD_DIMENSIONS, seed)
    alike = look_alikes(normal)
    alike_in_batch = min(LOOK_ALIKES_IN_BATCH, MOST_OVERSAMPLING * NORMAL_IN_BATCH * len(alike) // len(normal))
    classes = [
        (normal, NORMAL_IN_BATCH - alike_in_batch, ORDINARY),
        (alike, alike_in_batch, ORDINARY),
        (pasts.own(cleared), min(JUDGED_IN_BATCH, len(cleared)), ORDINARY),
        (made_up.movers(pasts, ordinary, count // 4, random), MOVERS_IN_BATCH, ORDINARY),
        (made_up.impostors(pasts, ordinary, count, random), MADE_UP_IN_BATCH, "impostor"),
        (thefts(pasts, ordinary, count, random), MADE_UP_IN_BATCH, "theft"),
        (pasts.own(confirmed), min(JUDGED_IN_BATCH, len(confirmed)), "confirmed"),
    ]
    words = word_vectors(vocabulary)
    examples = [
        _Examples(steps, inputs_of(steps, vocabulary), words, size, kind)
        for steps, size, kind in classes
        if len(steps) and size
    ]
    if all(one.kind == ORDINARY for one in examples):
        return None
    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = StepNetwork(WORD_DIMENSIONS + len(examples[0].inputs.numbers))
        _run_stages(network, examples, recipe, random, progress)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    weights["odds.bias"][list(KINDS).index("theft")] += THEFT_OFFSET
    unseen = [kind not in (one.kind for one in examples) for kind in KINDS]
    weights["odds.weight"][unseen] = 0
    weights["odds.bias"][unseen] = _NEVER
    pooled = StepEncoder(vocabulary, weights).pooled(normal)
    return StepEncoder(vocabulary, weights | {"ordinary.mean": pooled.mean(0), "ordinary.spread": pooled.std(0) + 0.01})


def _run_stages(
    network: StepNetwork, examples: list[_Examples], recipe: Recipe, random: np.random.Generator, progress: Progress
) -> None:
    targets = torch.tensor([[ORDINARY, *KINDS].index(one.kind) for one in examples for _ in range(one.in_batch)])
    malicious = targets > 0
    normal_count = int((~malicious).sum())  # They come first.
    optimizer = torch.optim.AdamW(network.parameters(), _LOSSES.learning_rate, fused=True)
    mixing = torch.Generator().manual_seed(int(random.integers(2**32)))
    batches = int(np.clip(len(examples[0].steps) // SESSIONS_A_BATCH, FEWEST_BATCHES, MOST_BATCHES))
    for batch in range(2 * batches):
        is_stage_two = batch >= batches
        inputs, lengths = zip(*(one.draw(random) for one in examples), strict=True)
        z, log_odds = network(torch.from_numpy(np.concatenate(inputs)), torch.from_numpy(np.concatenate(lengths)))
        z = _standardised(z)
        loss = ODDS_WEIGHT * nn.functional.cross_entropy(nn.functional.pad(log_odds, (1, 0)), targets)
        if recipe.stage_one_epochs:
            loss += losses.contrastive_loss(z, malicious, normal_count, _LOSSES.temperature)
            loss += SVDD_WEIGHT * losses.svdd_loss(z, malicious, normal_count)
        if is_stage_two and recipe.stage_two_epochs:
            normal = z[~malicious].detach()
            radius = float((normal - normal.mean(0)).norm(dim=1).quantile(_LOSSES.radius_quantile))
            mixes = losses.mix_up(z, malicious, len(z), radius, _LOSSES, mixing)
            loss += losses.second_stage_loss(z, malicious, len(z), mixes, _LOSSES.temperature)
        optimizer.param_groups[0]["lr"] = _LOSSES.learning_rate * min(1, 2 - batch / batches)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        progress("ConRo stage 2" if is_stage_two else "ConRo stage 1", batch % batches + 1, batches)


def _standardised(z: Tensor) -> Tensor:
    """Centre the batch and give it a fixed spread. The SVDD loss could otherwise shrink all sessions to one point."""
    centred = z - z.mean(0)
    return centred / (centred.square().sum(1).mean() + 1e-9).sqrt()
