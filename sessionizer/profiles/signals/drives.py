"""Signals of the use of removable drives. What is copied to them is a flow."""

import numpy as np

from conro.sessionizer.actions import Action
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.compared import Compared, shared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import FILE_TYPES
from conro.sessionizer.profiles.signals.data import FEW_COLLEAGUES
from conro.sessionizer.profiles.signals.flows import OVER_USB
from conro.sessionizer.profiles.signals.signal import Measure, Role, Signal
from conro.sessionizer.profiles.tracing import last_before

#: A program that goes to a drive this soon after a visit to a site may have come from there.
FETCHING_MINUTES = 60
THROUGH_DRIVES = "T1091 Replication Through Removable Media"
_PROGRAM = list(FILE_TYPES).index("program") + 1


@shared
def _programs_to_drive(seen: Compared) -> np.ndarray:
    return seen.facts.did(Action.COPY_TO_DRIVE) & (seen.facts.file_type == _PROGRAM)


@shared
def _unknown_program(seen: Compared) -> np.ndarray:
    """Give each program that goes to a drive the visit, just before, to a site that next to nobody here knows."""
    facts = seen.facts
    sources = np.full(len(facts), -1)
    copies = np.flatnonzero(_programs_to_drive(seen))
    if len(copies):
        firsts = seen.step_starts
        is_new = (seen.subject_baseline[firsts] == 0) & (seen.subject_recent[firsts] <= 1) & seen.has_past[firsts]
        visits = firsts[is_new & (facts.numbers("colleagues")[firsts] <= FEW_COLLEAGUES)]
        visits = visits[(facts.kind[visits] == ResourceKind.SITE) & (facts.exposure[visits] != Exposure.INSIDE)]
        sources[copies] = last_before(facts, visits, copies, FETCHING_MINUTES)
    return sources


def _connections_so_far(seen: Compared) -> np.ndarray:
    """Using drives at all is a personal habit, so no team excuses it. The team's level applies to what is copied."""
    connects = seen.facts.did(Action.CONNECT)
    return np.where(connects, seen.facts.so_far(connects), 0)


DRIVES: list[Signal[Compared]] = [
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
        _programs_to_drive,
        ("program copied to a drive", "programs copied to a drive"),
        technique=THROUGH_DRIVES,
    ),
    Signal(
        "unknown_program",
        Role.DAMAGE,
        lambda seen: _unknown_program(seen) >= 0,
        ("program from an unknown site", "programs from unknown sites"),
        "a program was copied to a drive soon after a visit to {sources}, which is new for them and rare here",
        "that happened {on_days}",
        sources=_unknown_program,
        measure=Measure.LARGEST,
        technique=THROUGH_DRIVES,
    ),
]
