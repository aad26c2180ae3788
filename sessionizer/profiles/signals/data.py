"""Signals of whose data a person touched, and of where it went."""

import numpy as np

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import FILE_TYPES
from conro.sessionizer.profiles.signals.flows import FROM_REPOSITORIES, OVER_USB, OVER_WEB, TO_CLOUD
from conro.sessionizer.profiles.signals.signal import MB, ROUTINE, Measure, Role, Signal
from conro.sessionizer.profiles.tracing import sources_of

#: What a person or a teammate uses on a smaller share of their days than this is not part of their work.
WORK_RATE = 0.03
#: What the other teams use on a larger share of their days than this is open to everyone, like a handbook.
COMMON_RATE = 0.5
#: A destination that more colleagues use is one of the organisation's ways of working, unless it is a personal service.
FEW_COLLEAGUES = 2
_PROGRAM = list(FILE_TYPES).index("program") + 1


def is_exit(seen: Compared) -> np.ndarray:
    """Mark the events by which a file leaves the organisation's hands."""
    facts = seen.facts
    is_physical = facts.did(Action.COPY_TO_DRIVE, Action.PRINT, Action.SHARE_LINK)
    return is_physical | facts.carries_file & (facts.exposure != Exposure.INSIDE)


def is_established(seen: Compared) -> np.ndarray:
    """Mark the events whose drive, site or mail domain is one of the organisation's ways of working."""
    facts = seen.facts
    return (facts.numbers("colleagues")[facts.way_out] > FEW_COLLEAGUES) & (facts.exposure != Exposure.PERSONAL)


def _foreign_data(seen: Compared) -> np.ndarray:
    facts = seen.facts
    gathers = facts.in_class(ActionClass.READ, ActionClass.TAKE) & facts.on_shared_data
    is_own = seen.subject_baseline > WORK_RATE * seen.baseline_days
    is_their_teams = facts.numbers("team_rate") >= WORK_RATE
    return gathers & seen.has_team & (facts.numbers("other_teams_own") == 1) & ~is_own & ~is_their_teams


def _foreign_data_out(seen: Compared) -> np.ndarray:
    return sources_of(seen.facts, _foreign_data(seen), is_exit(seen))


def _data_to_personal(seen: Compared) -> np.ndarray:
    facts = seen.facts
    taken = facts.in_class(ActionClass.TAKE) & facts.on_shared_data & (facts.numbers("other_teams_rate") < COMMON_RATE)
    return sources_of(facts, taken, facts.carries_file & (facts.exposure == Exposure.PERSONAL))


def _rare_destination(seen: Compared) -> np.ndarray:
    facts = seen.facts
    way = facts.way_out
    is_named = (facts.subjects.code[way] != 0) & (facts.did(Action.CONNECT)[way] | (facts.exposure != Exposure.INSIDE))
    is_rare = (facts.numbers("colleagues")[way] <= FEW_COLLEAGUES) & (seen.subject_baseline[way] == 0)
    return is_exit(seen) & is_named & is_rare & seen.has_team


def _connections_so_far(seen: Compared) -> np.ndarray:
    """Using drives at all is a personal habit, so no team excuses it. The team's level applies to what is copied."""
    connects = seen.facts.did(Action.CONNECT)
    return np.where(connects, seen.facts.so_far(connects), 0)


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
        "rare_destination",
        Role.EXIT,
        _rare_destination,
        ("transfer to a new destination", "transfers to new destinations"),
        "{moved} went to a destination that is new for them: {subjects}{who_else}",
        least_count=3,
        least_amount=5 * MB,
        from_first_day=True,
        technique=OVER_WEB,
    ),
    Signal(
        "drive_connections",
        Role.EXIT,
        _connections_so_far,
        ("drive connection", "drive connections"),
        measure=Measure.LARGEST,
        technique=OVER_USB,
    ),
    Signal(
        "programs_to_drive",
        Role.CIRCUMSTANCE,
        lambda seen: seen.facts.did(Action.COPY_TO_DRIVE) & (seen.facts.file_type == _PROGRAM),
        ("program copied to a drive", "programs copied to a drive"),
        technique="T1091 Replication Through Removable Media",
    ),
    Signal(
        "recipients",
        Role.CIRCUMSTANCE,
        lambda seen: np.where(seen.facts.did(Action.SEND), seen.facts.subjects.recipients, 0),
        ("recipient on one e-mail", "recipients on one e-mail"),
        measure=Measure.LARGEST,
        least_count=10,
        technique="T1534 Internal Spearphishing",
        weight=ROUTINE,
    ),
]
