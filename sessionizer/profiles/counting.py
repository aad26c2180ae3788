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
)
#: With this excess of an intrusion, a session is not held against the account's owner afterwards.
BORROWED_EXCESS = 1.0


class Counted(NamedTuple):
    findings: np.ndarray  # [session, signal] of FINDING, with what the session alone shows
    events: list[np.ndarray]  # for each signal, its events: session by session, and there the weightiest first

    @property
    def is_borrowed(self) -> np.ndarray:
        intrusions = [signal.role == Role.INTRUSION for signal in SIGNALS]
        return self.findings["excess"][:, intrusions].max(1) >= BORROWED_EXCESS


def count_signals(seen: Compared) -> Counted:
    facts = seen.facts
    findings = np.zeros((len(facts.starts), len(SIGNALS)), FINDING)
    findings["team_count"] = findings["team_amount"] = -1
    events = []
    for number, signal in enumerate(SIGNALS):
        is_flow = number < len(FLOWS)
        weights = signal.select(facts if is_flow else seen)
        rows = np.flatnonzero(weights)
        weights = weights[rows].astype(float)
        amounts = signal.amounts(facts, rows) if signal.measure == Measure.TOTAL else np.zeros(len(rows))
        session = facts.session[rows]
        starts = np.flatnonzero(np.diff(session, prepend=-1))
        events.append(rows[np.lexsort((-amounts, -weights, session))])
        if not len(rows):
            continue
        found, present = findings[:, number], session[starts]
        combine = np.add if signal.measure in (Measure.TOTAL, Measure.GATHERED) else np.maximum
        combined = combine.reduceat(weights, starts)
        if signal.measure in _ADDING:
            found["count"][present] = combined
            found["amount"][present] = np.add.reduceat(amounts, starts)
        else:
            found["count"][present] = np.diff(starts, append=len(rows))
            found["excess"][present] = np.log1p(combined) if signal.measure == Measure.GATHERED else combined
        if signal.days:
            found["days_reached"][present] = signal.days(seen)[events[-1][starts]]
        if is_flow:  # The team's level at the first event holds for the session, so that the excess can only grow.
            for stamp in ("team_count", "team_amount"):
                found[stamp][present] = np.where(seen.has_team[rows[starts]], facts.numbers(stamp)[rows[starts]], -1)
    return Counted(findings, events)
