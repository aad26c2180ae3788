"""Labelled sessions become a detector. Every fit, however it was asked for, comes through here."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.calibration import Calibration
from conro.encoder.conro import ConRo
from conro.encoder.detector import Detector, Scorer, activities_for
from conro.encoder.evidence import Weights, fit_exits
from conro.encoder.recipe import Recipe
from conro.sessionizer.columns import millis
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels import Verdict, around, in_doubt
from conro.sessionizer.profiles import Context
from conro.sessionizer.progress import Progress

DEFAULT_BUDGET = 0.001
FEWEST_NORMAL = 20
#: A session with a shorter baseline cannot score high, so it says little about where the threshold lies.
MATURE_DAYS = 15
#: However quiet the training data, an alert takes at least this score for each nat of the budget's rarity.
LEAST_EVIDENCE = 0.7
#: With more than this for each nat, and far beyond the bulk, a score is no ordinary one.
SUSPECT_EVIDENCE = 1.0
#: Once there are too many such scores, one that reaches this share of that ceiling marks an incident.
INCIDENT_SHARE = 0.85


@dataclass(frozen=True)
class Trained:
    detector: Detector
    seen: list[str]  # the ids of the sessions that it was fitted on
    incidents: list[str]  # the ids of all that were known to be malicious
    summary: dict[str, float]


def train(
    sessions: pa.Table,
    recipe: Recipe,
    budget: float,
    seed: int,
    progress: Progress,
    weights: Weights | None = None,
    withheld: np.ndarray | None = None,
) -> Trained:
    """Fit on some of the normal sessions and all the malicious ones, and set the threshold on the other normal ones.

    `withheld` marks sessions that must stay unseen. An `alert` with no verdict yet is never fitted as normal.
    """
    order = pc.sort_indices(sessions["session_id"]).to_numpy()  # the model must not depend on how the sessions arrived
    sessions, usable = sessions.take(order), True if withheld is None else ~withheld[order]
    verdicts = sessions["verdict"].to_numpy()
    normal = np.flatnonzero(np.isin(verdicts, (Verdict.UNLABELLED, Verdict.BENIGN)) & ~in_doubt(sessions) & usable)
    malicious = np.flatnonzero((verdicts == Verdict.MALICIOUS) & usable)
    is_open = (verdicts == Verdict.UNLABELLED) & ("alert" in sessions.column_names and sessions["alert"].to_numpy())
    if (count := np.sum(~is_open[normal])) < FEWEST_NORMAL:
        raise InputError(f"too little to train on: {count} normal sessions, and at least {FEWEST_NORMAL} are needed")
    open_alerts, normal = normal[is_open[normal]], np.random.default_rng(seed).permutation(normal[~is_open[normal]])
    share = min(recipe.most_normal, int(len(normal) * (1 - recipe.held_out)))
    fitted = sessions.take(np.append(normal[:share], malicious))

    context, is_malicious = Context.of(fitted), np.arange(len(fitted)) >= share
    scorer = Scorer(ConRo.fit(activities_for(recipe, context), is_malicious, recipe, seed, progress), None)
    if recipe.with_profiles:
        weights = weights or Weights()
        if len(malicious) and recipe.learn_exits:
            # Without the encoder's part, which has learnt these very sessions by heart.
            unaided = weights.parts(context, np.zeros(len(context))).sum(1)
            weights = replace(weights, exits=fit_exits(context, unaided, is_malicious))
        scorer = replace(scorer, weights=weights)

    # The budget says that a few open alerts are false. Without the mildest, each refit would lower the threshold.
    mildest = np.argsort(scorer.scores(Context.of(sessions.take(open_alerts))))[: round(budget * (len(normal) - share))]
    held_out = sessions.take(np.append(normal[share:], open_alerts[mildest]))
    detector, suspected = _calibrated(scorer, held_out, budget)
    summary = {
        "normal": share,
        "malicious": len(malicious),
        "calibrated_on": len(held_out) - suspected,
        "suspected": suspected,
        "left_out": len(sessions) - len(normal) - len(malicious),
        "budget": budget,
        "seed": seed,
        "until": int(millis(sessions["closed"]).max()),
    }
    incidents = sessions["session_id"].filter(verdicts == Verdict.MALICIOUS).to_pylist()
    return Trained(detector, fitted["session_id"].to_pylist(), incidents, summary)


def _calibrated(scorer: Scorer, held_out: pa.Table, budget: float) -> tuple[Detector, int]:
    """The detector, and the number of sessions that were left out as likely incidents."""
    context = Context.of(held_out)
    scores, used = scorer.scores(context), context.spans[:, 1] >= MATURE_DAYS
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
