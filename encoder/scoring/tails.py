"""Turns a signal's excess into evidence, by how few of the organisation's ordinary sessions reach it."""

import numpy as np

#: Evidence is stored at these excesses, and read off between them.
GRID = np.arange(0, 12.25, 0.25)
#: What one ordinary session in twenty shows is next to no evidence.
COMMON_SHARE = 0.05
#: With no data, the evidence is about the excess itself. That belief counts as this many sessions.
PRIOR_SESSIONS = 200
#: The highest few sessions say too little by themselves, and may be attacks. Past this rank the tail is exponential.
TRUSTED_RANK = 10
#: The exponential's scale is measured on this many of the highest.
SCALE_POINTS = 30
#: However rare a signal is, a slight excess stays slight evidence.
MOST_GAIN = 2.0


def fit_tail(excess: np.ndarray) -> list[float]:
    """Return the evidence at each point of GRID: ln(1 + COMMON_SHARE / the share of these sessions that reach it)."""
    falling = np.sort(excess[excess > 0])[::-1]
    rank = min(TRUSTED_RANK, len(falling))
    knee = falling[rank - 1] if rank else 0.0
    highest = falling[:SCALE_POINTS]
    scale = max(float(np.mean(highest - highest[-1])), 1.0) if rank else 1.0
    counted = len(falling) - np.searchsorted(falling[::-1], GRID)
    reached = np.where(knee >= GRID, counted, max(rank, 1) * np.exp((knee - GRID) / scale))
    share = (reached + PRIOR_SESSIONS * COMMON_SHARE * np.exp(-GRID)) / (len(excess) + PRIOR_SESSIONS)
    return np.minimum(np.log1p(COMMON_SHARE / share), MOST_GAIN * GRID).round(3).tolist()


def evidence(tail: list[float] | None, excess: np.ndarray) -> np.ndarray:
    """A signal that the model has no tail for counts as its excess."""
    return excess if tail is None else np.interp(excess, GRID, tail) + np.maximum(excess - GRID[-1], 0)
