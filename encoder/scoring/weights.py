"""The default score: a sum of parts, each of which is a reason that can be told."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from conro.sessionizer.profiles.amounts import AMOUNTS
from conro.sessionizer.profiles.baseline import OBSERVED
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.departures import SIGNALS

#: Mail varies a lot in innocent hands, and a program or a file on a drive is counted with its drive as well.
SIGNAL_WEIGHTS = dict.fromkeys(SIGNALS, 1.0) | {
    "new_sites": 1.5,
    "drive_connections": 1.2,
    "files_to_drive": 0.6,
    "programs_to_drive": 0.5,
    "away": 0.5,
    "attachments_outside": 0.35,
    "recipients": 0.35,
}
#: The ways out of the organisation. Labels teach which of them its insiders take.
EXITS = ("drive_connections", "uploads", "attachments_outside")
PARTS = (*SIGNALS, "carried", "encoder")


@dataclass(frozen=True)
class Weights:
    signals: dict[str, float] = field(default_factory=SIGNAL_WEIGHTS.copy)
    carried: float = 2.0
    encoder: float = 2.0
    exits: dict[str, float] = field(default_factory=dict)  # added wherever that way out was used at all

    def parts(self, context: Context, lean: np.ndarray) -> np.ndarray:
        """[session, part]. `lean` runs from 0 at ConRo's normal centre to 1."""
        own = context.departures() * self.vector
        for name, weight in self.exits.items():
            own[:, SIGNALS.index(name)] += weight * _used(context, name)
        return np.column_stack([own, self.carried * np.log1p(2 * context.carried @ self.vector), self.encoder * lean])

    @cached_property
    def vector(self) -> np.ndarray:
        return np.array([self.signals.get(name, 0.0) for name in SIGNALS])


def fit_exits(context: Context, scores: np.ndarray, malicious: np.ndarray) -> dict[str, float]:
    """A logistic correction on top of `scores`.

    It can only add, and little: so what caught an attack before there were labels still catches it.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    inputs = np.column_stack([np.ones(len(scores)), *(_used(context, name) for name in EXITS)])
    penalty = np.array([0.0, *[1.0] * len(EXITS)])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scores + inputs @ weights
        value = np.sum(np.logaddexp(0, logits) - malicious * logits) + penalty @ weights**2 / 2
        return value, inputs.T @ (expit(logits) - malicious) + penalty * weights

    best = minimize(loss, np.zeros(len(penalty)), jac=True, bounds=[(None, None), *[(0, 1.5)] * len(EXITS)]).x
    return {name: round(float(weight), 4) for name, weight in zip(EXITS, best[1:], strict=True)}


def _used(context: Context, name: str) -> np.ndarray:
    return context.amounts[:, AMOUNTS.index(name), OBSERVED] > 0
