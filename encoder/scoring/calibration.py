"""Turns a score into its rarity among ordinary sessions, and an alert budget into a threshold."""

from dataclasses import dataclass

import numpy as np

#: The highest few scores say too little by themselves: past this rank, the tail is taken to be exponential.
TRUSTED_RANK = 5
TAIL_POINTS = 50
#: Keeps a threshold off the very score of a crowd of alike sessions, where rounding would decide their fate.
MARGIN = 1e-3


@dataclass(frozen=True)
class Calibration:
    scores: list[float]  # ascending
    log_rarity: list[float]  # ln N, where one ordinary session in N scores as high
    slope: float  # of log rarity, beyond the last score

    @classmethod
    def fit(cls, ordinary: np.ndarray) -> "Calibration":
        falling = np.sort(ordinary)[::-1]
        ranks = np.unique(np.geomspace(min(TRUSTED_RANK, len(falling)), len(falling), 100).round().astype(int))[::-1]
        tail = falling[: min(TAIL_POINTS, max(len(falling) // 10, 2))]
        slope = 1 / max(float(np.mean(tail[:-1] - tail[-1])), MARGIN)
        return cls(falling[ranks - 1].tolist(), np.log(len(falling) / ranks).tolist(), slope)

    def rarity(self, scores: np.ndarray) -> np.ndarray:
        """Return N, where one ordinary session in N scores as high. It never passes the number that were measured."""
        beyond = np.minimum(np.maximum(scores - self.scores[-1], 0) * self.slope, np.log(TRUSTED_RANK))
        return np.exp(np.interp(scores, self.scores, self.log_rarity) + beyond)

    def threshold(self, budget: float) -> float:
        """Return the score that a share `budget` of ordinary sessions exceeds."""
        beyond = max(-np.log(budget) - self.log_rarity[-1], 0) / self.slope
        return float(np.interp(-np.log(budget), self.log_rarity, self.scores) + beyond + MARGIN)
