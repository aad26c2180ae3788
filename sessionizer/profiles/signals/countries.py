"""Signals of the countries from which an account is used."""

import numpy as np

from conro.sessionizer.actions import Action
from conro.sessionizer.profiles.baseline import surprise
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.familiarity import BASELINE, RECENT
from conro.sessionizer.profiles.signals.accounts import VALID_ACCOUNTS, is_unfamiliar
from conro.sessionizer.profiles.signals.signal import Measure, Role, Signal

#: Nobody changes country in less time than this, by air.
JOURNEY_MINUTES = 120


def _novelty(days: np.ndarray, seen: Compared) -> np.ndarray:
    """Return how unusual each event's country is for the person, given their recent and baseline days there."""
    novelty = np.zeros(len(days))
    located = np.flatnonzero(days[:, RECENT] > 0)
    novelty[located] = surprise(days[located, BASELINE], seen.baseline_days[located])
    return novelty


def _new_country(seen: Compared) -> np.ndarray:
    """Colleagues in the same country make it an office, a fair or the exit of a VPN."""
    return _novelty(seen.country_days, seen) / (1 + seen.facts.numbers("country_colleagues"))


def _two_places(seen: Compared) -> np.ndarray:
    """Someone who often appears in both countries uses a VPN, or lives at a border."""
    is_too_soon = seen.facts.numbers("previous_country_minutes") < JOURNEY_MINUTES
    return np.where(is_too_soon & (seen.previous_country_days[:, RECENT] > 0), 2 * _novelty(seen.country_days, seen), 0)


def _on_site_while_abroad(seen: Compared) -> np.ndarray:
    """A host that colleagues use stands in an office. It does not travel with the person."""
    facts = seen.facts
    logs_on = facts.did(Action.LOGON, Action.UNLOCK) & is_unfamiliar(seen) & (facts.numbers("host_colleagues") > 0)
    return np.where(logs_on, 2 * _novelty(seen.previous_country_days, seen), 0)


COUNTRIES: list[Signal[Compared]] = [
    Signal(
        "on_site_while_abroad",
        Role.INTRUSION,
        _on_site_while_abroad,
        ("logon while abroad", "logons while abroad"),
        "the account logged on to {host} {minutes} after it was last used from {previous_country}",
        "other people use that host, and this person normally does not",
        Measure.STRONGEST,
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "new_country",
        Role.CIRCUMSTANCE,
        _new_country,
        ("unusual country", "unusual countries"),
        "the account was used from {country}",
        "it was used from there {on_days}",
        Measure.STRONGEST,
        days=lambda seen: seen.country_days[:, BASELINE],
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "two_places",
        Role.INTRUSION,
        _two_places,
        ("impossible journey", "impossible journeys"),
        "the account was used from {country} {minutes} after it was used from {previous_country}",
        "it was used from {country} {on_days}",
        Measure.STRONGEST,
        days=lambda seen: seen.country_days[:, BASELINE],
        technique=VALID_ACCOUNTS,
    ),
]
