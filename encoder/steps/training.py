"""Fits the default encoder: by ConRo's two stages with no labels, and then further with the verdicts."""

from copy import deepcopy

import numpy as np
import torch

from conro.encoder.conro.recipe import Recipe
from conro.encoder.steps import made_up
from conro.encoder.steps.inputs import fit_vocabulary, inputs_of, word_vectors
from conro.encoder.steps.model import KINDS, StepEncoder
from conro.encoder.steps.network import ORDINARY, Descent, Examples, StepNetwork
from conro.encoder.steps.pasts import Pasts
from conro.encoder.steps.table import Steps
from conro.encoder.steps.thefts import look_alikes, thefts
from conro.sessionizer.progress import Progress

WORD_DIMENSIONS = 16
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
#: With this many confirmed people, the verdicts get a whole stage. With few, the network would learn their sessions by
#: heart and lose incidents that it had found, so the batches and the learning rate fall, down to these floors.
MANY_CONFIRMED = 40
FEWEST_VERDICT_BATCHES, LEAST_VERDICT_RATE = 150, 0.05
#: Real thefts are milder than made-up ones, and many have log-odds below 0. Raised by this, those still count.
THEFT_OFFSET = 1.5
#: The log-odds of a confirmed incident start from those of a made-up theft, less this.
_CONFIRMED_OFFSET = 2
#: These are the log-odds of a kind of which training had no example.
_NEVER = -30
_THEFT, _CONFIRMED = map(list(KINDS).index, ("theft", "confirmed"))


class EncoderFit:
    """Gives an encoder with no labels, and then one with the verdicts.

    Two fits from scratch differ by chance in which borderline sessions they suspect, and by more than a few verdicts
    teach. Verdicts therefore move a copy of the network that knew none, so that they alone make the difference.
    """

    def __init__(self, pasts: Pasts, ordinary: np.ndarray, recipe: Recipe, seed: int, progress: Progress) -> None:
        """`ordinary` holds sessions of two or more people who have a past. The incidents are made up from them."""
        self._pasts = pasts
        self._recipe = recipe
        self._progress = progress
        self._random = random = np.random.default_rng(seed)
        self._normal = pasts.own(ordinary)
        progress("word2vec", 0, 1)
        self._vocabulary = fit_vocabulary(self._normal, pasts.person[ordinary], WORD_DIMENSIONS, seed)
        self._word_vectors = word_vectors(self._vocabulary)
        count = min(MADE_UP_EACH * len(ordinary), MOST_MADE_UP)
        self._normal_examples = self._with_look_alikes(self._normal)
        self._made_up = [
            *self._examples(made_up.movers(pasts, ordinary, count // 4, random), MOVERS_IN_BATCH, ORDINARY),
            *self._examples(made_up.impostors(pasts, ordinary, count, random), MADE_UP_IN_BATCH, "impostor"),
            *self._examples(thefts(pasts, ordinary, count, random), MADE_UP_IN_BATCH, "theft"),
        ]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._network = StepNetwork(WORD_DIMENSIONS + len(self._normal_examples[0].inputs.numbers))

    def without_labels(self) -> StepEncoder | None:
        """Run both stages. Return None if the sessions show too little of people's pasts to make any incident up."""
        examples = self._normal_examples + self._made_up
        if all(one.kind == ORDINARY for one in examples):
            return None
        batches = int(np.clip(len(self._normal) // SESSIONS_A_BATCH, FEWEST_BATCHES, MOST_BATCHES))
        descent = Descent(self._network, examples, self._recipe, self._random, self._progress)
        descent.run("ConRo stage 1", np.ones(batches), with_mix_ups=False)
        descent.run("ConRo stage 2", _falling(batches), with_mix_ups=True)
        return self._encoder(self._network, examples)

    def with_verdicts(self, ordinary: np.ndarray, cleared: np.ndarray, confirmed: np.ndarray) -> StepEncoder:
        """Go on with stage 2 from where `without_labels` ended. `ordinary` is now without the confirmed sessions."""
        pasts = self._pasts
        ordinary = pasts.with_past(ordinary)
        examples = [
            *(self._with_look_alikes(pasts.own(ordinary)) if len(ordinary) else self._normal_examples),
            *self._examples(pasts.own(cleared), min(JUDGED_IN_BATCH, len(cleared)), ORDINARY),
            *self._made_up,
            *self._examples(pasts.own(confirmed), min(JUDGED_IN_BATCH, len(confirmed)), "confirmed"),
        ]
        network = deepcopy(self._network)
        with torch.no_grad():
            network.odds.weight[_CONFIRMED] = network.odds.weight[_THEFT]
            network.odds.bias[_CONFIRMED] = network.odds.bias[_THEFT] - _CONFIRMED_OFFSET
        descent = Descent(network, examples, self._recipe, self._random, self._progress)
        rates = verdict_rates(len(np.unique(pasts.person[confirmed])))
        descent.run("ConRo stage 2, with verdicts", rates, with_mix_ups=True)
        return self._encoder(network, examples)

    def _examples(self, steps: Steps, in_batch: int, kind: str) -> list[Examples]:
        """Return the class as a list of one, or of none if it is empty."""
        if not len(steps) or not in_batch:
            return []
        return [Examples(steps, inputs_of(steps, self._vocabulary), self._word_vectors, in_batch, kind)]

    def _with_look_alikes(self, normal: Steps) -> list[Examples]:
        alike = look_alikes(normal)
        in_batch = min(LOOK_ALIKES_IN_BATCH, MOST_OVERSAMPLING * NORMAL_IN_BATCH * len(alike) // len(normal))
        return self._examples(normal, NORMAL_IN_BATCH - in_batch, ORDINARY) + self._examples(alike, in_batch, ORDINARY)

    def _encoder(self, network: StepNetwork, examples: list[Examples]) -> StepEncoder:
        weights = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}
        weights["odds.bias"][_THEFT] += THEFT_OFFSET
        unseen = [kind not in (one.kind for one in examples) for kind in KINDS]
        weights["odds.weight"][unseen] = 0
        weights["odds.bias"][unseen] = _NEVER
        pooled = StepEncoder(self._vocabulary, weights).pooled(self._normal)
        weights |= {"ordinary.mean": pooled.mean(0), "ordinary.spread": pooled.std(0) + 0.01}
        return StepEncoder(self._vocabulary, weights)


def verdict_rates(confirmed_people: int) -> np.ndarray:
    """Return the learning rate of each batch with verdicts."""
    share = min(confirmed_people / MANY_CONFIRMED, 1)
    batches = max(round(share * MOST_BATCHES), FEWEST_VERDICT_BATCHES)
    return max(share**2, LEAST_VERDICT_RATE) * _falling(batches)


def _falling(batches: int) -> np.ndarray:
    """Return rates that fall evenly from 1 towards 0."""
    return 1 - np.arange(batches) / batches
