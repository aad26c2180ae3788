"""Makes thefts up, by splicing other people's real steps into ordinary sessions.

One unusual step is an everyday thing, so each theft has more to it: a second step that fits, a place that few may
use, or earlier days on which the person did the same.
"""

from typing import NamedTuple

import numpy as np

from conro.encoder.steps.pasts import Pasts
from conro.encoder.steps.table import Steps
from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import LEAST_FILE_BYTES
from conro.sessionizer.profiles.organisation import ORGANISATION_SAMPLE

#: These are the shares of three patterns. Another team's data leaves by a way out that is rare for the person; they
#: pry into a place that few colleagues use; or they begin to send files to a personal destination.
_PATTERNS = {"carrying off": 0.5, "prying": 0.25, "leaking": 0.25}
#: A spliced step moves up to this many times as much as the real step that it copies.
_MOST_GROWTH = 4
#: A thief reads or takes at least this many files.
_FEWEST_FILES = 3
#: A thief's days lie up to this many working days apart.
_LONGEST_GAP = 3


class _Choice(NamedTuple):
    """How a step is chosen. Of some that are drawn, the one that is least usual for the host is used."""

    draws: int
    goes_on: float  # the probability of one more earlier day with the same step
    popularity: float = 0  # Use by everyone weighs as much as use on this share of the host's own days.


_UNUSUAL = _Choice(draws=3, goes_on=0.5)
_RESTRICTED = _Choice(draws=8, goes_on=0.5, popularity=0.02)
_REPEATED = _Choice(draws=3, goes_on=0.7, popularity=0.02)


class _Spliced(NamedTuple):
    rows: np.ndarray
    theft: np.ndarray  # the theft to which each row belongs


def thefts(pasts: Pasts, ordinary: np.ndarray, count: int, random: np.random.Generator) -> Steps:
    """Return up to `count` made-up thefts. A pattern for which the logs have no steps is left out."""
    steps, rows = pasts.steps, pasts.steps.rows
    hosts = random.choice(ordinary, count)
    pattern = random.choice(len(_PATTERNS), count, p=list(_PATTERNS.values()))
    carrying_off, prying, leaking = (np.flatnonzero(pattern == number) for number in range(len(_PATTERNS)))
    is_ordinary = np.isin(steps.session, ordinary)

    def spliced(is_material: np.ndarray, theft: np.ndarray, choice: _Choice) -> _Spliced:
        material = np.flatnonzero(is_material & is_ordinary)
        if not len(material):
            return _Spliced(rows[:0], theft[:0])
        return _Spliced(_unusual_steps(pasts, material, hosts[theft], choice, random), theft)

    moves_file = steps.is_way_out & ((rows["amount"] >= LEAST_FILE_BYTES) | (rows["action"] == Action.COPY_TO_DRIVE))
    once_or_twice = carrying_off.repeat(random.integers(1, 3, len(carrying_off)))
    taken = spliced(steps.gathers & steps.in_class(ActionClass.TAKE), once_or_twice, _UNUSUAL)
    # Where the logs show nothing being taken, a way out alone would make a thief of everyone who uses a drive.
    sent = spliced(moves_file, np.unique(taken.theft), _UNUSUAL)
    gathered = np.bincount(taken.theft, taken.rows["amount"], count)[sent.theft]
    sent.rows["amount"] = np.where((gathered > 0) & (sent.rows["amount"] > 0), gathered, sent.rows["amount"])
    needs_drive = sent.theft[sent.rows["action"] == Action.COPY_TO_DRIVE]
    parts = [
        taken,
        sent,
        spliced(rows["action"] == Action.CONNECT, needs_drive, _UNUSUAL),
        spliced(steps.gathers, prying, _RESTRICTED),
        spliced(moves_file & (rows["exposure"] == Exposure.PERSONAL), leaking, _REPEATED),
    ]
    added, theft = (np.concatenate(field) for field in zip(*parts, strict=True))
    base = pasts.own(hosts)
    return base.regrouped(np.append(base.rows, added), np.append(base.session, theft)).take(np.unique(theft))


def look_alikes(ordinary: Steps) -> Steps:
    """Return the ordinary sessions in which a person both reads data and takes a way out that are not their habit."""
    is_unusual = ~ordinary.is_habit
    is_alike = ordinary.any(ordinary.gathers & is_unusual) & ordinary.any(ordinary.is_way_out & is_unusual)
    return ordinary.take(np.flatnonzero(is_alike))


def _unusual_steps(
    pasts: Pasts, material: np.ndarray, hosts: np.ndarray, choice: _Choice, random: np.random.Generator
) -> np.ndarray:
    """Return one of the steps in `material` for each host session: one that its user and their team seldom do."""
    kind = pasts.steps.general_activities[0][material]
    odds = 1 / np.sqrt(np.bincount(kind)[kind])  # The rarer kinds of step, such as a copy to a drive, get their turn.
    places = random.choice(material, len(hosts) * choice.draws, p=odds / odds.sum())
    drawn = pasts.moved(places, hosts.repeat(choice.draws), np.zeros_like(places))
    usualness = drawn["baseline_days"] / np.maximum(drawn["baseline_span"], 1) + drawn["team_rate"]
    usualness += choice.popularity * drawn["colleagues"] / ORGANISATION_SAMPLE
    best = np.arange(len(hosts)) * choice.draws + usualness.reshape(-1, choice.draws).argmin(1)
    chosen, places = drawn[best], places[best]

    growth = _MOST_GROWTH ** random.random(len(hosts))
    chosen["amount"] *= growth
    files = np.round(chosen["events"] * growth) + _FEWEST_FILES - 1
    chosen["events"] = np.where(pasts.steps.gathers[places], files, chosen["events"])

    earlier_days = (random.geometric(1 - choice.goes_on, len(hosts)) - 1) * pasts.steps.has_subject[places]
    earlier_days = np.minimum(earlier_days, chosen["recent_span"] - chosen["recent_days"])
    began = np.minimum(earlier_days * random.uniform(1, _LONGEST_GAP, len(hosts)), chosen["recent_span"] - 1)
    chosen["recent_days"] = chosen["recent_days"] + earlier_days
    chosen["days_since_first"] = np.maximum(chosen["days_since_first"], began)
    return chosen
