"""The scope of an alert: everything in its session that bears on it, and how much of each.

A suppression hides only alerts within the scope of the one that it was made from, and a benign verdict holds only until
the scope grows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

#: A recurring job may do this many times as much as it did, and a little more, and still be about the same.
TOLERANCE = 2
SPARE_EVENTS = 2
#: A signal counts if it is among the reasons that are shown, or adds this much to the score.
LEAST_WEIGHT = 0.5
#: These signals follow from the others.
_DERIVED_SIGNALS = {"carried", "encoder", "leaving", "route", "watched"}


@dataclass(frozen=True)
class Activity:
    """All the events of one action, on one resource and to one destination."""

    action: str
    resource: str
    destination: str
    events: int
    amount: int
    unit: str
    moves_data: bool  # It is false for what only reads or signs in.

    @property
    def key(self) -> tuple[str, str, str]:
        return self.action, self.resource, self.destination

    def at_most(self) -> "Activity":
        """Return the most that is still about the same amount."""
        events = TOLERANCE * self.events + SPARE_EVENTS
        return Activity(*self.key, events, TOLERANCE * self.amount, self.unit, self.moves_data)

    def is_within(self, limit: "Activity | None") -> bool:
        return limit is not None and self.events <= limit.events and self.amount <= limit.amount


@dataclass(frozen=True)
class Scope:
    signals: frozenset[str]
    activities: tuple[Activity, ...] | None  # None if they are unknown or too many to list

    @classmethod
    def of(cls, finding: Mapping[str, Any]) -> "Scope":
        about = finding["unmapped"]
        signals = {reason["signal"] for reason in about["reasons"]}
        signals |= {name for name, part in about.get("signals", {}).items() if part["weight"] >= LEAST_WEIGHT}
        return cls.stored(signals - _DERIVED_SIGNALS, about.get("activities"))

    @classmethod
    def stored(cls, signals: Any, activities: list[dict[str, Any]] | None) -> "Scope":
        return cls(frozenset(signals), None if activities is None else tuple(Activity(**one) for one in activities))

    def covers(self, other: "Scope") -> bool:
        """Tell whether the other has no further signal, and the same activities at about the same amounts."""
        if self.activities is None or other.activities is None:
            return False
        limits = {activity.key: activity.at_most() for activity in self.activities}
        return other.signals <= self.signals and all(one.is_within(limits.get(one.key)) for one in other.activities)

    def adds_to(self, earlier: "Scope") -> bool:
        """Tell whether this has a signal that the earlier scope lacks, or moves any data that it does not."""
        if self.activities is None or earlier.activities is None:
            return True
        before = {activity.key: activity for activity in earlier.activities}
        moves_more = any(one.moves_data and not one.is_within(before.get(one.key)) for one in self.activities)
        return moves_more or not self.signals <= earlier.signals
