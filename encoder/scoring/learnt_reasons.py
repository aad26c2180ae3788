"""The reasons that come from an encoder or from verdicts, in words that an analyst can check in the timeline."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from conro.encoder.conro.model import ConRo
from conro.encoder.scoring.lessons import WATCHED_DAYS
from conro.encoder.scoring.reason import Reason
from conro.encoder.scoring.scorer import PARTS, Reading, Scorer
from conro.encoder.steps.model import StepEncoder
from conro.encoder.steps.table import Steps, in_words
from conro.sessionizer.columnar.columns import offsets_of
from conro.sessionizer.profiles.tokens import JOIN, Activities

_WATCHED, _ROUTE, _ENCODER = map(PARTS.index, ("watched", "route", "encoder"))
#: The encoder's reason names up to this many steps, each with at least this share of the strongest one's effect.
_MOST_STEPS = 6
_LEAST_EFFECT = 0.25
_LIKENESS = {
    "impostor": "the session looks more like somebody else's work than theirs",
    "theft": "the session resembles a theft of data",
    "confirmed": "the session resembles confirmed incidents",
}


def learnt_reasons(scorer: Scorer, reading: Reading) -> list[list[Reason]]:
    """Return the reasons for the parts of each session's score that the encoder and the lessons add."""
    parts, steps = reading.parts, reading.steps
    reasons: list[list[Reason]] = [[] for _ in parts]
    for row in np.flatnonzero(parts[:, _WATCHED] > 0):
        usual = f"their acts count more for {WATCHED_DAYS} days after it"
        weight = float(parts[row, _WATCHED])
        reasons[row].append(Reason("watched", "an earlier incident of theirs was confirmed", usual, weight))
    for number, route in enumerate(scorer.lessons.routes):
        rows = np.flatnonzero((reading.route == number) & (parts[:, _ROUTE] > 0))
        on_route = np.flatnonzero(reading.route_finder.steps_on(route)) if len(rows) else rows
        for row in rows:
            events = steps.rows["first_event"][on_route[steps.session[on_route] == row]].tolist()
            reasons[row].append(Reason("route", route.description, route.record, route.lift, events, len(events)))
    places = reading.encoded[parts[steps.session[reading.encoded], _ENCODER] > 0]
    if scorer.encoder and len(places):
        rows = np.unique(steps.session[places])
        for row, reason in zip(rows, _encoder_reasons(scorer.encoder, steps.only(places)), strict=True):
            reasons[row].append(replace(reason, weight=float(parts[row, _ENCODER])))
    return reasons


def _encoder_reasons(encoder: StepEncoder, steps: Steps) -> Iterator[Reason]:
    """Name the steps that matter most in each session. The reasons have no weight yet."""
    effects, kinds = encoder.effects(steps)
    is_checkable = steps.has_subject | steps.is_way_out  # A logon or a logoff tells an analyst nothing.
    effects[~is_checkable & steps.any(is_checkable)[steps.session]] = -np.inf
    for (first, end), kind in zip(pairwise(steps.bounds), kinds, strict=True):
        strongest = first + np.argsort(-effects[first:end], kind="stable")[:_MOST_STEPS]
        greatest = effects[strongest[0]]
        yield _reason_from(steps, strongest[effects[strongest] >= min(_LEAST_EFFECT * greatest, greatest)], kind)


def _reason_from(steps: Steps, chosen: np.ndarray, kind: str) -> Reason:
    codes, activities = steps.activities
    named = steps.rows[chosen[steps.has_subject[chosen]]]
    usual = _LIKENESS[kind]
    if len(named):
        low, high = named["baseline_days"].min(), named["baseline_days"].max()
        days = f"{high}" if low == high else f"{low} to {high}"
        which = "that" if len(named) == 1 else "each"
        usual = f"they used {which} on {days} of {named['baseline_span'][0]} earlier working days, and {usual}"
    rows = steps.rows[chosen]
    observed = in_words(activities[code] for code in codes[np.sort(chosen)])
    return Reason("encoder", observed, usual, 0, rows["first_event"].tolist(), float(rows["events"].sum()))


def paper_reasons(conro: ConRo, sessions: Activities) -> list[list[Reason]]:
    """Return each session's kinds of activity, by how far its score falls without them."""
    whole = np.split(sessions.tokens, sessions.bounds[1:-1])
    kinds = [np.unique(tokens) for tokens in whole]
    without_each = [
        tokens[tokens != token] if len(its) > 1 else tokens
        for tokens, its in zip(whole, kinds, strict=True)
        for token in its
    ]
    versions = whole + without_each
    bounds = offsets_of(np.array([len(version) for version in versions]))
    scores = conro.margin(Activities(sessions.names, np.concatenate(versions), bounds))
    firsts = len(whole) + offsets_of(np.array([len(its) for its in kinds]))
    likeness = "like the labelled incidents" if conro.supervised else "unlike the organisation's usual sessions"

    def reason(row: int, token: int, fall: float) -> Reason:
        action, *rest = sessions.names[token].replace("_", " ").split(JOIN)
        events = np.flatnonzero(whole[row] == token).tolist()
        observed = f"{len(events)} × {action}" + (f" ({', '.join(rest)})" if rest else "")
        return Reason("encoder", observed, f"this makes the session {likeness}", fall, events, len(events))

    explained = []
    for row, its in enumerate(kinds):
        falls = scores[row] - scores[firsts[row] : firsts[row + 1]]
        first, *rest = (reason(row, its[k], float(falls[k])) for k in np.argsort(-falls, kind="stable"))
        explained.append([first, *(one for one in rest if one.weight > 0)])
    return explained
