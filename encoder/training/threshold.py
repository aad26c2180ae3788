"""Where a scorer's threshold lies, going by normal sessions that may hide attacks."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.calibration import Calibration
from conro.encoder.scoring.detector import Detector, Scorer
from conro.sessionizer.labels.matching import Verdict, around
from conro.sessionizer.profiles.context import Context

FEWEST_NORMAL = 20
#: A session with a shorter baseline cannot score high, so it says little about where the threshold lies.
MATURE_DAYS = 15
#: However quiet the training data, an alert takes at least this score for each nat of the budget's rarity.
LEAST_EVIDENCE = 0.9
#: With more than this for each nat, and far beyond the bulk, a score is no ordinary one.
SUSPECT_EVIDENCE = 1.3
#: Once there are too many such scores, one that reaches this share of that ceiling marks an incident.
INCIDENT_SHARE = 0.85


def calibrated(scorer: Scorer, held_out: pa.Table, budget: float) -> tuple[Detector, int]:
    """The detector, and the number of sessions that were left out as likely incidents."""
    context = Context.of(held_out)
    scores, used = scorer.scores(context), context.baseline_days >= MATURE_DAYS
    used |= used.sum() < FEWEST_NORMAL
    calibration, nats = Calibration.fit(scores[used]), -float(np.log(budget))
    if not scorer.weights:  # with labels, the paper's rule: nearer the malicious centre than the normal one
        return Detector(scorer, calibration, 0.0 if scorer.conro.supervised else calibration.threshold(budget)), 0

    # Attacks that nobody has labelled would set the threshold above themselves. They show as more scores than the
    # budget allows beyond anything that the bulk leads to; an analyst's "benign" overrules that.
    unaided = replace(scorer.weights, exits={}).parts(context, np.zeros(len(scores))).sum(1)  # labels split the bulk
    middle, high = np.quantile(unaided[used], [0.5, 0.9])
    ceiling = max(SUSPECT_EVIDENCE * nats, middle + (high - middle) * np.log(0.5 / budget) / np.log(5))
    unlabelled, suspected = held_out["verdict"].to_numpy() == Verdict.UNLABELLED, np.zeros(len(scores), bool)
    least = LEAST_EVIDENCE * nats
    if budget <= 0.01 and calibration.threshold(budget) > ceiling:
        suspected = around(held_out, (scores > INCIDENT_SHARE * ceiling) & unlabelled) & unlabelled & used
        suspected &= (used & ~suspected).sum() >= FEWEST_NORMAL
        calibration = Calibration.fit(scores[used & ~suspected])
        # The suspects may be innocent, and labels lift innocent scores too: so go no lower than what marked them.
        least = ceiling * (1 if scorer.conro.supervised else INCIDENT_SHARE)
    return Detector(scorer, calibration, max(calibration.threshold(budget), float(least))), int(suspected.sum())
