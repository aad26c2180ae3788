"""Fits how much each part of the score counts, starting from the weights that need no labels."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from conro.encoder.scoring.weights import Weights
from conro.sessionizer.profiles.signals import NAMES

#: However many sessions an incident has, one person's count as no more than this many.
MOST_SESSIONS_A_PERSON = 4
MOST_FACTOR = 2.0
#: This is the standard deviation of each factor's prior. It is narrow, since verdicts are mostly on what an earlier
#: model found, and a kind of incident that nobody has confirmed yet may still come.
SPREAD = 0.1


def reweighted(weights: Weights, parts: Mapping[str, np.ndarray], malicious: np.ndarray, person: np.ndarray) -> Weights:
    """Return the weights that the verdicts lead to. `parts` holds each named part of some sessions' scores."""
    names = [*NAMES, "carried", "encoder"]
    fitted = _fit_factors(np.column_stack([parts[name] for name in names]), malicious, person)
    factors = dict(zip(names, fitted.tolist(), strict=True))
    return replace(
        weights,
        signals={name: weights.signals.get(name, 1.0) * factors[name] for name in NAMES},
        carried=weights.carried * factors["carried"],
        encoder=weights.encoder * factors["encoder"],
    )


def _fit_factors(parts: np.ndarray, malicious: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Return a factor from 0 to MOST_FACTOR for each column of `parts`, [session, part].

    This is a logistic regression of the verdicts on the score. Each factor has a normal prior around 1, so it
    moves, down or up, only as far as the verdicts show.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    sessions_of_person = np.bincount(person, malicious)[person]
    counts = np.where(malicious, np.minimum(MOST_SESSIONS_A_PERSON / np.maximum(sessions_of_person, 1), 1), 1)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        intercept, slope, factors = values[0], values[1], values[2:]
        scores = parts @ factors
        logits = intercept + slope * scores
        errors = counts * (expit(logits) - malicious)
        moved = (factors - 1) / SPREAD
        value = counts @ (np.logaddexp(0, logits) - malicious * logits) + moved @ moved / 2
        return value, np.concatenate([[errors.sum(), errors @ scores], slope * errors @ parts + moved / SPREAD])

    start = np.concatenate([[-5, 0.5], np.ones(parts.shape[1])])
    bounds = [(None, None), (0, 1), *[(0, MOST_FACTOR)] * parts.shape[1]]
    return minimize(loss, start, jac=True, bounds=bounds).x[2:].round(3)
