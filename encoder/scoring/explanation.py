"""Why a session scored as it did: the parts of its score, in words."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.detector import Scorer, activities_for
from conro.encoder.scoring.reason import Reason
from conro.encoder.scoring.weights import PARTS
from conro.encoder.scoring.wording import carried_reason, reason_for
from conro.sessionizer.columnar.columns import offsets_of
from conro.sessionizer.profiles.compared import SessionFacts
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.signals import SIGNALS
from conro.sessionizer.profiles.signals.signal import Role
from conro.sessionizer.profiles.tokens import JOIN, Activities

_CARRIED, _LEAVING, _ENCODER = map(PARTS.index, ("carried", "leaving", "encoder"))
#: An act leads the reasons unless its part is smaller than this share of the largest.
_LEADING_SHARE = 0.5
_ACTS = {signal.name for signal in SIGNALS if signal.role != Role.CIRCUMSTANCE}


def explain(scorer: Scorer, sessions: pa.Table, organisation: Organisation) -> list[list[Reason]]:
    """Return a reason for each part that adds to each session's score. Their weights sum to the score.

    The weightiest come first, but what the person did goes before its circumstances.
    """
    context = Context.of(sessions)
    readings, telling = _telling_activities(scorer, activities_for(scorer.conro.recipe, context))
    if not (weights := scorer.weights):
        return [[first, *(reason for reason in rest if reason.weight > 0)] for first, *rest in telling]
    facts = SessionFacts(sessions, organisation)
    parts = weights.parts(context, readings)
    earlier = weights.earlier_evidence(context)
    items = context.items.to_pylist()
    bounds = np.searchsorted(context.session, np.arange(len(sessions) + 1))
    explained = []
    for row, its in enumerate(parts.tolist()):
        reasons = [replace(telling[row][0], weight=its[_ENCODER])]
        for place in range(bounds[row], bounds[row + 1]):
            number = context.signal[place]
            if its[number] > 0:
                reasons.append(reason_for(SIGNALS[number], items[place], its[number], facts, row))
        if its[_CARRIED] > 0:
            place = bounds[row] + np.argmax(earlier[bounds[row] : bounds[row + 1]])
            reasons.append(carried_reason(SIGNALS[context.signal[place]], items[place], its[_CARRIED]))
        if its[_LEAVING] > 0:
            reasons.append(Reason("leaving", "the person is leaving", "a leaver's threshold is lower", its[_LEAVING]))
        explained.append(_in_order(reasons))
    return explained


def _in_order(reasons: list[Reason]) -> list[Reason]:
    reasons = sorted(reasons, key=lambda reason: -reason.weight)
    least = _LEADING_SHARE * reasons[0].weight
    act = next((reason for reason in reasons if reason.signal in _ACTS and reason.weight >= least), reasons[0])
    return [act, *(reason for reason in reasons if reason is not act)]


def _telling_activities(scorer: Scorer, sessions: Activities) -> tuple[np.ndarray, list[list[Reason]]]:
    """Return the encoder's readings, and each session's kinds of activity by how far its reading falls without them."""
    whole = np.split(sessions.tokens, sessions.bounds[1:-1])
    kinds = [np.unique(tokens) for tokens in whole]
    without_each = [
        tokens[tokens != token] if len(its) > 1 else tokens
        for tokens, its in zip(whole, kinds, strict=True)
        for token in its
    ]
    versions = whole + without_each
    bounds = offsets_of(np.array([len(version) for version in versions]))
    readings = scorer.reading(Activities(sessions.names, np.concatenate(versions), bounds))
    firsts = len(whole) + offsets_of(np.array([len(its) for its in kinds]))
    likeness = "like the labelled incidents" if scorer.conro.supervised else "unlike the organisation's usual sessions"

    def reason(row: int, token: int, fall: float) -> Reason:
        action, *rest = sessions.names[token].replace("_", " ").split(JOIN)
        events = np.flatnonzero(whole[row] == token).tolist()
        observed = f"{len(events)} × {action}" + (f" ({', '.join(rest)})" if rest else "")
        return Reason("encoder", observed, f"this makes the session {likeness}", fall, events, len(events))

    telling = []
    for row, its in enumerate(kinds):
        falls = readings[row] - readings[firsts[row] : firsts[row + 1]]
        telling.append([reason(row, its[k], float(falls[k])) for k in np.argsort(-falls, kind="stable")])
    return readings[: len(whole)], telling
