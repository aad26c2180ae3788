"""Why a session scored as it did: the largest parts of its score."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.detector import Scorer, activities_for
from conro.encoder.scoring.reason import Reason
from conro.encoder.scoring.weights import PARTS
from conro.encoder.scoring.wording import NOUNS, Wording
from conro.sessionizer.columnar.columns import offsets_of
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.departures import SIGNALS
from conro.sessionizer.profiles.facts import Organisation, facts_of
from conro.sessionizer.profiles.tokens import JOIN, Activities

MOST_REASONS = 5
#: A smaller share of the score is not worth an analyst's reading.
LEAST_SHARE = 0.04


def explain(scorer: Scorer, sessions: pa.Table, organisation: Organisation) -> list[list[Reason]]:
    """The reasons for each session's score, the weightiest first."""
    context, facts = Context.of(sessions), facts_of(sessions, organisation)
    readings, telling = _telling_activities(scorer, activities_for(scorer.conro.recipe, context))
    if not (weights := scorer.weights):
        return [[next(its), *islice((one for one in its if one.weight > 0), MOST_REASONS - 1)] for its in telling]
    explained, wording, parts = [], Wording(context, facts), weights.parts(context, readings)
    carried = (context.carried * weights.vector).tolist()
    for row, (its, least) in enumerate(zip(parts.tolist(), (LEAST_SHARE * parts.sum(1)).tolist(), strict=True)):
        most_telling = next(telling[row])
        reasons = [replace(most_telling, weight=weights.encoder * most_telling.weight)]
        for name, part in zip(PARTS, its, strict=True):
            if part > least and name == "carried":
                reasons.append(_carried(carried[row], part))
            elif part > least and name != "encoder":
                observed, usual, events = wording.signal(name, row)
                reasons.append(Reason(name, observed, usual, part, events))
        first, *rest = sorted(reasons, key=lambda reason: -reason.weight)
        explained.append([first, *(reason for reason in rest if reason.weight > least)][:MOST_REASONS])
    return explained


def _telling_activities(scorer: Scorer, sessions: Activities) -> tuple[np.ndarray, list[Iterator[Reason]]]:
    """The encoder's readings; and each session's kinds of activity, by how far its reading falls without them."""
    whole = np.split(sessions.tokens, sessions.bounds[1:-1])
    kinds = [sorted(set(tokens.tolist())) for tokens in whole]
    versions = whole + [
        tokens[tokens != token] if len(its) > 1 else tokens
        for tokens, its in zip(whole, kinds, strict=True)
        for token in its
    ]
    bounds = offsets_of(np.array([len(version) for version in versions]))
    readings = scorer.reading(Activities(sessions.names, np.concatenate(versions), bounds))
    firsts = len(whole) + offsets_of(np.array([len(its) for its in kinds]))
    usual = "like the labelled incidents" if scorer.conro.supervised else "unlike the organisation's usual sessions"

    def telling(row: int) -> Iterator[Reason]:
        falls = (readings[row] - readings[firsts[row] : firsts[row + 1]]).tolist()
        for k in sorted(range(len(falls)), key=falls.__getitem__, reverse=True):
            action, *rest = sessions.names[kinds[row][k]].replace("_", " ").split(JOIN)
            events = (whole[row] == kinds[row][k]).nonzero()[0].tolist()
            observed = f"{len(events)} × {action}" + (f" ({', '.join(rest)})" if rest else "")
            yield Reason("encoder", observed, f"this makes the session {usual}", falls[k], events)

    return readings[: len(whole)], list(map(telling, range(len(whole))))


def _carried(shares: list[float], weight: float) -> Reason:
    largest = sorted(range(len(shares)), key=shares.__getitem__, reverse=True)[:3]
    names = [NOUNS[SIGNALS[k]][1] for k in largest if shares[k] >= shares[largest[0]] / 4]
    return Reason("carried", f"recent sessions were unusual too ({', '.join(names)})", "usually they are not", weight)
