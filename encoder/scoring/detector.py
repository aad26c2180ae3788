"""A trained detector: it scores described sessions, and needs nothing else."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.encoder.reportit.retriever import Retriever
from conro.encoder.scoring.calibration import Calibration
from conro.encoder.scoring.scorer import PaperScorer, Scorer
from conro.sessionizer.profiles.context import Context


@dataclass(frozen=True)
class Detector:
    scorer: Scorer | PaperScorer
    calibration: Calibration
    threshold: float
    retriever: Retriever | None = None

    def score(self, sessions: pa.Table) -> pa.Table:
        """Return the sessions with their scores. One ordinary session in `rarity` scores as high.

        `firm_score` is the part of the score that more events can only raise. It is never above the score, so an open
        session whose firm score passes the threshold will alert when it closes.
        """
        reading = self.scorer.read(Context.of(sessions))
        scores = reading.scores
        added = {
            "score": scores,
            "firm_score": reading.firm_scores,
            "rarity": self.calibration.rarity(scores),
            "alert": scores > self.threshold,
            "unknown_events": reading.unknown_events.astype(np.int32),
        }
        for name, values in added.items():
            sessions = sessions.append_column(name, pa.array(values))
        return sessions
