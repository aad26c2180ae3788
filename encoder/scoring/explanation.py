"""Why a session scored as it did: the parts of its score, in words."""

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.learnt_reasons import learnt_reasons, paper_reasons
from conro.encoder.scoring.reason import Reason
from conro.encoder.scoring.scorer import PaperScorer, Scorer, plain_activities
from conro.encoder.scoring.weights import PARTS
from conro.encoder.scoring.wording import carried_reason, reason_for
from conro.sessionizer.profiles.compared import SessionFacts
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.signals import SIGNALS
from conro.sessionizer.profiles.signals.signal import Role

_CARRIED, _LEAVING = map(PARTS.index, ("carried", "leaving"))
#: An act leads the reasons unless its part is smaller than this share of the largest.
_LEADING_SHARE = 0.5
_NOTHING = Reason("encoder", "nothing unusual", "the session is like their others", 0.0)
_ACTS = {signal.name for signal in SIGNALS if signal.role != Role.CIRCUMSTANCE}


def explain(scorer: Scorer | PaperScorer, sessions: pa.Table, organisation: Organisation) -> list[list[Reason]]:
    """Return a reason for each part that adds to each session's score. Their weights sum to the score.

    The weightiest come first, but what the person did goes before its circumstances.
    """
    context = Context.of(sessions)
    if isinstance(scorer, PaperScorer):
        return paper_reasons(scorer.conro, plain_activities(context))
    facts = SessionFacts(sessions, organisation)
    reading = scorer.read(context)
    earlier = scorer.weights.earlier_evidence(context)
    items = context.items.to_pylist()
    bounds = np.searchsorted(context.session, np.arange(len(sessions) + 1))
    explained = []
    for row, (its, reasons) in enumerate(zip(reading.parts.tolist(), learnt_reasons(scorer, reading), strict=True)):
        for place in range(bounds[row], bounds[row + 1]):
            number = context.signal[place]
            if its[number] > 0:
                reasons.append(reason_for(SIGNALS[number], items[place], its[number], facts, row))
        if its[_CARRIED] > 0:
            place = bounds[row] + np.argmax(earlier[bounds[row] : bounds[row + 1]])
            reasons.append(carried_reason(SIGNALS[context.signal[place]], items[place], its[_CARRIED]))
        if its[_LEAVING] > 0:
            reasons.append(Reason("leaving", "the person is leaving", "a leaver's threshold is lower", its[_LEAVING]))
        explained.append(_in_order(reasons or [_NOTHING]))
    return explained


def _in_order(reasons: list[Reason]) -> list[Reason]:
    reasons = sorted(reasons, key=lambda reason: -reason.weight)
    least = _LEADING_SHARE * reasons[0].weight
    act = next((reason for reason in reasons if reason.signal in _ACTS and reason.weight >= least), reasons[0])
    return [act, *(reason for reason in reasons if reason is not act)]
