"""Sets a scorer's threshold on normal sessions, among which attacks may hide."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.calibration import Calibration
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.scorer import PaperScorer, Scorer
from conro.encoder.scoring.weights import Weights
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY
from conro.sessionizer.labels.matching import Verdict, around
from conro.sessionizer.profiles.context import Context

FEWEST_NORMAL = 20
#: A session with a shorter baseline than this says little about where the threshold lies.
SETTLED_DAYS = 15
#: However quiet the training data, an alert takes at least this score for each nat of the budget's rarity.
LEAST_EVIDENCE = 0.9
#: With more than this for each nat, and far beyond the bulk, a score with no fitted tails is no ordinary one.
SUSPECT_EVIDENCE = 0.75
#: Two such scores of one person, on different days no further apart than this, are taken for an incident.
EPISODE_DAYS = 14
#: A larger budget asks for alerts on ordinary sessions, so nothing is set aside.
LARGEST_STRICT_BUDGET = 0.01
#: Once verdicts show more false alerts than this many times the budget, the threshold rises.
MOST_OVERRUN = 2.5


def likely_incidents(sessions: pa.Table, budget: float) -> np.ndarray:
    """Mark the unlabelled sessions around attacks that nobody has labelled. An analyst's "benign" overrules that.

    Such attacks would make their signals look common, and set the threshold above themselves. They show as repeated
    scores of one person that lie beyond anything that the bulk leads to. A lone high score stays: innocent people have
    odd days too, and the budget must allow for those.
    """
    context = Context.of(sessions)
    if budget > LARGEST_STRICT_BUDGET or not len(context):
        return np.zeros(len(context), bool)
    scores = Weights().parts(context).sum(1)
    middle, high = np.quantile(scores[_settled(context)], [0.5, 0.9])
    from_bulk = middle + (high - middle) * np.log(0.5 / budget) / np.log(5)  # as if the tail were exponential
    unlabelled = sessions["verdict"].to_numpy() == Verdict.UNLABELLED
    rows = np.flatnonzero(unlabelled & (scores > max(from_bulk, -SUSPECT_EVIDENCE * np.log(budget))))
    users = numbered(sessions["user"])[0][rows]
    days = millis(sessions["start"])[rows] // DAY
    order = np.lexsort((days, users))
    gaps = np.diff(days[order])
    pairs = np.flatnonzero((np.diff(users[order]) == 0) & (gaps > 0) & (gaps <= EPISODE_DAYS))
    repeated = np.zeros(len(context), bool)
    repeated[rows[order[np.append(pairs, pairs + 1)]]] = True
    return around(sessions, repeated) & unlabelled


def calibrated(scorer: Scorer | PaperScorer, held_out: pa.Table, budget: float) -> Detector:
    context = Context.of(held_out)
    calibration = Calibration.fit(scorer.scores(context)[_settled(context)])
    if isinstance(scorer, PaperScorer):
        # With labels, the paper's rule holds: nearer the malicious centre than the normal one.
        return Detector(scorer, calibration, 0.0 if scorer.conro.supervised else calibration.threshold(budget))
    return Detector(scorer, calibration, max(calibration.threshold(budget), _lowest_threshold(budget)))


def after_verdicts(scorer: Scorer, unaided: Detector, normal: pa.Table, budget: float) -> Detector:
    """Return a detector that alerts on as many normal sessions as `unaided` does, which knew no verdict.

    Verdicts thus change which sessions alert, and raise the bar only if the budget was overrun by far. What a benign
    job saves is not spent on other alerts.
    """
    context = Context.of(normal)
    is_settled = _settled(context)
    share = 1 / Calibration.fit(unaided.scorer.scores(context)[is_settled]).rarity(np.array(unaided.threshold))
    without_jobs = replace(scorer, lessons=replace(scorer.lessons, jobs=[]))
    calibration = Calibration.fit(without_jobs.scores(context)[is_settled])
    threshold = calibration.threshold(float(np.clip(share, budget, MOST_OVERRUN * budget)))
    return Detector(scorer, calibration, max(threshold, _lowest_threshold(budget)))


def _lowest_threshold(budget: float) -> float:
    return -LEAST_EVIDENCE * float(np.log(budget))


def _settled(context: Context) -> np.ndarray:
    """Mark the sessions with a settled baseline or, if there are too few, all."""
    settled = context.baseline_days >= SETTLED_DAYS
    return settled if settled.sum() >= FEWEST_NORMAL else np.ones(len(context), bool)
