"""Decides whether a refitted model may take over from the current one."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder import metrics
from conro.encoder.scoring.detector import Detector, activities_for
from conro.sessionizer.labels.matching import Verdict, around
from conro.sessionizer.profiles.context import Context

#: With fewer malicious sessions than this, a figure on them is noise.
FEWEST_MALICIOUS = 5
#: A candidate may alert on this many times its budget, since the reference holds attacks that nobody has found.
BUDGET_SLACK = 3
#: The current model found most of the known incidents itself, so it is bound to look a little better on them.
PRECISION_SLACK, LEAST_KEPT = 0.05, 0.7
LEAST_AUC = 0.7


@dataclass(frozen=True)
class Judgement:
    refusal: str | None
    figures: dict[str, float]


def in_reference(sessions: pa.Table) -> np.ndarray:
    """Mark the reference sessions, which no refit sees. They are a quarter of all, chosen by id, and never change."""
    return np.isin(pc.utf8_slice_codeunits(sessions["session_id"], -1).to_numpy(), list("0123"))


def judge(
    candidate: Detector,
    current: Detector | None,
    sessions: pa.Table,
    budget: float,
    seen: Collection[str] = (),
    incidents: Collection[str] = (),
) -> Judgement:
    """`seen` is what the current model was fitted on, and `incidents` what was known to be malicious then.

    Those stay malicious here whatever later verdicts say, so that bad verdicts cannot be their own judge.
    """
    from scipy.stats import poisson

    def among(ids: Collection[str]) -> np.ndarray:
        return pc.is_in(sessions["session_id"], pa.array(list(ids), pa.string())).to_numpy()

    verdicts, context = sessions["verdict"].to_numpy(), Context.of(sessions)
    labelled, unseen = verdicts == Verdict.MALICIOUS, ~among(seen)
    known, reference = labelled | among(incidents), in_reference(sessions) & unseen
    settled = (verdicts == Verdict.UNLABELLED) & ~sessions["alert"].to_numpy() & ~around(sessions, known)
    ordinary = reference & ~known & (settled | (verdicts == Verdict.BENIGN))
    scores = candidate.scorer.scores(context)
    alerts = scores > candidate.threshold
    figures: dict[str, float] = {"ordinary": int(ordinary.sum()), "malicious": int((reference & known).sum())}
    figures["false_alerts"] = int(alerts[ordinary].sum())

    def verdict(refusal: str | None) -> Judgement:
        return Judgement(refusal, figures)

    if not np.isfinite(scores).all() or not np.isfinite(candidate.threshold):
        return verdict("its scores are not finite")
    activities = activities_for(candidate.scorer.conro.recipe, context)
    if np.ptp(candidate.scorer.conro.distances(activities)[:, 0]) < 1e-6 and len(activities.names) > 1:
        return verdict("its encoder has collapsed: every session looks the same to it")
    if figures["false_alerts"] > poisson.ppf(0.99, BUDGET_SLACK * budget * max(ordinary.sum(), 1)):
        return verdict(
            f"off its budget: it alerts on {figures['false_alerts']} of {ordinary.sum():,} ordinary sessions"
        )
    if current is None or not ordinary.any():
        return verdict(None)

    before = current.scorer.scores(context)

    def separation(values: np.ndarray, bad: np.ndarray) -> float:
        return metrics.roc_auc(values[bad | ordinary], bad[bad | ordinary]) if bad.sum() >= FEWEST_MALICIOUS else 0.0

    if (labelled & unseen).sum() >= FEWEST_MALICIOUS and max(
        separation(before, labelled & unseen), separation(scores, labelled & reference)
    ) < LEAST_AUC:
        return verdict(
            "the verdicts look wrong: neither model can tell the sessions called malicious from ordinary ones"
        )
    if (caught := known & (before > current.threshold)).any():
        figures["incidents_kept"] = float(alerts[caught].mean())
        if figures["incidents_kept"] < LEAST_KEPT:
            return verdict(
                f"it misses {(~alerts[caught]).sum()} of {caught.sum()} known malicious sessions that are caught now"
            )
    if figures["malicious"] >= FEWEST_MALICIOUS:
        rows = ordinary | (reference & known)
        new, old = (metrics.average_precision(values[rows], known[rows]) for values in (scores, before))
        figures |= {"average_precision": new, "current_average_precision": old}
        return verdict(f"worse: average precision {new:.2f} against {old:.2f}" if new < old - PRECISION_SLACK else None)
    # Too few labels to say which is better, so it must not differ much in whom it suspects.
    figures["agreement"] = float(np.mean(scores[before >= np.quantile(before, 0.99)] > np.quantile(scores, 0.95)))
    return verdict(
        "it ranks sessions too differently, with too few labels to judge" if figures["agreement"] < 0.5 else None
    )
