"""The fitted default encoder. Its forward pass is in numpy, so that scoring need not import torch."""

from dataclasses import dataclass

import numpy as np

from conro.encoder.conro.vocabulary import Vocabulary
from conro.encoder.steps.inputs import inputs_of
from conro.encoder.steps.table import Steps
from conro.sessionizer.profiles.tokens import JOIN

#: The encoder gives the log-odds of each of these kinds of malicious session against an ordinary one. Each has a
#: weight. The signals see most of a made-up theft too, so that counts as little as one more signal of the same act.
KINDS = {"impostor": 1.0, "theft": 0.25, "confirmed": 1.0}
#: The sum of a session's steps is divided by the root of their number, and by this.
SUM_SCALE = 4
#: Less evidence than this counts as none, so that the encoder gives no reason where it has nothing to say.
_LEAST_EVIDENCE = 0.1


@dataclass(frozen=True)
class StepEncoder:
    vocabulary: Vocabulary
    weights: dict[str, np.ndarray]  # StepNetwork's, by torch's names, and the ordinary sessions' mean and spread

    def log_odds(self, steps: Steps) -> np.ndarray:
        """Return [session, kind]."""
        return self._layer("odds", self.hidden(steps))

    def evidence(self, steps: Steps) -> np.ndarray:
        """Return what each session adds to a score."""
        return np.maximum(_surprise(self.log_odds(steps)) - _LEAST_EVIDENCE, 0)

    def hidden(self, steps: Steps) -> np.ndarray:
        """Return the layer from which z and the log-odds are both read, [session, unit]."""
        return self._hidden(*_pooled(self._step_vectors(steps), steps))

    def vectors(self, steps: Steps) -> np.ndarray:
        """Return a vector of length 1 for each session, which says how it differs from ordinary ones."""
        differences = (self.hidden(steps) - self.weights["ordinary.mean"]) / self.weights["ordinary.spread"]
        return differences / (np.linalg.norm(differences, axis=1, keepdims=True) + 1e-9)

    def likeliest_kind(self, session: Steps) -> str:
        """Return the kind that adds most to one session's evidence."""
        return list(KINDS)[_by_kind(self.log_odds(session))[0].argmax()]

    def effects(self, steps: Steps) -> np.ndarray:
        """Return how far its session's evidence would fall without each step."""
        vectors = self._step_vectors(steps)
        sums, peaks = _pooled(vectors, steps)
        is_peak = vectors == peaks[steps.session]
        is_sole_peak = is_peak & (np.add.reduceat(is_peak, steps.bounds[:-1], dtype=np.int32) == 1)[steps.session]
        runners_up = np.maximum.reduceat(np.where(is_peak, 0, vectors), steps.bounds[:-1])
        without_each = self._hidden(
            sums[steps.session] - vectors / _sum_scale(steps)[steps.session],
            np.where(is_sole_peak, runners_up[steps.session], peaks[steps.session]),
        )
        with_all = _surprise(self._layer("odds", self._hidden(sums, peaks)))
        return with_all[steps.session] - _surprise(self._layer("odds", without_each))

    def are_unknown(self, steps: Steps) -> np.ndarray:
        """Mark the steps whose general word training never saw, with or without a subject."""
        known = {JOIN.join(word.split(JOIN)[:3]) for word in self.vocabulary.names}
        codes, activities = steps.activities
        return np.array([activity.general_word not in known for activity in activities], bool)[codes]

    def _step_vectors(self, steps: Steps) -> np.ndarray:
        inputs = inputs_of(steps, self.vocabulary)
        x = np.hstack([inputs.words, inputs.numbers])
        return _relu(self._layer("upper", _relu(self._layer("lower", x))))

    def _hidden(self, sums: np.ndarray, peaks: np.ndarray) -> np.ndarray:
        return _relu(self._layer("session", np.hstack([sums, peaks])))

    def _layer(self, name: str, x: np.ndarray) -> np.ndarray:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]


def _pooled(vectors: np.ndarray, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """Return each session's scaled sum, in which evidence gathers, and its maximum, which one step can set."""
    starts = steps.bounds[:-1]
    return np.add.reduceat(vectors, starts) / _sum_scale(steps), np.maximum.reduceat(vectors, starts)


def _sum_scale(steps: Steps) -> np.ndarray:
    return SUM_SCALE * np.sqrt(np.diff(steps.bounds), dtype=np.float32)[:, None]


def _by_kind(log_odds: np.ndarray) -> np.ndarray:
    """Return each kind's weight times −ln of the probability that a session is ordinary and not of that kind."""
    return np.logaddexp(0, log_odds) * list(KINDS.values())


def _surprise(log_odds: np.ndarray) -> np.ndarray:
    """The kinds are rival explanations of the same steps, so only the strongest counts."""
    return _by_kind(log_odds).max(1)


def _relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)
