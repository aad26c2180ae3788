"""A fitted ReportIT: it finds the report nearest to a day, with no text model and no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from conro.encoder.reportit import vision
from conro.encoder.reportit.reports import Report
from conro.sessionizer.profiles.days import FEATURES

CAVEAT = "This describes a known case that the day resembles. It is not a record of what this person did."
#: A report's scenario must account for this share of the day's evidence.
LEAST_SHARED = 0.5
_CHUNK = 512


def are_evidence(features: tuple[str, ...]) -> np.ndarray:
    """Mark the features that say what is unusual for the person, today or lately."""
    return np.array([name.startswith(("unusual_", "lately_")) for name in features])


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

    def are_apt(self, days: np.ndarray) -> np.ndarray:
        """Return [row, report]: whether the day holds what the report names, and evidence of its scenario's kind."""
        are_apt = np.column_stack([report.fits(days[:, 0]) for report in self.reports])
        if "checks" not in self.weights:  # A model of the first format has none. See look_alikes.py.
            return are_apt
        evidence = self._shares(days)[:, :1] * are_evidence(self.features)
        # No feature counts for more than the scenario's alerts show, so strength cannot make up for another kind.
        shared = np.minimum(evidence, self.weights["ceilings"])
        is_its_kind = (shared * self.weights["checks"]).sum(2) >= self.weights["bars"]
        is_its_kind &= shared.sum(2) >= LEAST_SHARED * evidence.sum(2)
        return are_apt & (is_its_kind | [report.is_ordinary for report in self.reports])

    def similarities(self, days: np.ndarray) -> np.ndarray:
        """Return the cosines, [row, report]."""
        parts = np.array_split(days, len(days) // _CHUNK + 1)
        vectors = np.concatenate([vision.encode(np, self.weights, self.images(part)) for part in parts])
        return vectors @ self.weights["reports"].T

    def similar_cases(self, days: np.ndarray) -> list[dict[str, Any] | None]:
        """Return each day's nearest apt report, or None if that is far, or if an ordinary day's report is nearer."""
        cases: list[dict[str, Any] | None] = []
        for cosines in np.where(self.are_apt(days), self.similarities(days), -np.inf):
            report, nearness = self.reports[cosines.argmax()], float(cosines.max())
            about = {"scenario": report.scenarios[0], "stage": report.stage, "origin": report.origin, "caveat": CAVEAT}
            is_given = not report.is_ordinary and nearness >= self.least_similarity
            cases.append({"text": report.text, "similarity": round(nearness, 2), **about} if is_given else None)
        return cases
