"""A fitted ReportIT: it finds the report nearest to a day, with no text model and no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from conro.encoder.reportit import vision
from conro.encoder.reportit.reports import Report
from conro.sessionizer.profiles.days import FEATURES

CAVEAT = "This describes a known case that the day resembles. It is not a record of what this person did."
_CHUNK = 512


@dataclass(frozen=True)
class Retriever:
    weights: dict[str, np.ndarray]  # the autoencoder's, the ViT's, and under "reports" each report's vector
    reports: list[Report]
    least_similarity: float
    features: tuple[str, ...] = FEATURES  # those that it was fitted on

    def images(self, days: np.ndarray) -> np.ndarray:
        """Turn [row, day, feature] of bytes into [row, 3, 32, 32]. A feature that no longer exists counts as 0."""
        places = [FEATURES.index(name) if name in FEATURES else -1 for name in self.features]
        known = np.pad(days, ((0, 0), (0, 0), (0, 1)))[..., places]
        return vision.images(np, self.weights, known.astype(np.float32) / 255)

    def similarities(self, days: np.ndarray) -> np.ndarray:
        """Return the cosines, [row, report]."""
        parts = np.array_split(days, len(days) // _CHUNK + 1)
        vectors = np.concatenate([vision.encode(np, self.weights, self.images(part)) for part in parts])
        return vectors @ self.weights["reports"].T

    def similar_cases(self, days: np.ndarray) -> list[dict[str, Any] | None]:
        """A day gets None where the nearest report is an ordinary one, is not near, or names what it does not hold."""
        cases: list[dict[str, Any] | None] = []
        for day, cosines in zip(days, self.similarities(days), strict=True):
            report, nearness = self.reports[cosines.argmax()], float(cosines.max())
            is_apt = not report.is_ordinary and nearness >= self.least_similarity and report.fits(day[:1])[0]
            about = {"scenario": report.scenarios[0], "stage": report.stage, "origin": report.origin, "caveat": CAVEAT}
            cases.append({"text": report.text, "similarity": round(nearness, 2), **about} if is_apt else None)
        return cases
