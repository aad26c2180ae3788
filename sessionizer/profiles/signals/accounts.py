"""Signals of other people's hosts, and of an account that may be in other hands."""

import numpy as np

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.baseline import surprise
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.familiarity import BASELINE
from conro.sessionizer.profiles.signals.signal import Measure, Role, Signal

#: A host or a country is someone's own once they have used it on this share of their baseline days.
OWN_SHARE = 0.1
#: Nobody changes country in less time than this, by air.
JOURNEY_MINUTES = 120
#: A host's owner who was on it this shortly before another account was may be the one who uses that account.
HANDOVER_MINUTES = 30
#: This is the excess of something that needs no baseline to be wrong. The model lowers it where it proves common.
PLAINLY_WRONG = 5.0
VALID_ACCOUNTS = "T1078 Valid Accounts"


def is_away(seen: Compared) -> np.ndarray:
    """Mark the events on a host that other people use, and this person normally does not. A new laptop is nobody's."""
    is_unfamiliar = seen.has_past & (seen.host_baseline < OWN_SHARE * seen.baseline_days)
    return is_unfamiliar & (seen.facts.numbers("host_colleagues") > 0) & (seen.host_recent <= 3)


def _on_colleagues_host(seen: Compared) -> np.ndarray:
    return is_away(seen) & (seen.facts.keys("host_owner") != 0)


def _data_out_while_away(seen: Compared) -> np.ndarray:
    facts = seen.facts
    leaves = facts.carries_file & (facts.exposure != Exposure.INSIDE) | facts.did(Action.CONNECT)
    return leaves & seen.has_past & (seen.host_baseline < OWN_SHARE * seen.baseline_days) & (seen.host_recent <= 3)


def _new_country(seen: Compared) -> np.ndarray:
    """Colleagues in the same country make it an office, a fair or the exit of a VPN."""
    is_located = seen.country_days.any(1)
    novelty = surprise(seen.country_days[:, BASELINE], seen.baseline_days) if is_located.any() else 0
    return is_located * novelty / (1 + seen.facts.numbers("country_colleagues"))


def _two_places(seen: Compared) -> np.ndarray:
    facts = seen.facts
    is_too_soon = seen.previous_country_days.any(1) & (facts.numbers("previous_country_minutes") < JOURNEY_MINUTES)
    return np.where(is_too_soon, _new_country(seen), 0)


def _failures_then_success(seen: Compared) -> np.ndarray:
    """Give each successful sign-in the number of failures since the one before it in the session."""
    facts = seen.facts
    rows = np.flatnonzero(facts.in_class(ActionClass.SIGN_IN))
    place = np.arange(len(rows))
    starts_run = np.diff(facts.session[rows], prepend=-1) != 0
    starts_run[1:] |= facts.succeeded[rows[:-1]]
    failures = np.zeros(len(facts))
    failures[rows] = np.where(facts.succeeded[rows], place - np.maximum.accumulate(np.where(starts_run, place, 0)), 0)
    return failures


def _after_last_day(seen: Compared) -> np.ndarray:
    """A day's grace allows for time zones and a last night shift."""
    facts = seen.facts
    is_late = facts.time > facts.leaving[:, 1][facts.session] + DAY
    return np.where(is_late & facts.succeeded & ~facts.did(Action.RECEIVE), PLAINLY_WRONG, 0)


def _forwarding(seen: Compared) -> np.ndarray:
    facts = seen.facts
    return np.where(facts.did(Action.FORWARD) & (facts.exposure != Exposure.INSIDE), PLAINLY_WRONG, 0)


ACCOUNTS: list[Signal[Compared]] = [
    Signal(
        "away",
        Role.CIRCUMSTANCE,
        _on_colleagues_host,
        ("colleague's host", "colleagues' hosts"),
        "the account was used on {host}, which is normally {owner}'s{borrower}",
        "it was on a colleague's host {on_days}",
        Measure.LARGEST,
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "drive_away",
        Role.EXIT,
        _data_out_while_away,
        ("way out on a colleague's host", "ways out on colleagues' hosts"),
        "a drive was connected or files were sent out on {host}, which they do not normally use",
        "that happened {on_days}",
        Measure.LARGEST,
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
    Signal(
        "failures_then_success",
        Role.CIRCUMSTANCE,
        _failures_then_success,
        ("failed sign-in", "failed sign-ins"),
        "{what}, and then a success",
        measure=Measure.LARGEST,
        least_count=5,
        technique="T1110 Brute Force",
    ),
    Signal(
        "other_credentials",
        Role.CIRCUMSTANCE,
        lambda seen: seen.facts.did(Action.USE_CREDENTIALS) & seen.facts.succeeded,
        ("use of another account's credentials", "uses of other accounts' credentials"),
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "forwarding",
        Role.EXIT,
        _forwarding,
        ("forwarding rule", "forwarding rules"),
        "mail was set to be forwarded to {subjects}",
        "that address is outside the organisation",
        Measure.STRONGEST,
        technique="T1114.003 Email Forwarding Rule",
    ),
    Signal(
        "after_last_day",
        Role.DAMAGE,
        _after_last_day,
        ("use after the last day", "uses after the last day"),
        "the account was used after the person's last day",
        "it should have been closed",
        Measure.STRONGEST,
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "log_cleared",
        Role.DAMAGE,
        lambda seen: np.where(seen.facts.did(Action.CLEAR_LOG), PLAINLY_WRONG, 0),
        ("log cleared", "logs cleared"),
        "an audit log was cleared",
        "that hides what was done before",
        Measure.STRONGEST,
        technique="T1070 Indicator Removal",
    ),
]
