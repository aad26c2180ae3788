"""Signals of other people's hosts, and of an account that may be in other hands."""

import numpy as np

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.compared import Compared, shared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.signals.data import is_established, is_exit
from conro.sessionizer.profiles.signals.signal import Measure, Role, Signal

#: A host or a country is someone's own once they have used it on this share of their baseline days.
OWN_SHARE = 0.1
#: A host that they have used on more of their recent days than this is theirs too.
SETTLING_DAYS = 3
#: A host's owner who was on it this shortly before another account was may be the one who uses that account.
HANDOVER_MINUTES = 60
#: If that account collects data there, the owner is a candidate for this long.
WORKING_DAY_MINUTES = 12 * 60
#: This is the excess of something that needs no baseline to be wrong. It is enough for an alert by itself, unless the
#: model finds it common.
PLAINLY_WRONG = 7.0
VALID_ACCOUNTS = "T1078 Valid Accounts"


@shared
def is_unfamiliar(seen: Compared) -> np.ndarray:
    """Mark the events on a host that the person has not used much, neither before nor lately."""
    starts = seen.facts.starts  # A session has one host.
    recent = seen.host_recent[starts]
    is_rare = (seen.host_baseline[starts] < OWN_SHARE * seen.baseline_days[starts]) & (recent <= SETTLING_DAYS)
    return (seen.has_past[starts] & (recent > 0) & is_rare).take(seen.facts.session)


@shared
def is_away(seen: Compared) -> np.ndarray:
    """Mark the events on a colleague's host. A new laptop is nobody's, and neither is a meeting room's."""
    return is_unfamiliar(seen) & seen.facts.has("host_owner")


def _just_after_owner(seen: Compared) -> np.ndarray:
    return is_away(seen) & (seen.facts.numbers("host_owner_minutes") <= HANDOVER_MINUTES)


def _same_day_as_owner(seen: Compared) -> np.ndarray:
    marks = is_away(seen) & (seen.facts.numbers("host_owner_minutes") <= WORKING_DAY_MINUTES)
    rows = np.flatnonzero(is_unfamiliar(seen))
    marks[rows] = marks[seen.facts.on_host(rows)]
    return marks


def _gathers_on_unfamiliar_host(seen: Compared) -> np.ndarray:
    """People go to a colleague's host to mend it or to show something, and seldom to collect data."""
    facts = seen.facts
    return is_unfamiliar(seen) & facts.on_shared_data & facts.in_class(ActionClass.READ, ActionClass.TAKE)


def _data_out_while_away(seen: Compared) -> np.ndarray:
    """Moving to a new laptop takes drives too, so on a host with no known owner only an unusual drive counts."""
    connects = seen.facts.did(Action.CONNECT)
    is_unusual_drive = connects & (seen.subject_baseline == 0) & (seen.subject_recent <= 1) & ~is_established(seen)
    return (is_exit(seen) | connects) & is_away(seen) | is_unusual_drive & is_unfamiliar(seen)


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
    is_late = facts.time > facts.leaving["gone_from"][facts.session] + DAY
    return np.where(is_late & facts.succeeded & ~facts.did(Action.RECEIVE), PLAINLY_WRONG, 0)


def _forwarding(seen: Compared) -> np.ndarray:
    facts = seen.facts
    return np.where(facts.did(Action.FORWARD) & (facts.exposure != Exposure.INSIDE.value), PLAINLY_WRONG, 0)


ACCOUNTS: list[Signal[Compared]] = [
    Signal(
        "away",
        Role.CIRCUMSTANCE,
        is_unfamiliar,
        ("colleague's host", "colleagues' hosts"),
        "the account was used on {host}, which is normally {owner}'s",
        "it was on an unfamiliar host {on_days}",
        Measure.LARGEST,
        only_if=is_away,
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "borrowed_account",
        Role.INTRUSION,
        is_unfamiliar,
        ("use of a colleague's host just after them", "uses of colleagues' hosts just after them"),
        "the account was used on {host} {owner_minutes} after its usual user, {borrower}, who may have borrowed it",
        "it was on an unfamiliar host {on_days}",
        Measure.LARGEST,
        only_if=_just_after_owner,
        technique=VALID_ACCOUNTS,
    ),
    Signal(
        "data_away",
        Role.INTRUSION,
        _gathers_on_unfamiliar_host,
        ("file or record", "files or records"),
        "the account read or took {what} on {host} {owner_minutes} after its usual user, {borrower}, who may have "
        "borrowed it",
        least_count=5,
        only_if=_same_day_as_owner,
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
