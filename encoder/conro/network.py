"""The paper's session encoder in torch: a two-layer LSTM, and the mean of its top layer over the session."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from conro.sessionizer.profiles.tokens import Activities

#: One call of the LSTM takes at most this many padded steps, or one session. This bounds the memory.
_MOST_STEPS = 1 << 17
#: A session is padded to at most this many times its length, or to the length below.
_MOST_PADDING = 2
_SHORT = 16


class SessionEncoder(nn.Module):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dimensions, dimensions, num_layers=2)

    def forward(self, vectors: Tensor, sessions: Activities, rows: np.ndarray) -> Tensor:
        """Return z for the given sessions, [row, d]. `vectors` holds x for each of `sessions.names`."""
        starts = sessions.bounds[rows]
        lengths = sessions.bounds[rows + 1] - starts
        groups = list(_groups_of_like_length(lengths))
        pooled = []
        for group in groups:
            steps = np.arange(lengths[group].max())[:, None]
            tokens = sessions.tokens[starts[group] + np.minimum(steps, lengths[group] - 1)]  # [step, session]
            hidden, _ = self.lstm(nn.functional.embedding(torch.from_numpy(tokens).to(vectors.device), vectors))
            shares = np.where(steps < lengths[group], 1 / lengths[group], 0)  # The padding comes last, and weighs 0.
            pooled.append((hidden * torch.from_numpy(shares).to(hidden)[..., None]).sum(0))
        return torch.cat(pooled)[torch.from_numpy(np.argsort(np.concatenate(groups)))]


def _groups_of_like_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Divide sessions into groups that need little padding. torch's packed sequences are far slower on a CPU."""
    left = np.argsort(-lengths, kind="stable")
    while len(left):
        longest = lengths[left[0]]
        alike = np.count_nonzero(np.maximum(lengths[left] * _MOST_PADDING, _SHORT) >= longest)
        size = min(alike, max(_MOST_STEPS // longest, 1))
        yield left[:size]
        left = left[size:]
