"""Keeps a report from an alert whose evidence is of another kind.

ReportIT learns to tell incidents from ordinary days, but a false alert is no ordinary day, so it would nearly always
get a report. For each scenario, a linear model therefore learns to tell its alerts from the innocent days that score
highest. It reads only what is unusual for the person, today and lately: what they do every day is no evidence.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.reportit.retriever import Retriever, are_evidence
from conro.sessionizer.labels.matching import Verdict, in_doubt
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.days import FEATURES

LOOK_ALIKES = 400
#: A check lets at least this share of its scenario's alerts in training pass.
PASSING = 0.82
#: If a scenario has fewer alerts than this in training, its highest-scoring sessions stand in for them.
_FEWEST_ALERTS = 10


def with_check(retriever: Retriever, sessions: pa.Table, scores: np.ndarray, threshold: float) -> Retriever:
    """Return the retriever with a check for each report, which is fitted on the labelled sessions.

    The scores should be without lessons, since those lift the very people that training was told of.
    """
    verdicts, scenarios = sessions["verdict"].to_numpy(), pc.utf8_lower(sessions["scenario"]).to_numpy()
    is_innocent = np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions)
    falling = np.argsort(-scores, kind="stable")

    def evidence_of(rows: np.ndarray) -> np.ndarray:
        return Context.of(sessions.take(rows)).days[:, 0] / 255 * are_evidence(FEATURES)

    look_alikes = evidence_of(falling[is_innocent[falling]][:LOOK_ALIKES])
    checks = np.zeros((len(retriever.reports), len(FEATURES)), np.float32)
    ceilings = np.zeros_like(checks)
    bars = np.zeros(len(retriever.reports), np.float32)
    for names in {tuple(report.scenarios) for report in retriever.reports if not report.is_ordinary}:
        incidents = falling[((verdicts == Verdict.MALICIOUS) & np.isin(scenarios, names))[falling]]
        alerts = incidents[: max(np.count_nonzero(scores[incidents] > threshold), _FEWEST_ALERTS)]
        its_reports = [tuple(report.scenarios) == names for report in retriever.reports]
        checks[its_reports], bars[its_reports] = _fit_check(evidence_of(alerts), look_alikes)
        ceilings[its_reports] = evidence_of(alerts).max(0)
    return replace(retriever, weights=retriever.weights | {"checks": checks, "ceilings": ceilings, "bars": bars})


def _fit_check(alerts: np.ndarray, look_alikes: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the direction in which the alerts differ from the look-alikes, and how far along it a day must lie.

    Where a gap parts the two, the bar lies in its middle.
    """
    from sklearn.linear_model import LogisticRegression

    days = np.vstack([alerts, look_alikes])
    is_alert = np.arange(len(days)) < len(alerts)
    direction = LogisticRegression(class_weight="balanced", max_iter=500).fit(days, is_alert).coef_[0]
    least = np.quantile(alerts @ direction, 1 - PASSING)
    return direction, float(min(least, (least + np.max(look_alikes @ direction)) / 2))
