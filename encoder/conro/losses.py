"""Equations 1 to 7 of "Robust Fraud Detection via Supervised Contrastive Learning" (Vinay, Yuan and Wu).

Throughout, `z` is [R + M, d]: the batch S in its first R rows, then the auxiliary batch S¹. `malicious` is y.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from conro.encoder.conro.recipe import Recipe


class Mixes(NamedTuple):
    """The potential malicious sessions made for each anchor: Ĝ¹, then G̃¹."""

    z: Tensor  # [anchor, mix, d]
    kept: Tensor  # [anchor, mix]


def contrastive_loss(z: Tensor, malicious: Tensor, batch: int, temperature: float) -> Tensor:
    """Equation 1, which draws each normal session of the batch to the other normal ones."""
    anchors = torch.nonzero(~malicious[:batch]).flatten()
    cosines, others = _against_the_rest(z, anchors)
    return _pair_losses(cosines / temperature, others, others & ~malicious).sum() / batch


def normal_centre(z: Tensor, malicious: Tensor) -> Tensor:
    """Return v₀, the mean of the batch's normal sessions. S¹ holds none."""
    return z[~malicious].mean(0)


def svdd_loss(z: Tensor, malicious: Tensor, batch: int) -> Tensor:
    """Equation 3, which draws the normal sessions to their centre. Equation 4 takes it in turn with equation 1."""
    return (z[~malicious] - normal_centre(z, malicious)).norm(dim=1).sum() / batch


def is_false_positive(mixed: Tensor, centre: Tensor, radius: float) -> Tensor:
    """Equation 5: a mix that lies among the normal sessions is no malicious one."""
    return (mixed - centre).norm(dim=-1) <= radius


def mix_up(z: Tensor, malicious: Tensor, batch: int, radius: float, recipe: Recipe, random: torch.Generator) -> Mixes:
    """Return λ·zᵢ + (1 − λ)·zⱼ for each malicious i of the batch, where j is any other malicious session."""
    bad = z[malicious]  # Those of the batch come first.
    anchors = int(malicious[:batch].sum())
    mixes = recipe.similar + recipe.diverse
    step = torch.randint(1, max(len(bad), 2), (anchors, mixes), generator=random)
    partners = (torch.arange(anchors)[:, None] + step) % len(bad)
    share = torch.rand(anchors, mixes, 1, generator=random).to(z.device)
    similar = torch.arange(mixes, device=z.device) < recipe.similar
    near = recipe.similar_floor + share * (1 - recipe.similar_floor)
    far = (2 * share - 1) * recipe.diverse_reach
    weight = torch.where(similar[:, None], near, far)
    # A product picks the partners, since the gradient of an index adds up in no fixed order and would defeat the seed.
    chosen = torch.nn.functional.one_hot(partners, len(bad)).to(z) @ bad
    mixed = weight * bad[:anchors, None] + (1 - weight) * chosen
    return Mixes(mixed, similar | ~is_false_positive(mixed, normal_centre(z, malicious), radius))


def second_stage_loss(z: Tensor, malicious: Tensor, batch: int, mixes: Mixes, temperature: float) -> Tensor:
    """Equation 6: each malicious session of the batch is drawn to the other malicious ones, and to its mixes."""
    anchors = torch.nonzero(malicious[:batch]).flatten()
    cosines, others = _against_the_rest(z, anchors)
    to_mixes = (normalize(mixes.z, dim=-1) * normalize(z[anchors])[:, None]).sum(-1)
    among = torch.cat([others, mixes.kept], 1)  # C
    positives = torch.cat([others & malicious, mixes.kept], 1)  # D
    return _pair_losses(torch.cat([cosines, to_mixes], 1) / temperature, among, positives).sum() / batch


def _against_the_rest(z: Tensor, anchors: Tensor) -> tuple[Tensor, Tensor]:
    """Return each anchor's cosine with every row, and A, which marks every row but the anchor's own."""
    unit = normalize(z)
    return unit[anchors] @ unit.T, anchors[:, None] != torch.arange(len(z), device=z.device)


def _pair_losses(logits: Tensor, among: Tensor, positives: Tensor) -> Tensor:
    """Equations 2 and 7, averaged over each anchor's positives."""
    losses = logits.masked_fill(~among, -torch.inf).logsumexp(1, keepdim=True) - logits
    return torch.where(positives, losses, 0).sum(1) / positives.sum(1).clamp(min=1)
