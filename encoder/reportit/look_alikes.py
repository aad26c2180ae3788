"""Keeps reports from false alerts.

ReportIT learns to tell incidents from ordinary days, but a false alert is no ordinary day, so it would nearly always
get a report. A linear model therefore learns to tell the known incidents from the innocent days that score highest.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.encoder.reportit.retriever import Retriever
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.profiles.context import Context

LOOK_ALIKES = 400
#: The check lets this share of training's true alerts pass.
PASSING = 0.92
#: With fewer true alerts than this in training, the highest-scoring incidents stand in for them.
_FEWEST_ALERTS = 10


def with_check(retriever: Retriever, sessions: pa.Table, scores: np.ndarray, threshold: float) -> Retriever:
    """Return the retriever with a check that is fitted on the labelled sessions and their scores."""
    from sklearn.linear_model import LogisticRegression

    verdicts = sessions["verdict"].to_numpy()
    is_innocent = np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions)
    falling = np.argsort(-scores, kind="stable")
    look_alikes = falling[is_innocent[falling]][:LOOK_ALIKES]
    incidents = falling[verdicts[falling] == Verdict.MALICIOUS]
    today = Context.of(sessions.take(np.append(incidents, look_alikes))).days[:, 0] / 255
    is_incident = np.arange(len(today)) < len(incidents)
    direction = LogisticRegression(class_weight="balanced", max_iter=500).fit(today, is_incident).coef_[0]
    alerts = max(np.count_nonzero(scores[incidents] > threshold), min(_FEWEST_ALERTS, len(incidents)))
    least = np.quantile(today[:alerts] @ direction, 1 - PASSING)
    check = {"check": direction.astype(np.float32), "check_bias": np.array([-least], np.float32)}
    return replace(retriever, weights=retriever.weights | check)
