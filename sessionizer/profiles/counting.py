"""Counts every signal in each session."""

from typing import NamedTuple

import numpy as np

from conro.sessionizer.profiles.baseline import DAILY_LARGEST, DAILY_TOTAL, FINDING, OF_SESSION, Rules
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.signals import FLOWS, SIGNALS
from conro.sessionizer.profiles.signals.signal import Measure, Role

_ADDING = {Measure.TOTAL: DAILY_TOTAL, Measure.LARGEST: DAILY_LARGEST}
RULES = Rules(
    np.array([_ADDING.get(signal.measure, OF_SESSION) for signal in SIGNALS]),
    np.array([(signal.least_count, signal.least_amount) for signal in SIGNALS], float),
    np.array([signal.from_first_day for signal in SIGNALS]),
    np.array([signal.role == Role.INTRUSION for signal in SIGNALS]),
)


class Counted(NamedTuple):
    findings: np.ndarray  # [session, signal] of FINDING, with what the session alone shows
    events: list[np.ndarray]  # for each signal, its events: session by session, and there the weightiest first
    is_judged: np.ndarray  # [session, signal]


def count_signals(seen: Compared) -> Counted:
    facts = seen.facts
    findings = np.zeros((len(facts.starts), len(SIGNALS)), FINDING)
    findings["team_count"] = findings["team_amount"] = -1
    is_judged = np.zeros(findings.shape, bool)
    events = []
    for number, signal in enumerate(SIGNALS):
        is_flow = number < len(FLOWS)
        weights = signal.select(facts if is_flow else seen)
        rows = np.flatnonzero(weights.astype(bool, copy=False))  # numpy searches flags far sooner than numbers.
        if not len(rows):
            events.append(rows)
            continue
        weights = weights[rows].astype(float)
        amounts = signal.amounts(facts, rows) if signal.measure == Measure.TOTAL else np.zeros(len(rows))
        session = facts.session[rows]
        starts = np.flatnonzero(np.diff(session, prepend=-1))
        ranked = rows[np.lexsort((-amounts, -weights, session))]
        events.append(ranked[signal.only_if(seen)[ranked]] if signal.only_if else ranked)
        is_judged[facts.session[events[-1]], number] = True
        found = findings[:, number]
        present = session[starts]
        combine = np.add if signal.measure in (Measure.TOTAL, Measure.GATHERED) else np.maximum
        combined = combine.reduceat(weights, starts)
        if signal.measure in _ADDING:
            found["count"][present] = combined
            found["amount"][present] = np.add.reduceat(amounts, starts)
        else:
            found["count"][present] = np.diff(starts, append=len(rows))
            found["excess"][present] = np.log1p(combined) if signal.measure == Measure.GATHERED else combined
        if signal.days:
            found["days_reached"][present] = signal.days(seen)[ranked[starts]]
        if is_flow:  # The team's level at the first event holds for the session, so that the excess can only grow.
            for stamp in ("team_count", "team_amount"):
                found[stamp][present] = np.where(seen.has_team[rows[starts]], facts.numbers(stamp)[rows[starts]], -1)
    return Counted(findings, events, is_judged)
