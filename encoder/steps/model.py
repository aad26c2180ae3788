"""The fitted default encoder. Its forward pass is in numpy, so that scoring need not import torch."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from conro.encoder.conro.vocabulary import Vocabulary
from conro.encoder.steps.inputs import Inputs, inputs_of, word_vectors
from conro.encoder.steps.table import Steps
from conro.sessionizer.profiles.tokens import JOIN

#: The encoder gives the log-odds of each of these kinds of malicious session against an ordinary one. Each has a
#: weight. The signals see a part of each theft too. The network learns its few confirmed sessions by heart, so its odds
#: for those are too bold.
KINDS = {"impostor": 1.0, "theft": 0.75, "confirmed": 0.5}
#: The sum of a session's steps is divided by the root of their number, and by this.
SUM_SCALE = 4
#: Less evidence than this counts as none, so that the encoder gives no reason where it has nothing to say.
_LEAST_EVIDENCE = 0.1
#: The layers read about this many steps at once, whose vectors fit in a processor's cache.
_BLOCK = 2048


@dataclass(frozen=True)
class StepEncoder:
    vocabulary: Vocabulary
    weights: dict[str, np.ndarray]  # StepNetwork's, by torch's names, and the ordinary sessions' mean and spread

    def log_odds(self, steps: Steps) -> np.ndarray:
        """Return [session, kind]."""
        return self._log_odds(self.pooled(steps))

    def evidence(self, steps: Steps) -> np.ndarray:
        """Return what each session adds to a score."""
        return np.maximum(_surprise(self.log_odds(steps)) - _LEAST_EVIDENCE, 0)

    def pooled(self, steps: Steps) -> np.ndarray:
        """Return each session's scaled sum of its steps, in which evidence gathers, and then their maximum."""
        # Sessions of one length form a regular array, which numpy pools many times as fast as it does ragged rows.
        order = np.argsort(np.diff(steps.bounds), kind="stable")
        steps = steps.take(order)
        inputs = inputs_of(steps, self.vocabulary)
        lengths = np.diff(steps.bounds)
        is_new_block = (np.diff(lengths, prepend=0) > 0) | (np.diff(steps.bounds[:-1] // _BLOCK, prepend=0) > 0)
        pooled = np.empty((len(steps), self.weights["session.weight"].shape[1]), np.float32)
        for first, end in pairwise([*np.flatnonzero(is_new_block), len(steps)]):
            vectors = self._step_vectors(inputs, slice(steps.bounds[first], steps.bounds[end]))
            vectors = vectors.reshape(end - first, lengths[first], -1)
            pooled[order[first:end]] = np.hstack([vectors.sum(1) / _sum_scale(lengths[first]), vectors.max(1)])
        return pooled

    def vectors(self, steps: Steps) -> np.ndarray:
        """Return a vector of length 1 for each session, which says how it differs from ordinary ones.

        It is taken before the last layers, since the contrastive loss draws all malicious sessions to one point there.
        """
        differences = (self.pooled(steps) - self.weights["ordinary.mean"]) / self.weights["ordinary.spread"]
        return differences / (np.linalg.norm(differences, axis=1, keepdims=True) + 1e-9)

    def effects(self, steps: Steps) -> tuple[np.ndarray, list[str]]:
        """Return how far a session's evidence would fall without each step, and the kind that adds most to each."""
        vectors = self._step_vectors(inputs_of(steps, self.vocabulary), slice(None))
        firsts, session = steps.bounds[:-1], steps.session
        shares = vectors / _sum_scale(np.diff(steps.bounds))[session, np.newaxis]
        sums = np.add.reduceat(shares, firsts)
        peaks = np.maximum.reduceat(vectors, firsts)
        is_peak = vectors == peaks[session]
        is_only_peak = is_peak & (np.add.reduceat(is_peak, firsts) == 1)[session]
        runners_up = np.maximum.reduceat(np.where(is_only_peak, 0, vectors), firsts)
        peaks_without = np.where(is_only_peak, runners_up[session], peaks[session])

        by_kind = _by_kind(self._log_odds(np.hstack([sums, peaks])))
        without = _surprise(self._log_odds(np.hstack([sums[session] - shares, peaks_without])))
        return by_kind.max(1)[session] - without, [list(KINDS)[kind] for kind in by_kind.argmax(1)]

    def are_unknown(self, steps: Steps) -> np.ndarray:
        """Mark the steps whose general word training never saw, with or without a subject."""
        codes, activities = steps.general_activities
        return np.array([activity.general_word not in self._general_words for activity in activities], bool).take(codes)

    @cached_property
    def _general_words(self) -> set[str]:
        return {JOIN.join(word.split(JOIN)[:3]) for word in self.vocabulary.names}

    @cached_property
    def _lower_layer(self) -> tuple[np.ndarray, np.ndarray]:
        """What each word adds to the lower layer, with the bias; and that layer's weights for the numbers."""
        words = word_vectors(self.vocabulary)
        for_words, for_numbers = np.split(self.weights["lower.weight"].T, [words.shape[1]])
        return words @ for_words + self.weights["lower.bias"], np.ascontiguousarray(for_numbers)

    def _step_vectors(self, inputs: Inputs, which: slice) -> np.ndarray:
        from_words, for_numbers = self._lower_layer
        lower = inputs.numbers[:, which].T @ for_numbers
        lower += from_words.take(inputs.words[which], 0)
        return _relu(self._layer("upper", _relu(lower)))

    def _log_odds(self, pooled: np.ndarray) -> np.ndarray:
        return self._layer("odds", _relu(self._layer("session", pooled)))

    def _layer(self, name: str, x: np.ndarray) -> np.ndarray:
        y = x @ self.weights[f"{name}.weight"].T
        y += self.weights[f"{name}.bias"]
        return y


def _sum_scale(lengths: np.ndarray) -> np.ndarray:
    return (SUM_SCALE * np.sqrt(lengths)).astype(np.float32)


def _by_kind(log_odds: np.ndarray) -> np.ndarray:
    """Return each kind's weight times −ln of the probability that a session is ordinary and not of that kind."""
    softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))  # A broken model's NaN passes quietly.
    return softplus * list(KINDS.values())


def _surprise(log_odds: np.ndarray) -> np.ndarray:
    """The kinds are rival explanations of the same steps, so only the strongest counts."""
    return _by_kind(log_odds).max(1)


def _relu(x: np.ndarray) -> np.ndarray:
    """Overwrite `x`."""
    return np.maximum(x, 0, out=x)
