"""What a signal's declaration holds."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeVar

import numpy as np

from conro.sessionizer.events import Unit
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.facts import Facts

KB, MB = 1_000, 1_000_000
#: This is the weight of sheer volume by a route that ordinary work takes. Innocent people move as much as thieves do.
ROUTINE = 0.5
#: A flow is counted from the facts alone, so that the organisation's state can count it too.
Given = TypeVar("Given", Facts, Compared)


class Measure(Enum):
    """How the numbers that a signal gives its events become its excess."""

    TOTAL = auto()  # They and the events' amounts are summed over the day and the weeks, and set against the baseline.
    LARGEST = auto()  # The largest is set against each baseline day's largest.
    STRONGEST = auto()  # Each is an excess already, and the highest counts.
    GATHERED = auto()  # The excess is ln(1 + their sum).


class Role(Enum):
    """What a signal says about an incident."""

    GATHERING = auto()  # The person collected data.
    EXIT = auto()  # Data left, or was put where it can.
    DAMAGE = auto()
    INTRUSION = auto()  # Somebody else may be using the account.
    CIRCUMSTANCE = auto()  # It harms nothing by itself.


@dataclass(frozen=True)
class Signal(Generic[Given]):
    """A signal's name, how it is counted, and its words. scoring/wording.py lists the fields that the words may use."""

    name: str
    role: Role
    select: Callable[[Given], np.ndarray]  # a number or a flag for each event
    nouns: tuple[str, str]  # what one and several of it are called
    words: str = "{what}"
    usual: str = "{range}"
    measure: Measure = Measure.TOTAL
    weight: float = 1.0  # It multiplies the evidence.
    weight_if_new: float | None = None  # It takes the weight's place for a person who usually has none of this.
    least_count: float = 1  # Less than this in a day means nothing. With 0, only the amount is judged.
    least_amount: float = 0  # With 0, only the count is judged.
    unit: Unit = Unit.BYTES
    from_first_day: bool = False  # It needs no baseline, since `select` already leaves out what the team does.
    only_if: Callable[[Compared], np.ndarray] | None = None  # The other selected events only teach the baseline.
    sources: Callable[[Compared], np.ndarray] | None = (
        None  # for {sources}: the event at which each one's data was taken
    )
    days: Callable[[Compared], np.ndarray] | None = None  # for {days}: the baseline days with each event's like
    technique: str = ""  # MITRE ATT&CK's id and name

    def amounts(self, facts: Facts, rows: np.ndarray) -> np.ndarray:
        """Return how much each of these events moved, in the signal's unit."""
        return np.where(facts.numbers("unit")[rows] == self.unit, facts.numbers("amount")[rows], 0)
