"""Trains ReportIT: the sparse autoencoder on ordinary days, then the image and text encoders against each other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from conro.encoder.reportit import vision
from conro.encoder.reportit.losses import LOSSES, class_weights
from conro.encoder.reportit.reports import UNASSIGNED, Report, assign, in_use
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.reportit.text import Embed
from conro.sessionizer.errors import InputError
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import Progress, silently

#: The share of an image that should be lit, and how much that counts against the reconstruction.
SPARSITY, SPARSITY_WEIGHT = 0.05, 0.01
AUTOENCODER_STEPS, BATCH = 300, 128
#: A report is near enough from this share of the similarity that training's incidents typically have with their own.
NEAR_SHARE = 0.5

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Method:
    """A way to train. The poster's methods have a temperature of 1, and draw their batches evenly from the days."""

    loss: str = "ClassBatch"
    temperature: float = 1.0
    balanced: bool = False  # draw rare reports' days more often, in place of weighing them
    steps: int = 400


TEMPERED = Method(temperature=0.1, balanced=True)


def fit(
    sessions: pa.Table,
    reports: Sequence[Report],
    embed: Embed,
    seed: int,
    progress: Progress,
    method: Method = TEMPERED,
) -> Retriever:
    sessions = sessions.sort_by("session_id")
    days = Context.of(sessions).days
    reports, own = in_use(reports, assign(reports, sessions, days[:, 0]), days[:, 0])
    days, own = days[own != UNASSIGNED], own[own != UNASSIGNED]
    ordinary = np.array([report.is_ordinary for report in reports], bool)[own]
    if ordinary.all() or not ordinary.any():
        raise InputError(
            "ReportIT needs ordinary days, and malicious ones that a report fits: give --labels whose scenario is one "
            "of the reports', or bring your own with --reports"
        )
    coder = fit_autoencoder(days[ordinary], seed, progress)
    texts = embed([report.text for report in reports])
    weights = fit_encoders(coder, days, own, texts, method, seed, progress)
    retriever = Retriever({name: tensor.numpy() for name, tensor in weights.items()}, reports, 0)
    nearness = retriever.similarities(days[~ordinary])[np.arange(np.sum(~ordinary)), own[~ordinary]]
    return replace(retriever, least_similarity=NEAR_SHARE * float(np.median(nearness)))


def fit_autoencoder(ordinary: np.ndarray, seed: int, progress: Progress = silently) -> Tensors:
    """Return the autoencoder's weights, with the mean and the spread of its images of ordinary days."""
    random, today = torch.Generator().manual_seed(seed), as_shares(ordinary[:, 0])
    w = linear_maps({"code": (today.shape[1], vision.SIDE**2), "decode": (vision.SIDE**2, today.shape[1])}, random)
    w["code"], w["code_bias"] = w["code"] * 8, w["code_bias"] + np.log(SPARSITY / (1 - SPARSITY))

    def loss() -> Tensor:
        code = vision.grey(torch, w, batch := today[torch.randint(len(today), (2 * BATCH,), generator=random)])
        lit = code.mean(0).clamp(1e-6, 1 - 1e-6)
        divergence = SPARSITY * (SPARSITY / lit).log() + (1 - SPARSITY) * ((1 - SPARSITY) / (1 - lit)).log()
        return (code @ w["decode"] + w["decode_bias"] - batch).square().sum(
            1
        ).mean() + SPARSITY_WEIGHT * divergence.sum()

    descend(w.values(), loss, AUTOENCODER_STEPS, 5e-3, "ReportIT's autoencoder", progress)
    codes = vision.grey(torch, w, today[:5000])
    usual = {"usual": codes.mean(0).reshape(vision.SIDE, vision.SIDE), "spread": codes.std(0).mean()[None] + 1e-3}
    return {"code": w["code"], "code_bias": w["code_bias"]} | usual


def fit_encoders(
    coder: Tensors,
    days: np.ndarray,
    own: np.ndarray,
    texts: np.ndarray,
    method: Method,
    seed: int,
    progress: Progress = silently,
) -> Tensors:
    """Return the autoencoder, the ViT and each report's vector. Of the text encoder, only a projection learns."""
    random, shares, numbers = torch.Generator().manual_seed(seed), as_shares(days), torch.from_numpy(own)
    vit, words = new_vit(random), vision.unit(torch.from_numpy(texts - texts.mean(0))) * texts.shape[1] ** 0.5
    projection = linear_maps({"text": (texts.shape[1], vision.WIDTH)}, random)["text"]
    weights = class_weights(numbers, len(texts))
    odds = weights[numbers].sqrt() if method.balanced else torch.ones(len(own))
    weights = weights.sqrt() if method.balanced else weights

    def loss() -> Tensor:
        rows = torch.multinomial(odds, BATCH, replacement=True, generator=random)
        images = vision.encode(torch, coder | vit, vision.images(torch, coder, shares[rows]))
        return LOSSES[method.loss](images, vision.unit(words @ projection), numbers[rows], weights, method.temperature)

    descend([*vit.values(), projection], loss, method.steps, 1e-3, "ReportIT's encoders", progress)
    return coder | vit | {"reports": vision.unit(words @ projection)}


def new_vit(random: torch.Generator) -> Tensors:
    places = torch.randn(vision.PATCHES, vision.WIDTH, generator=random) / 2
    return linear_maps(vision.LINEAR, random) | {"places": places}


def linear_maps(shapes: dict[str, tuple[int, int]], random: torch.Generator) -> Tensors:
    maps = {name: torch.randn(shape, generator=random) / (3 * shape[0]) ** 0.5 for name, shape in shapes.items()}
    return maps | {f"{name}_bias": torch.zeros(shape[1]) for name, shape in shapes.items()}


def as_shares(days: np.ndarray) -> Tensor:
    return torch.from_numpy(days.astype(np.float32) / 255)


def descend(
    tensors: Iterable[Tensor],
    loss: Callable[[], Tensor],
    steps: int,
    rate: float,
    task: str = "",
    progress: Progress = silently,
) -> None:
    """Change the tensors in place by AdamW, with a rate that warms up and then falls to nothing."""
    learning = [tensor.requires_grad_() for tensor in tensors]
    optimizer = torch.optim.AdamW(learning, rate, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1) * min(2 * (1 - step / steps), 1)
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
        progress(task, step + 1, steps)
    for tensor in learning:
        tensor.requires_grad_(False)
