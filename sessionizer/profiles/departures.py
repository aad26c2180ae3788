"""How far a session departs from its user's baseline: a number for each signal, 0 where nothing is unusual."""

import numpy as np

from conro.sessionizer.profiles.amounts import AMOUNTS
from conro.sessionizer.profiles.baseline import FEWEST_DAYS, HIGH, OBSERVED, REACHED

SIGNALS = ("new_sites", "odd_hour", "odd_weekday", *AMOUNTS)

#: A longer baseline makes nothing more surprising, so that long service is not held against anyone.
MOST_CERTAIN_DAYS = 60
#: What happens on one day in e² (about seven) is ordinary.
ORDINARY = 2.0
#: People take up new interests. However many, browsing alone must not accuse anyone.
MOST_FROM_SITES = 1.5


def daily_chance(days_with: np.ndarray, baseline_days: np.ndarray) -> np.ndarray:
    weight = np.minimum(baseline_days, MOST_CERTAIN_DAYS)
    return (days_with / np.maximum(baseline_days, 1) * weight + 0.5) / (weight + 0.5)


def surprise(days_with: np.ndarray, baseline_days: np.ndarray) -> np.ndarray:
    return np.maximum(-np.log(daily_chance(days_with, baseline_days)) - ORDINARY, 0)


def surge(seen: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """How much more often than before a site is visited lately. A single visit to a new one is next to nothing."""
    lately = seen[:, 0] / np.maximum(spans[:, 0], 1)
    return np.maximum(np.log(lately / daily_chance(seen[:, 1], spans[:, 1])) - ORDINARY, 0)


def of_sites(surges: np.ndarray, session: np.ndarray, count: int) -> np.ndarray:
    """Each session's surges together, allowing for how widely the person browses."""
    breadth = np.sqrt((np.bincount(session, minlength=count) + 5) / 25)
    return np.minimum(np.log1p(np.bincount(session, surges, count) / breadth), MOST_FROM_SITES)


def of_amounts(amounts: np.ndarray, baseline_days: np.ndarray) -> np.ndarray:
    """How rarely the amount was reached, plus how far it lies beyond double the usual."""
    rare = surprise(amounts[..., REACHED], baseline_days[:, None])
    beyond = np.log(np.maximum(amounts[..., OBSERVED] / (2 * amounts[..., HIGH] + 4), 1))
    return rare + beyond * (baseline_days[:, None] >= FEWEST_DAYS)
