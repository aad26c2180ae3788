"""The poster's three ways to train. `images` and `reports` are of length 1, and `own` is each image's report."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy


def plain_batch(images: Tensor, reports: Tensor, own: Tensor, weights: Tensor, temperature: float) -> Tensor:
    """Contrast each image with the batch's texts and back, though many of those texts are its own again."""
    cosines, diagonal = images @ reports[own].T / temperature, torch.arange(len(own))
    return (cross_entropy(cosines, diagonal) + cross_entropy(cosines.T, diagonal)) / 2


def prune_batch(images: Tensor, reports: Tensor, own: Tensor, weights: Tensor, temperature: float) -> Tensor:
    """Contrast images and texts both ways, on only the first pair that has each report."""
    first = first_of_each(own)
    return plain_batch(images[first], reports, own[first], weights, temperature)


def class_batch(images: Tensor, reports: Tensor, own: Tensor, weights: Tensor, temperature: float) -> Tensor:
    """Contrast each image with every report that there is, weighted by W."""
    return (weights[own] * cross_entropy(images @ reports.T / temperature, own, reduction="none")).mean()


def first_of_each(own: Tensor) -> Tensor:
    return ~torch.tril(own[:, None] == own, -1).any(1)


def class_weights(own: Tensor, reports: int) -> Tensor:
    """Return W, under which all the reports that occur have the same total weight."""
    counts = torch.bincount(own, minlength=reports)
    return len(own) / (counts.clamp(min=1) * torch.count_nonzero(counts))


LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor, Tensor, float], Tensor]] = {
    "plain batches": plain_batch,
    "PruneBatch": prune_batch,
    "ClassBatch": class_batch,
}
