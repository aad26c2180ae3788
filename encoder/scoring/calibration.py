"""Turns a score into its rarity among ordinary sessions, and an alert budget into a threshold."""

from dataclasses import dataclass

import numpy as np

#: The highest few scores vary too much from one sample to the next, so an exponential tail is fitted to this many.
#: More would reach into the everyday scores, which fall off faster than those of the rare odd days.
FEWEST_TAIL_POINTS, MOST_TAIL_POINTS = 5, 25
LARGEST_TAIL_SHARE = 0.1
#: This keeps a threshold off the very score of a crowd of alike sessions, where rounding would decide their fate.
MARGIN = 1e-3
#: In a typical organisation, the default score's threshold is this much for each nat of the budget's rarity.
TYPICAL_EVIDENCE = 1.15
#: However quiet an organisation proves to be, an alert takes at least this much for each nat.
LEAST_EVIDENCE = 0.6


@dataclass(frozen=True)
class Calibration:
    """The tail's slope is itself uncertain. Averaged over that doubt, the tail is Lomax's, which is a little heavier.

    A threshold from few sessions thus keeps its budget on average, where the fitted slope alone would overrun it.
    """

    scores: list[float]  # ascending
    log_rarity: list[float]  # ln N, where one ordinary session in N scores as high
    slope: float  # of log rarity, beyond the last score
    tail_points: int = FEWEST_TAIL_POINTS  # how many of the sessions reached the last score

    @classmethod
    def fit(cls, ordinary: np.ndarray) -> "Calibration":
        falling = np.sort(ordinary)[::-1]
        points = int(np.clip(LARGEST_TAIL_SHARE * len(falling), FEWEST_TAIL_POINTS, MOST_TAIL_POINTS))
        points = min(points, len(falling))
        ranks = np.unique(np.geomspace(points, len(falling), 100).round().astype(int))[::-1]
        tail = falling[:points]
        slope = 1 / max(float(np.mean(tail[:-1] - tail[-1])), MARGIN)
        return cls(falling[ranks - 1].tolist(), np.log(len(falling) / ranks).tolist(), slope, points)

    def rarity(self, scores: np.ndarray) -> np.ndarray:
        """Return N, where one ordinary session in N scores as high. It never passes the number that were measured."""
        points = self.tail_points
        beyond = points * np.log1p(np.maximum(scores - self.scores[-1], 0) * self.slope / points)
        return np.exp(np.interp(scores, self.scores, self.log_rarity) + np.minimum(beyond, np.log(points)))

    def threshold(self, budget: float) -> float:
        """Return the score that a share `budget` of ordinary sessions exceeds."""
        points = self.tail_points
        beyond = points * np.expm1(max(-np.log(budget) - self.log_rarity[-1], 0) / points) / self.slope
        return float(np.interp(-np.log(budget), self.log_rarity, self.scores) + beyond + MARGIN)


def steadied(measured: float, sessions: int, budget: float) -> float:
    """Draw a threshold that was measured on some sessions towards the typical one.

    The typical one counts as much as the sessions among which the budget allows one false alert.
    """
    nats = -float(np.log(budget))
    false_alerts = sessions * budget
    mean = (false_alerts * measured + TYPICAL_EVIDENCE * nats) / (false_alerts + 1)
    return max(mean, LEAST_EVIDENCE * nats)
