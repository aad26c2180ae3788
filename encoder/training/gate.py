"""Decides whether a refitted model may take over from the current one."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder import metrics
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.scorer import PaperScorer, Scorer
from conro.encoder.steps.table import Steps
from conro.sessionizer.labels.matching import Verdict, around
from conro.sessionizer.profiles.context import Context

#: With fewer malicious sessions than this, a figure on them is noise.
FEWEST_MALICIOUS = 5
#: A candidate may alert on this many times its budget, since the reference holds attacks that nobody has found.
BUDGET_SLACK = 3
#: The current model found most of the known incidents itself, so it is bound to look a little better on them.
PRECISION_SLACK = 0.05
#: On n malicious sessions, average precision varies by about this over the root of n, so a smaller loss shows nothing.
PRECISION_NOISE = 0.5
LEAST_KEPT = 0.7
LEAST_AUC = 0.7
LEAST_AGREEMENT = 0.5


@dataclass(frozen=True)
class Judgement:
    refusal: str | None
    figures: dict[str, float]


def in_reference(sessions: pa.Table) -> np.ndarray:
    """Mark a quarter of all sessions by their ids. They are the same at every refit, and no refit is fitted on them."""
    return np.isin(pc.utf8_slice_codeunits(sessions["session_id"], -1).to_numpy(), list("0123"))


def judge(
    candidate: Detector,
    current: Detector | None,
    sessions: pa.Table,
    budget: float,
    seen: Collection[str] = (),
    incidents: Collection[str] = (),
) -> Judgement:
    """Judge a candidate. The current model was fitted on `seen`, and knew `incidents` to be malicious.

    Those stay malicious here whatever later verdicts say, so that bad verdicts cannot be their own judge.
    """
    trial = _Trial(candidate, sessions, seen, incidents)
    refusal = trial.fault(budget)
    if not refusal and current and trial.ordinary.any():
        refusal = trial.loss_against(current)
    return Judgement(refusal, trial.figures)


class _Trial:
    def __init__(
        self, candidate: Detector, sessions: pa.Table, seen: Collection[str], incidents: Collection[str]
    ) -> None:
        self.candidate = candidate
        self.context = Context.of(sessions)
        verdicts = sessions["verdict"].to_numpy()
        self.unseen = ~_among(sessions, seen)
        self.labelled = verdicts == Verdict.MALICIOUS
        self.known = self.labelled | _among(sessions, incidents)
        self.reference = in_reference(sessions) & self.unseen
        settled = (verdicts == Verdict.UNLABELLED) & ~sessions["alert"].to_numpy() & ~around(sessions, self.known)
        self.ordinary = self.reference & ~self.known & (settled | (verdicts == Verdict.BENIGN))
        self.scores = candidate.scorer.scores(self.context)
        self.alerts = self.scores > candidate.threshold
        self.figures: dict[str, float] = {
            "ordinary": int(self.ordinary.sum()),
            "malicious": int((self.reference & self.known).sum()),
            "false_alerts": int(self.alerts[self.ordinary].sum()),
        }

    def fault(self, budget: float) -> str | None:
        """Say what is wrong with the candidate in itself."""
        from scipy.stats import poisson

        if not np.isfinite(self.scores).all() or not np.isfinite(self.candidate.threshold):
            return "its scores are not finite"
        if _has_collapsed(self.candidate.scorer, self.context):
            return "its encoder has collapsed: every session looks the same to it"
        false_alerts, ordinary = self.figures["false_alerts"], self.figures["ordinary"]
        if false_alerts > poisson.ppf(0.99, BUDGET_SLACK * budget * max(ordinary, 1)):
            return f"off its budget: it alerts on {false_alerts} of {ordinary:,} ordinary sessions"
        return None

    def loss_against(self, current: Detector) -> str | None:
        """Say in what way the candidate is worse than the current model."""
        # Jobs and routes are learnt from the reference's verdicts too, so the rankings are compared without them.
        new, old = (one.scorer.without_lessons().scores(self.context) for one in (self.candidate, current))
        fresh = self.labelled & self.unseen
        separation = max(self._separation(old, fresh), self._separation(new, self.labelled & self.reference))
        if fresh.sum() >= FEWEST_MALICIOUS and separation < LEAST_AUC:
            return "the verdicts look wrong: neither model can tell the sessions called malicious from ordinary ones"

        caught = self.known & (current.scorer.scores(self.context) > current.threshold)
        if caught.any():
            self.figures["incidents_kept"] = float(self.alerts[caught].mean())
            if self.figures["incidents_kept"] < LEAST_KEPT:
                missed = np.sum(caught & ~self.alerts)
                return f"it misses {missed} of {caught.sum()} known malicious sessions that are caught now"

        if self.figures["malicious"] >= FEWEST_MALICIOUS:
            rows = self.ordinary | (self.reference & self.known)
            ours, theirs = (metrics.average_precision(scores[rows], self.known[rows]) for scores in (new, old))
            self.figures |= {"average_precision": ours, "current_average_precision": theirs}
            is_worse = ours < theirs - max(PRECISION_SLACK, PRECISION_NOISE / np.sqrt(self.figures["malicious"]))
            return f"worse: average precision {ours:.2f} against {theirs:.2f}" if is_worse else None

        # There are too few labels to say which is better, so the two must not differ much in whom they suspect.
        self.figures["agreement"] = float(np.mean(new[old >= np.quantile(old, 0.99)] > np.quantile(new, 0.95)))
        if self.figures["agreement"] < LEAST_AGREEMENT:
            return "it ranks sessions too differently, with too few labels to judge"
        return None

    def _separation(self, scores: np.ndarray, malicious: np.ndarray) -> float:
        rows = malicious | self.ordinary
        return metrics.roc_auc(scores[rows], malicious[rows]) if malicious.sum() >= FEWEST_MALICIOUS else 0.0


def _among(sessions: pa.Table, ids: Collection[str]) -> np.ndarray:
    return pc.is_in(sessions["session_id"], pa.array(list(ids), pa.string())).to_numpy()


def _has_collapsed(scorer: Scorer | PaperScorer, context: Context) -> bool:
    """Tell whether the encoder reads all sessions alike, though they differ."""
    steps = Steps.of(context.sessions)
    if isinstance(scorer, PaperScorer):
        readings = scorer.scores(context)
    elif scorer.encoder:
        readings = scorer.encoder.log_odds(steps)[:, 0]
    else:
        return False
    return bool(np.ptp(readings) < 1e-6 and len(steps.activities[1]) > 1)
