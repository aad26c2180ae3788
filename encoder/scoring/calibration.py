"""Turns a score into its rarity among ordinary sessions, and an alert budget into a threshold."""

from dataclasses import dataclass

import numpy as np

#: The highest few scores vary too much from one sample to the next, so an exponential tail is fitted to this share.
TAIL_SHARE = 0.02
FEWEST_TAIL_POINTS, MOST_TAIL_POINTS = 5, 100
#: This keeps a threshold off the very score of a crowd of alike sessions, where rounding would decide their fate.
MARGIN = 1e-3


@dataclass(frozen=True)
class Calibration:
    scores: list[float]  # ascending
    log_rarity: list[float]  # ln N, where one ordinary session in N scores as high
    slope: float  # of log rarity, beyond the last score
    tail_points: int = FEWEST_TAIL_POINTS  # how many of the sessions reached the last score

    @classmethod
    def fit(cls, ordinary: np.ndarray) -> "Calibration":
        falling = np.sort(ordinary)[::-1]
        points = min(int(np.clip(TAIL_SHARE * len(falling), FEWEST_TAIL_POINTS, MOST_TAIL_POINTS)), len(falling))
        ranks = np.unique(np.geomspace(points, len(falling), 100).round().astype(int))[::-1]
        tail = falling[: max(points, min(len(falling) // 10, MOST_TAIL_POINTS // 2))]  # A slope needs more than five.
        slope = 1 / max(float(np.mean(tail[:-1] - tail[-1])), MARGIN)
        return cls(falling[ranks - 1].tolist(), np.log(len(falling) / ranks).tolist(), slope, points)

    def rarity(self, scores: np.ndarray) -> np.ndarray:
        """Return N, where one ordinary session in N scores as high. It never passes the number that were measured."""
        beyond = np.minimum(np.maximum(scores - self.scores[-1], 0) * self.slope, np.log(self.tail_points))
        return np.exp(np.interp(scores, self.scores, self.log_rarity) + beyond)

    def threshold(self, budget: float) -> float:
        """Return the score that a share `budget` of ordinary sessions exceeds."""
        beyond = max(-np.log(budget) - self.log_rarity[-1], 0) / self.slope
        return float(np.interp(-np.log(budget), self.log_rarity, self.scores) + beyond + MARGIN)
