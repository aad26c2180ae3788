"""Signals of whose data a person touched, and of where it went."""

import numpy as np

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.profiles.compared import Compared, shared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.signals.flows import FROM_REPOSITORIES, OVER_WEB, TO_CLOUD
from conro.sessionizer.profiles.signals.signal import MB, ROUTINE, Measure, Role, Signal
from conro.sessionizer.profiles.tracing import sources_of

#: What a person or a teammate uses on a smaller share of their days than this is not part of their work.
WORK_RATE = 0.03
#: What the other teams use on a larger share of their days than this is open to everyone, like a handbook.
COMMON_RATE = 0.5
#: A destination that more colleagues use is one of the organisation's ways of working, unless it is a personal service.
FEW_COLLEAGUES = 2


@shared
def is_exit(seen: Compared) -> np.ndarray:
    """Mark the events by which a file leaves the organisation's hands."""
    facts = seen.facts
    is_physical = facts.did(Action.COPY_TO_DRIVE, Action.PRINT, Action.SHARE_LINK)
    return is_physical | facts.carries_file & (facts.exposure != Exposure.INSIDE.value)


@shared
def is_established(seen: Compared) -> np.ndarray:
    """Mark the events whose drive, site or mail domain is one of the organisation's ways of working."""
    facts = seen.facts
    is_widely_used = facts.numbers("colleagues").take(facts.way_out) > FEW_COLLEAGUES
    return is_widely_used & (facts.exposure != Exposure.PERSONAL.value)


@shared
def _foreign_data(seen: Compared) -> np.ndarray:
    facts = seen.facts
    gathers = facts.in_class(ActionClass.READ, ActionClass.TAKE) & facts.on_shared_data
    marks = gathers & seen.has_team & (facts.numbers("other_teams_own") == 1)
    rows = np.flatnonzero(marks)
    is_own = seen.subject_baseline[rows] > WORK_RATE * seen.baseline_days[rows]
    is_their_teams = facts.numbers("team_rate")[rows] >= WORK_RATE
    marks[rows] = ~is_own & ~is_their_teams
    return marks


def _restricted_data(seen: Compared) -> np.ndarray:
    """People stray into most folders now and then. A place that only one team ever opens is kept apart on purpose."""
    return _foreign_data(seen) & (seen.facts.numbers("other_teams") == 1)


@shared
def _foreign_data_out(seen: Compared) -> np.ndarray:
    return sources_of(seen.facts, _foreign_data(seen), is_exit(seen))


@shared
def _data_to_personal(seen: Compared) -> np.ndarray:
    facts = seen.facts
    taken = facts.in_class(ActionClass.TAKE) & facts.on_shared_data & (facts.numbers("other_teams_rate") < COMMON_RATE)
    return sources_of(facts, taken, facts.carries_file & (facts.exposure == Exposure.PERSONAL.value))


@shared
def _export_out(seen: Compared) -> np.ndarray:
    exports = seen.facts.did(Action.EXPORT)
    if not exports.any():
        return np.full(len(exports), -1)
    return sources_of(seen.facts, exports, is_exit(seen) & ~is_established(seen))


def _rare_destination(seen: Compared) -> np.ndarray:
    """Nobody lends out a private drive, so one that any colleague has used is the organisation's."""
    facts = seen.facts
    exits = np.flatnonzero(is_exit(seen))
    way = facts.way_out[exits]
    is_drive = facts.did(Action.CONNECT)[way]
    is_named = (facts.subjects.code[way] != 0) & (is_drive | (facts.exposure[exits] != Exposure.INSIDE))
    is_rare = facts.numbers("colleagues")[way] <= np.where(is_drive, 0, FEW_COLLEAGUES)
    marks = np.zeros(len(facts), bool)
    marks[exits] = is_named & is_rare & (seen.subject_baseline[way] == 0) & seen.has_team[exits]
    return marks


DATA: list[Signal[Compared]] = [
    Signal(
        "foreign_data",
        Role.GATHERING,
        _foreign_data,
        ("file or record of another team", "files or records of another team"),
        "{what} read or taken{from_subjects}",
        "neither they nor their team normally use it",
        least_count=3,
        from_first_day=True,
        technique=FROM_REPOSITORIES,
    ),
    Signal(
        "restricted_data",
        Role.GATHERING,
        _restricted_data,
        ("file or record that one team keeps to itself", "files or records that one team keeps to itself"),
        "{what} read or taken{from_subjects}",
        "no other team uses that place",
        least_count=3,
        from_first_day=True,
        technique=FROM_REPOSITORIES,
    ),
    Signal(
        "foreign_data_out",
        Role.EXIT,
        lambda seen: _foreign_data_out(seen) >= 0,
        ("transfer of another team's data", "transfers of another team's data"),
        "another team's data went from {sources} to {subjects}{who_else}",
        "that happened {on_days}",
        sources=_foreign_data_out,
        measure=Measure.LARGEST,
        from_first_day=True,
        technique=OVER_WEB,
    ),
    Signal(
        "data_to_personal",
        Role.EXIT,
        lambda seen: _data_to_personal(seen) >= 0,
        ("transfer to a personal destination", "transfers to personal destinations"),
        "{moved} went from {sources} to {subjects}{who_else}",
        sources=_data_to_personal,
        least_amount=1 * MB,
        from_first_day=True,
        technique=TO_CLOUD,
    ),
    Signal(
        "export_out",
        Role.EXIT,
        lambda seen: _export_out(seen) >= 0,
        ("transfer of an export", "transfers of exports"),
        "an export of {sources} went to {subjects}{who_else}",
        "that happened {on_days}",
        sources=_export_out,
        measure=Measure.LARGEST,
        technique=FROM_REPOSITORIES,
    ),
    Signal(
        "rare_destination",
        Role.EXIT,
        _rare_destination,
        ("transfer to a new destination", "transfers to new destinations"),
        "{moved} went to a destination that is new for them: {subjects}{who_else}",
        least_count=3,
        least_amount=5 * MB,
        weight=0.75,  # Ordinary work has new partners and new drives too, though less often than it has volume.
        from_first_day=True,
        technique=OVER_WEB,
    ),
    Signal(
        "recipients",
        Role.DAMAGE,
        lambda seen: np.where(seen.facts.did(Action.SEND), seen.facts.subjects.recipients, 0),
        ("recipient on one e-mail", "recipients on one e-mail"),
        measure=Measure.LARGEST,
        least_count=10,
        technique="T1534 Internal Spearphishing",
        weight=ROUTINE,
    ),
]
