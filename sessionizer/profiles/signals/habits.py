"""Signals of a change in a person's habits: their hours, their days, their sites and their programs."""

import numpy as np

from conro.sessionizer.actions import Action
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.baseline import surprise
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.signals.signal import Measure, Role, Signal

#: What this many colleagues have used in the last few days is no personal interest.
ADOPTED_BY = 16


def _is_own_act(seen: Compared) -> np.ndarray:
    """Mail arrives, and strangers guess passwords, at any hour."""
    return seen.facts.succeeded & ~seen.facts.did(Action.RECEIVE)


def _odd_hour(seen: Compared) -> np.ndarray:
    """A person who has spent days in another country keeps that country's hours."""
    facts = seen.facts
    oddness = surprise(seen.timing.at_hour, seen.timing.baseline_days[:, None]).take(facts.session * 24 + facts.hour)
    return np.where(_is_own_act(seen), oddness, 0)


def _odd_weekday(seen: Compared) -> np.ndarray:
    oddness = np.zeros(len(seen.facts))
    oddness[seen.facts.starts] = surprise(7 * seen.timing.on_weekday, seen.timing.baseline_days)
    return oddness


def _surges(seen: Compared, *kinds: ResourceKind) -> np.ndarray:
    """Give the first use of each subject how much more often than before it is used lately.

    A single use of a new one is next to nothing, and so is one that the organisation has taken up.
    """
    facts = seen.facts
    rows = seen.step_starts[np.isin(facts.kind[seen.step_starts], kinds)]
    lately = seen.subject_recent[rows] / seen.recent_days[rows]
    surge = np.log(lately) + surprise(seen.subject_baseline[rows], seen.baseline_days[rows])
    is_personal = 1 - np.minimum(facts.numbers("colleagues_lately")[rows] / ADOPTED_BY, 1) ** 4
    surges = np.zeros(len(facts))
    surges[rows] = np.maximum(surge, 0) * is_personal
    return surges


HABITS: list[Signal[Compared]] = [
    Signal(
        "new_sites",
        Role.CIRCUMSTANCE,
        lambda seen: _surges(seen, ResourceKind.SITE, ResourceKind.MAIL_ADDRESS),
        ("new site", "new sites"),
        "new or newly frequent sites: {subjects}",
        "they used the first {on_days}",
        Measure.GATHERED,
        days=lambda seen: seen.subject_baseline,
    ),
    Signal(
        "new_programs",
        Role.CIRCUMSTANCE,
        lambda seen: _surges(seen, ResourceKind.PROGRAM),
        ("new program", "new programs"),
        "new or newly frequent programs: {subjects}",
        "they ran the first {on_days}",
        Measure.GATHERED,
        days=lambda seen: seen.subject_baseline,
    ),
    Signal(
        "odd_hour",
        Role.CIRCUMSTANCE,
        _odd_hour,
        ("odd hour", "odd hours"),
        "active between {hour}:00 and {hour}:59",
        "near that hour {on_days}",
        Measure.STRONGEST,
        days=lambda seen: seen.hour_baseline,
    ),
    Signal(
        "odd_weekday",
        Role.CIRCUMSTANCE,
        _odd_weekday,
        ("odd day", "odd days"),
        "at work on a {weekday}",
        "{days} of {baseline} earlier working days were {weekday}s",
        Measure.STRONGEST,
        days=lambda seen: seen.timing.on_weekday[seen.facts.session],
    ),
]
