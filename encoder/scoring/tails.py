"""Turns a signal's excess into evidence, by how few of the organisation's ordinary sessions reach it."""

import numpy as np

#: Evidence is stored at these excesses, and read off between them.
GRID = np.arange(0, 12.25, 0.25)
#: What one ordinary session in e³ (about twenty) shows is no evidence.
COMMON = 3.0
#: With no data, the evidence is the excess itself. That belief counts as this many sessions.
PRIOR_SESSIONS = 200
#: However rare a signal is, a slight excess stays slight evidence.
MOST_GAIN = 2.0


def fit_tail(excess: np.ndarray) -> list[float]:
    """Return the evidence at each point of GRID: about −ln of the share of these sessions that reach it, less COMMON.

    The highest session is left out, so that the fitted sessions do not look more ordinary than new ones will.
    """
    reached = len(excess) - np.searchsorted(np.sort(excess), GRID)
    expected = PRIOR_SESSIONS * np.exp(-GRID - COMMON)
    share = (np.maximum(reached - 1, 0) + expected) / (len(excess) + PRIOR_SESSIONS)
    return np.minimum(np.log1p(np.exp(-COMMON) / share), MOST_GAIN * GRID).round(3).tolist()


def evidence(tail: list[float] | None, excess: np.ndarray) -> np.ndarray:
    """A signal that the model has no tail for counts as its excess."""
    return excess if tail is None else np.interp(excess, GRID, tail) + np.maximum(excess - GRID[-1], 0)
