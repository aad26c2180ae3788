"""The session encoder as it is trained: a two-layer LSTM, and the mean of its top layer over the session."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from conro.sessionizer.tokens import Activities

#: Padded steps in one call: it bounds the memory, however long a session is.
MOST_STEPS = 1 << 15
#: Padding that costs about as much as one more call.
SPARE_STEPS = 1 << 10


class SessionEncoder(nn.Module):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dimensions, dimensions, num_layers=2)

    def forward(self, vectors: Tensor, sessions: Activities, rows: np.ndarray) -> Tensor:
        """z for the given sessions, [row, d]. `vectors` holds x for each of `sessions.names`."""
        starts, lengths = sessions.bounds[rows], sessions.bounds[rows + 1] - sessions.bounds[rows]
        order = np.argsort(lengths, kind="stable")
        pooled = []
        for group in _of_like_length(order, lengths[order]):
            steps = np.arange(lengths[group[-1]])[:, None]
            tokens = sessions.tokens[starts[group] + np.minimum(steps, lengths[group] - 1)]  # [step, session]
            weights = torch.from_numpy(((steps < lengths[group]) / lengths[group]).astype(np.float32))
            hidden, _ = self.lstm(nn.functional.embedding(torch.from_numpy(tokens).to(vectors.device), vectors))
            pooled.append((hidden * weights.to(vectors.device)[..., None]).sum(0))  # padding comes last, and weighs 0
        return torch.cat(pooled)[torch.from_numpy(np.argsort(order))]


def _of_like_length(order: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    start = 0
    while start < len(order):
        ahead = lengths[start : start + MOST_STEPS]
        padded = ahead * np.arange(1, len(ahead) + 1)
        count = max(1, int(np.sum((padded <= MOST_STEPS) & (padded - np.cumsum(ahead) <= SPARE_STEPS))))
        yield order[start : start + count]
        start += count
