"""Sets a scorer's threshold on normal sessions, among which attacks may hide."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.calibration import Calibration, steadied
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.scorer import PaperScorer, Scorer
from conro.encoder.scoring.tails import TRUSTED_RANK
from conro.encoder.scoring.weights import Weights
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY
from conro.sessionizer.labels.matching import Verdict, around
from conro.sessionizer.profiles.context import Context

FEWEST_NORMAL = 20
#: A session with a shorter baseline than this says little about where the threshold lies.
SETTLED_DAYS = 15
#: With more than this for each nat of the budget's rarity, and far beyond the bulk, a score with no fitted tails is no
#: ordinary one.
SUSPECT_EVIDENCE = 0.75
#: The bulk is described by the score that this share of the sessions passes. Attacks are too few to move it.
BULK_SHARE = 0.2
#: The highest few scores may be attacks that nobody has found, so they count as no more than this for each nat.
MOST_TRUSTED_EVIDENCE = 1.5
#: Two such scores of one person, on different days no further apart than this, are taken for an incident.
EPISODE_DAYS = 14
#: A larger budget asks for alerts on ordinary sessions, so nothing is set aside.
LARGEST_STRICT_BUDGET = 0.01
#: Once verdicts show more false alerts than this many times the budget, the threshold rises.
MOST_OVERRUN = 2.5
#: Lessons are learnt from the very sessions that the threshold is measured on, so they cause more false alerts later
#: than they do there. This share of the allowed ones is held back for each confirmed person, up to a limit.
RESERVE_A_PERSON = 0.05
MOST_RESERVE = 1 / 3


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
    # Innocent scores have a heavier tail than an exponential one through the bulk, hence the square of the budget.
    from_bulk = np.quantile(scores[_settled(context)], 1 - BULK_SHARE) * np.log(budget**2) / np.log(BULK_SHARE)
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


def calibrated(scorer: Scorer | PaperScorer, normal: pa.Table, budget: float) -> Detector:
    context = Context.of(normal)
    if isinstance(scorer, PaperScorer):
        calibration = Calibration.fit(scorer.scores(context)[_settled(context)])
        # With labels, the paper's rule holds: nearer the malicious centre than the normal one.
        return Detector(scorer, calibration, 0.0 if scorer.conro.supervised else calibration.threshold(budget))
    calibration = _calibration(scorer, context, budget)
    return Detector(scorer, calibration, _steadied(calibration.threshold(budget), context, budget))


def after_verdicts(scorer: Scorer, unaided: Detector, normal: pa.Table, budget: float) -> Detector:
    """Return a detector that alerts on no more normal sessions than `unaided` does, which knew no verdict.

    The bar rises only to pay for the lessons, or if the budget was overrun by far. What a benign job or a lowered
    weight saves is not spent on other alerts.
    """
    context = Context.of(normal)
    share = 1 / _calibration(unaided.scorer, context, budget).rarity(np.array(unaided.threshold))
    without_jobs = replace(scorer, lessons=replace(scorer.lessons, jobs=[]))
    calibration = _calibration(without_jobs, context, budget)
    reserve = min(RESERVE_A_PERSON * len({user for user, _ in scorer.lessons.confirmed}), MOST_RESERVE)
    measured = calibration.threshold(float(np.clip(share, budget, MOST_OVERRUN * budget)) * (1 - reserve))
    return Detector(scorer, calibration, max(measured, unaided.threshold))


def _calibration(scorer: Scorer | PaperScorer, context: Context, budget: float) -> Calibration:
    """One loud attack would stretch the whole tail. Where many sessions are loud, the organisation is like that."""
    scores = scorer.scores(context)[_settled(context)]
    trusted = np.sort(scores)[-TRUSTED_RANK:][0]
    return Calibration.fit(np.minimum(scores, max(trusted, -MOST_TRUSTED_EVIDENCE * np.log(budget))))


def _steadied(measured: float, context: Context, budget: float) -> float:
    """Sessions with short baselines score lower than later ones will, so they can only raise the threshold."""
    settled = int(np.sum(context.baseline_days >= SETTLED_DAYS))
    threshold = steadied(measured, settled, budget)
    return threshold if settled >= FEWEST_NORMAL else max(threshold, measured)


def _settled(context: Context) -> np.ndarray:
    """Mark the sessions with a settled baseline or, if there are too few, all."""
    settled = context.baseline_days >= SETTLED_DAYS
    return settled if settled.sum() >= FEWEST_NORMAL else np.ones(len(context), bool)
