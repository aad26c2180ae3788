"""Turns days into behaviour images, and images into vectors. Each function takes numpy arrays or torch tensors."""

from collections.abc import Mapping
from typing import Any

from conro.sessionizer.profiles.days import DAYS

SIDE, PATCH = 32, 8
WIDTH, HEADS, DEPTH = 64, 4, 2
PATCHES = (SIDE // PATCH) ** 2

Weights = Mapping[str, Any]

#: The ViT's linear maps, by their inputs and outputs.
LINEAR = {"patch": (DAYS * PATCH**2, WIDTH), "head": (WIDTH, WIDTH)} | {
    f"{name}{block}": (inputs * WIDTH, outputs * WIDTH)
    for block in range(DEPTH)
    for name, inputs, outputs in (("attend", 1, 3), ("mix", 1, 1), ("widen", 1, 2), ("narrow", 2, 1))
}


def grey(xp: Any, w: Weights, days: Any) -> Any:
    """Return the sparse autoencoder's code: [..., feature] -> [..., 1024]. Both run from 0 to 1."""
    return (xp.tanh(_linear(w, "code", days) / 2) + 1) / 2


def images(xp: Any, w: Weights, days: Any) -> Any:
    """[row, day, feature] -> [row, 3, 32, 32]: today is red, and the two working days before are green and blue."""
    return grey(xp, w, days).reshape(-1, DAYS, SIDE, SIDE)


def tokens(xp: Any, w: Weights, pictures: Any) -> Any:
    """A pre-norm vision transformer: [row, 3, 32, 32] -> [row, patch, WIDTH]."""
    across, pictures = SIDE // PATCH, (pictures - w["usual"]) / w["spread"]
    cut = pictures.reshape(-1, DAYS, across, PATCH, across, PATCH).swapaxes(1, 2).swapaxes(2, 4)  # row, y, x, pixels
    x = _linear(w, "patch", cut.reshape(-1, PATCHES, DAYS * PATCH**2)) + w["places"]
    for block in range(DEPTH):
        heads = _linear(w, f"attend{block}", _normed(x)).reshape(-1, PATCHES, 3, HEADS, WIDTH // HEADS).swapaxes(1, 3)
        query, key, value = (heads[:, :, part] for part in range(3))  # [row, head, patch, WIDTH / HEADS]
        logits = query @ key.swapaxes(-1, -2) / (WIDTH // HEADS) ** 0.5
        attention = xp.exp(logits - xp.amax(logits, -1)[..., None])
        attended = (attention / attention.sum(-1)[..., None]) @ value
        x = x + _linear(w, f"mix{block}", attended.swapaxes(1, 2).reshape(-1, PATCHES, WIDTH))
        x = x + _linear(w, f"narrow{block}", _linear(w, f"widen{block}", _normed(x)).clip(min=0))
    return _normed(x)


def encode(xp: Any, w: Weights, pictures: Any) -> Any:
    """Return each image's vector, the poster's I, with a length of 1: [row, WIDTH]."""
    return unit(_linear(w, "head", tokens(xp, w, pictures).mean(1)))


def unit(vectors: Any) -> Any:
    return vectors / ((vectors * vectors).sum(-1)[..., None] + 1e-12) ** 0.5


def _linear(w: Weights, name: str, x: Any) -> Any:
    return x @ w[name] + w[f"{name}_bias"]


def _normed(x: Any) -> Any:
    return unit(x - x.mean(-1)[..., None]) * WIDTH**0.5
