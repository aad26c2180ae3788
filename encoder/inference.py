"""The trained LSTM's forward pass, in numpy: scoring then needs neither torch's seconds nor its memory.

Sessions that begin alike share their first steps, so each step is taken once for each distinct beginning.
"""

from collections.abc import Mapping

import numpy as np

from conro.sessionizer.tokens import Activities

#: Sessions that step together. More would fall out of the processor's cache.
CHUNK = 1024


def encode(weights: Mapping[str, np.ndarray], vectors: np.ndarray, sessions: Activities) -> np.ndarray:
    """z for each session, [session, d]. `weights` are named as torch's LSTM names them."""
    d = vectors.shape[1]
    # sigmoid(x) = (tanh(x / 2) + 1) / 2, so with halved weights one tanh serves all four gates: i, f, g and o.
    halved = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), d)[:, None]
    w = {name.removeprefix("lstm."): value.reshape(4 * d, -1) * halved for name, value in weights.items()}
    from_token = w["weight_ih_l0"] @ vectors.T + w["bias_ih_l0"] + w["bias_hh_l0"]
    upper, upper_bias = np.hstack([w["weight_ih_l1"], w["weight_hh_l1"]]), w["bias_ih_l1"] + w["bias_hh_l1"]

    lengths, z = np.diff(sessions.bounds), np.empty((len(sessions), d), np.float32)
    for rows in np.array_split(np.argsort(-lengths, kind="stable"), len(sessions) // CHUNK + 1):
        state = np.zeros((5, d, 1), np.float32)  # h⁰, h¹, c⁰, c¹ and the mean of h¹, for each beginning
        beginning = np.zeros(len(rows), np.int64)
        for step in range(lengths[rows].max(initial=0)):
            tokens = sessions.tokens[sessions.bounds[rows] + step]
            distinct, beginning = np.unique(beginning[: len(rows)] * len(vectors) + tokens, return_inverse=True)
            state, inputs = state.take(distinct // len(vectors), axis=2), distinct % len(vectors)
            _cell(w["weight_hh_l0"] @ state[0] + from_token.take(inputs, axis=1), state[0], state[2])
            _cell(upper @ state[:2].reshape(2 * d, -1) + upper_bias, state[1], state[3])
            state[4] += (state[1] - state[4]) / (step + 1)
            going = np.count_nonzero(lengths[rows] > step + 1)
            z[rows[going:]], rows = state[4][:, beginning[going:]].T, rows[:going]
    return z


def _cell(gates: np.ndarray, hidden: np.ndarray, cell: np.ndarray) -> None:
    enter, forget, value, leave = np.tanh(gates, out=gates).reshape(4, *cell.shape)
    cell[:] = ((forget + 1) * cell + (enter + 1) * value) / 2
    hidden[:] = (leave + 1) * np.tanh(cell) / 2
