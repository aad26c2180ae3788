"""The session encoder as it is trained: a two-layer LSTM, and the mean of its top layer over the session."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from conro.encoder.conro import lstm
from conro.encoder.conro.lstm import Layers, Trace, Tree
from conro.sessionizer.profiles.tokens import Activities

#: On a GPU, padded steps in one call: it bounds the memory, however long a session is.
MOST_STEPS = 1 << 17
#: On a processor, a batch is cut into so many shares on any machine, so that each sum has a fixed order.
SHARES = 2
#: A level of a tree costs about as much as this many nodes more.
LEVEL_COST = 4
_threads = ThreadPoolExecutor(SHARES)


class SessionEncoder(nn.Module):
    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dimensions, dimensions, num_layers=2)

    def forward(self, vectors: Tensor, sessions: Activities, rows: np.ndarray) -> Tensor:
        """z for the given sessions, [row, d]. `vectors` holds x for each of `sessions.names`."""
        order = lstm.longest_first(sessions, rows)
        encode = self._on_processor if vectors.device.type == "cpu" else self.padded
        return encode(vectors, sessions, rows[order])[torch.from_numpy(np.argsort(order))]

    def padded(self, vectors: Tensor, sessions: Activities, rows: np.ndarray) -> Tensor:
        """By torch's own LSTM, for a GPU. The longest session comes first."""
        pooled = []
        while len(rows):
            lengths = sessions.bounds[rows + 1] - sessions.bounds[rows]
            steps, lengths = np.arange(lengths[0])[:, None], lengths[: max(MOST_STEPS // lengths[0], 1)]
            group, rows = rows[: len(lengths)], rows[len(lengths) :]
            tokens = sessions.tokens[sessions.bounds[group] + np.minimum(steps, lengths - 1)]  # [step, session]
            weights = torch.from_numpy(((steps < lengths) / lengths).astype(np.float32))
            hidden, _ = self.lstm(nn.functional.embedding(torch.from_numpy(tokens).to(vectors.device), vectors))
            pooled.append((hidden * weights.to(vectors.device)[..., None]).sum(0))  # padding comes last, and weighs 0
        return torch.cat(pooled)

    def _on_processor(self, vectors: Tensor, sessions: Activities, rows: np.ndarray) -> Tensor:
        layers = Layers.of(dict(self.named_parameters()), vectors)
        if torch.is_grad_enabled():
            return _Unrolled.apply(sessions, rows, *layers)
        arrays = Layers(*(part.detach().numpy() for part in layers))
        pieces = _threads.map(lambda share: lstm.encode(arrays, sessions, share), _shares(sessions, rows))
        return torch.from_numpy(np.concatenate(list(pieces)))


class _Unrolled(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, sessions: Activities, rows: np.ndarray, *parts: Tensor) -> Tensor:
        context.layers = layers = Layers(*(part.detach().numpy() for part in parts)).dense()

        def run(share: np.ndarray) -> tuple[Tree, Trace, np.ndarray]:
            tree = lstm.grow(sessions.tokens, sessions.bounds, share)
            trace = Trace.blank(len(tree.token), len(layers.lower))
            return tree, trace, lstm.forward(layers, tree, trace, True)

        context.trees, context.traces, z = zip(*_threads.map(run, _shares(sessions, rows)), strict=True)
        return torch.from_numpy(np.concatenate(z))

    @staticmethod
    def backward(context: Any, dz: Tensor) -> tuple[Tensor | None, ...]:
        pieces = np.split(dz.contiguous().numpy(), np.cumsum([len(tree.leaf) for tree in context.trees])[:-1])
        found = _threads.map(lambda *its: lstm.backward(context.layers, *its), context.trees, context.traces, pieces)
        return None, None, *(torch.from_numpy(sum(parts)) for parts in zip(*found, strict=True))


def _shares(sessions: Activities, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Of about equal work. The rows come longest first."""
    lengths = sessions.bounds[rows + 1] - sessions.bounds[rows]
    work = np.cumsum(lengths) + LEVEL_COST * lengths[0]
    return filter(len, np.split(rows, np.searchsorted(work, work[-1] * np.arange(1, SHARES) / SHARES) + 1))
