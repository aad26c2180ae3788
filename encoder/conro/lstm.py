"""The forward pass of the two-layer LSTM in numpy, so that scoring need not import torch."""

from collections.abc import Mapping

import numpy as np

from conro.sessionizer.profiles.tokens import Activities

#: This many sessions are encoded together. More would not fit the processor's cache.
_CHUNK = 512


def encode(weights: Mapping[str, np.ndarray], vectors: np.ndarray, sessions: Activities) -> np.ndarray:
    """Return each session's z: the mean of the top layer over its steps. The weights have torch's names.

    `vectors` holds the word2vec vector of each of `sessions.names`.
    """
    lengths = np.diff(sessions.bounds)
    longest_first = np.argsort(-lengths, kind="stable")
    z = np.empty((len(sessions), vectors.shape[1]), np.float32)
    for rows in np.split(longest_first, range(_CHUNK, len(sessions), _CHUNK)):
        starts = sessions.bounds[rows]
        lower, upper = _Layer(weights, 0, len(rows)), _Layer(weights, 1, len(rows))
        total = np.zeros_like(upper.hidden)
        for step in range(lengths[rows].max(initial=0)):
            going = np.count_nonzero(lengths[rows] > step)  # The sessions that have this step are the first ones.
            x = vectors[sessions.tokens[starts[:going] + step]]
            total[:going] += upper.step(lower.step(x))
        z[rows] = total / lengths[rows, None]
    return z


class _Layer:
    """One layer of the LSTM, and its state for a batch of sessions."""

    def __init__(self, weights: Mapping[str, np.ndarray], layer: int, sessions: int) -> None:
        self.from_input = weights[f"lstm.weight_ih_l{layer}"].T  # [d, 4d]
        self.from_hidden = weights[f"lstm.weight_hh_l{layer}"].T  # [d, 4d]
        self.bias = weights[f"lstm.bias_ih_l{layer}"] + weights[f"lstm.bias_hh_l{layer}"]
        self.hidden = np.zeros((sessions, len(self.from_hidden)), np.float32)
        self.cell = np.zeros_like(self.hidden)

    def step(self, x: np.ndarray) -> np.ndarray:
        """Advance the first `len(x)` sessions by one step, and drop the others, which have ended."""
        gates = x @ self.from_input + self.hidden[: len(x)] @ self.from_hidden + self.bias
        enter, forget, value, leave = gates.reshape(len(x), 4, -1).swapaxes(0, 1)
        self.cell = _sigmoid(forget) * self.cell[: len(x)] + _sigmoid(enter) * np.tanh(value)
        self.hidden = _sigmoid(leave) * np.tanh(self.cell)
        return self.hidden


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # Unlike the form with exp, this one cannot overflow.
