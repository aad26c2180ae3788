"""Signals of whose data a person touched, and of where it went."""

import numpy as np

from conro.sessionizer.actions import Action, ActionClass
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import FILE_TYPES
from conro.sessionizer.profiles.signals.flows import FROM_REPOSITORIES, OVER_WEB
from conro.sessionizer.profiles.signals.signal import MB, Measure, Role, Signal

#: What a person or a teammate uses on a smaller share of their days than this is not part of their work.
WORK_RATE = 0.03
#: A destination that more colleagues use is one of the organisation's ways of working.
FEW_COLLEAGUES = 2
_PROGRAM = list(FILE_TYPES).index("program") + 1


def is_outside_their_work(seen: Compared) -> np.ndarray:
    """Mark the events whose subject neither the person nor their team normally uses."""
    is_own = seen.subject_baseline > WORK_RATE * seen.baseline_days
    return seen.has_team & ~is_own & (seen.facts.numbers("team_rate") < WORK_RATE)


def _foreign_data(seen: Compared) -> np.ndarray:
    facts = seen.facts
    gathers = facts.in_class(ActionClass.READ, ActionClass.TAKE) & facts.on_shared_data
    return gathers & (facts.numbers("colleagues") > 0) & is_outside_their_work(seen)


def _rare_destination(seen: Compared) -> np.ndarray:
    facts = seen.facts
    leaves = facts.carries_file & (facts.exposure != Exposure.INSIDE)
    return leaves & (facts.numbers("colleagues") <= FEW_COLLEAGUES) & (seen.subject_baseline == 0) & seen.has_team


DATA: list[Signal[Compared]] = [
    Signal(
        "foreign_data",
        Role.GATHERING,
        _foreign_data,
        ("file or record", "files or records"),
        "{what} read or taken{from_subjects}, which neither they nor their team normally use",
        least_count=3,
        from_first_day=True,
        technique=FROM_REPOSITORIES,
    ),
    Signal(
        "rare_destination",
        Role.EXIT,
        _rare_destination,
        ("file", "files"),
        "{what} sent to a destination that is new for them: {subjects}{who_else}",
        least_count=3,
        least_amount=2 * MB,
        from_first_day=True,
        technique=OVER_WEB,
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
    ),
]
