"""Uses an image encoder to detect malicious days, either frozen under a linear layer or fine-tuned with it."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from conro.encoder.reportit.fitting import descend

STEPS, BATCH, CHUNK = 100, 64, 256

#: From inputs to a vector for each.
Encoder = Callable[[Tensor], Tensor]


def frozen(encode: Encoder, inputs: Tensor, malicious: np.ndarray) -> Callable[[Tensor], np.ndarray]:
    """Fit a linear layer on the frozen encoder, and return the function that scores."""
    vectors = applied(encode, inputs)
    middle, spread = vectors.mean(0), vectors.std(0).mean()
    layer = LogisticRegression(class_weight="balanced", max_iter=500).fit((vectors - middle) / spread, malicious)
    return lambda new: layer.decision_function((applied(encode, new) - middle) / spread)


def fine_tuned(
    encode: Encoder, tensors: Sequence[Tensor], inputs: Tensor, malicious: np.ndarray, seed: int, rate: float = 5e-4
) -> Callable[[Tensor], np.ndarray]:
    """Fit a linear layer and the encoder's `tensors` together. The layer starts between the classes' means."""
    random, vectors = np.random.default_rng(seed), torch.from_numpy(applied(encode, inputs))
    bad, good = vectors[malicious].mean(0), vectors[~malicious].mean(0)
    layer = 4 * (bad - good) / (bad - good).square().sum()
    bias, truth = -(layer @ (bad + good) / 2)[None], torch.arange(BATCH) < BATCH // 2

    def loss() -> Tensor:
        rows = np.concatenate([random.choice(np.flatnonzero(kind), BATCH // 2) for kind in (malicious, ~malicious)])
        return torch.nn.functional.binary_cross_entropy_with_logits(encode(inputs[rows]) @ layer + bias, truth.float())

    descend([*tensors, layer, bias], loss, STEPS, rate)
    return lambda new: applied(encode, new) @ layer.numpy()


@torch.no_grad()
def applied(encode: Encoder, inputs: Tensor) -> np.ndarray:
    return torch.cat([encode(part) for part in inputs.split(CHUNK)]).numpy()
