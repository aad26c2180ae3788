"""The product under the detection protocol: which alerts get a report, and whether it is of the right scenario."""

from typing import Any

import numpy as np
import pyarrow as pa

from conro.encoder.conro.recipe import DEFAULT
from conro.encoder.reportit.fitting import fit
from conro.encoder.reportit.look_alikes import with_check
from conro.encoder.reportit.reports import catalogue
from conro.encoder.reportit.text import Embed
from conro.encoder.training.fitting import DEFAULT_BUDGET, train
from conro.encoder.training.protocol import Trial, splits
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import silently

LABELS = {"30 labels": 10, "all labels": 10**6}


def alerts_of(sessions: pa.Table, labels: str, seed: int, embed: Embed) -> dict[str, Any]:
    """Each alert's true scenario and its report's, both empty for none."""
    true, given = [], []
    for known, tested in splits(sessions, Trial(dict.fromkeys("123", LABELS[labels])), seed):
        detector = train(known, DEFAULT, DEFAULT_BUDGET, seed, silently).detector
        scored = detector.score(tested.filter(tested["counted"]))
        alerts = scored.filter(scored["alert"])
        scores = detector.scorer.without_lessons().scores(Context.of(known))
        retriever = with_check(fit(known, catalogue(), embed, seed, silently), known, scores, detector.threshold)
        cases = retriever.similar_cases(Context.of(alerts).days)
        true += alerts["scenario"].to_pylist()
        given += [case["scenario"] if case else "" for case in cases]
    return {"true": true, "given": given}


def attached_figures(alerts: dict[str, Any]) -> dict[str, float]:
    true, given = np.array(alerts["true"]), np.array(alerts["given"])
    scenarios = sorted(set(true) - {""})
    right = {f"right, scenario {name}": np.mean(given[(true == name) & (given != "")] == name) for name in scenarios}
    return {
        "true alerts": np.sum(true != ""),
        "with a report": np.mean(given[true != ""] != ""),
        "the same, mean of scenarios": np.mean([np.mean(given[true == name] != "") for name in scenarios]),
        **right,
        "right, mean": np.mean(list(right.values())),
        "false alerts": np.sum(true == ""),
        "false ones with a report": np.mean(given[true == ""] != ""),
    }
