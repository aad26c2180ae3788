"""Signals of a change in a person's habits: their hours, their days, their sites and their programs."""

import numpy as np

from conro.sessionizer.actions import Action
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.baseline import MOST_CERTAIN_DAYS, ORDINARY, surprise
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.familiarity import BASELINE, RECENT
from conro.sessionizer.profiles.signals.accounts import OWN_SHARE
from conro.sessionizer.profiles.signals.signal import Measure, Role, Signal

#: What this many colleagues have used in the last few days is no personal interest. The organisation keeps a sample of
#: 16 users of each thing, and even of what everyone uses, one of those is the person and another is out of the office.
ADOPTED_BY = 14


def _is_own_act(seen: Compared) -> np.ndarray:
    """Mail arrives, and strangers guess passwords, at any hour."""
    return seen.facts.succeeded & ~seen.facts.did(Action.RECEIVE)


def _odd_hour(seen: Compared) -> np.ndarray:
    """A traveller keeps the hours of the country that they are in. Their first day there is still judged."""
    facts = seen.facts
    oddness = surprise(seen.timing.at_hour, seen.timing.baseline_days[:, None]).take(facts.session * 24 + facts.hour)
    is_abroad = (seen.country_days[:, RECENT] > 1) & (seen.country_days[:, BASELINE] < OWN_SHARE * seen.baseline_days)
    return np.where(_is_own_act(seen) & (facts.so_far(is_abroad) == 0), oddness, 0)


def _odd_weekday(seen: Compared) -> np.ndarray:
    oddness = np.zeros(len(seen.facts))
    oddness[seen.facts.starts] = surprise(7 * seen.timing.on_weekday, seen.timing.baseline_days)
    return oddness


def _surges(seen: Compared, among: np.ndarray) -> np.ndarray:
    """Give the first use of each subject how much more often than before the person uses it lately.

    A single use of a new one is next to nothing, and so is one that the organisation has taken up. Someone who meets
    many new things every day has surges by chance, so theirs count for less.
    """
    facts = seen.facts
    rows = seen.step_starts[among[seen.step_starts]]
    lately = seen.subject_recent[rows] / seen.recent_days[rows]
    baseline_days = np.maximum(seen.baseline_days[rows], 1)
    certain_days = np.minimum(baseline_days, MOST_CERTAIN_DAYS)
    before = (seen.subject_baseline[rows] / baseline_days * certain_days + 0.5) / (certain_days + 0.5)
    is_adopted = np.minimum(facts.numbers("colleagues_lately")[rows] / ADOPTED_BY, 1) ** 4
    new_a_day = seen.timing.known_keys / (seen.timing.recent_days + seen.timing.baseline_days)
    surges = np.zeros(len(facts))
    surges[rows] = np.maximum(np.log(lately / before) - ORDINARY, 0) * (1 - is_adopted)
    surges[rows] /= np.maximum(new_a_day, 1)[facts.session[rows]]
    return surges


def _new_sites(seen: Compared) -> np.ndarray:
    """Another organisation's mail domain counts as a site. A private correspondent does not."""
    facts = seen.facts
    is_mail_domain = (facts.kind == ResourceKind.MAIL_ADDRESS.value) & (facts.exposure == Exposure.OUTSIDE.value)
    return _surges(seen, (facts.kind == ResourceKind.SITE.value) | is_mail_domain)


HABITS: list[Signal[Compared]] = [
    Signal(
        "new_sites",
        Role.CIRCUMSTANCE,
        _new_sites,
        ("new site", "new sites"),
        "new or newly frequent sites: {subjects}",
        "they used the first {on_days}",
        Measure.GATHERED,
        days=lambda seen: seen.subject_baseline,
        weight=2.0,
    ),
    Signal(
        "new_programs",
        Role.CIRCUMSTANCE,
        lambda seen: _surges(seen, seen.facts.kind == ResourceKind.PROGRAM.value),
        ("new program", "new programs"),
        "new or newly frequent programs: {subjects}",
        "they ran the first {on_days}",
        Measure.GATHERED,
        weight=0.25,  # The encoder reads the same steps, and tells far better which new programs matter.
        days=lambda seen: seen.subject_baseline,
    ),
    Signal(
        "odd_hour",
        Role.CIRCUMSTANCE,
        _odd_hour,
        ("odd hour", "odd hours"),
        "active between {hour}:00 and {hour}:59, {zone} time",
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
