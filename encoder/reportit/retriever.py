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
        """Turn [row, day, feature] of bytes into [row, 3, 32, 32]."""
        return vision.images(np, self.weights, self._shares(days))

    def _shares(self, days: np.ndarray) -> np.ndarray:
        """Return the features that it was fitted on, from 0 to 1. A feature that no longer exists counts as 0."""
        places = [FEATURES.index(name) if name in FEATURES else -1 for name in self.features]
        return np.pad(days, ((0, 0), (0, 0), (0, 1)))[..., places].astype(np.float32) / 255

    def are_look_alikes(self, days: np.ndarray) -> np.ndarray:
        """Mark the days that are more like innocent ones that score high than like incidents. See look_alikes.py."""
        if "check" not in self.weights:  # A model of the first format has none.
            return np.zeros(len(days), bool)
        return self._shares(days)[:, 0] @ self.weights["check"] + self.weights["check_bias"] < 0

    def similarities(self, days: np.ndarray) -> np.ndarray:
        """Return the cosines, [row, report]."""
        parts = np.array_split(days, len(days) // _CHUNK + 1)
        vectors = np.concatenate([vision.encode(np, self.weights, self.images(part)) for part in parts])
        return vectors @ self.weights["reports"].T

    def similar_cases(self, days: np.ndarray) -> list[dict[str, Any] | None]:
        """Return each day's nearest report.

        A day gets None if it is a look-alike, or if that report is an ordinary one, is not near, or names what the day
        does not hold.
        """
        cases: list[dict[str, Any] | None] = []
        for day, cosines, is_look_alike in zip(days, self.similarities(days), self.are_look_alikes(days), strict=True):
            report, nearness = self.reports[cosines.argmax()], float(cosines.max())
            is_apt = not report.is_ordinary and nearness >= self.least_similarity and report.fits(day[:1])[0]
            about = {"scenario": report.scenarios[0], "stage": report.stage, "origin": report.origin, "caveat": CAVEAT}
            cases.append(
                {"text": report.text, "similarity": round(nearness, 2), **about}
                if is_apt and not is_look_alike
                else None
            )
        return cases
