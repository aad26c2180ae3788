"""Events that are kept safe while their sessions are out of the store, so that a run that is killed loses none."""

import time
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.events import columns_of, events_from
from conro.store.files.locations import Location, listing, put
from conro.store.files.notes import read_note, write_note


class SetAside:
    """Some tables of events and a plan, under one stamp. They count only once the plan is written."""

    def __init__(self, folder: Location, stamp: int) -> None:
        self._folder = folder
        self.stamp = stamp
        self._count = 0

    @classmethod
    def new(cls, folder: Location, after: int = 0) -> "SetAside":
        """Begin one whose stamp is the wall clock's time, or else later than `after` and than all in the folder."""
        stamps = [_stamp_of(path) for path in listing(folder, "[0-9]*")]
        return cls(folder, max(int(time.time() * 1000), max([after, *stamps]) + 1))

    @classmethod
    def sealed_after(cls, folder: Location, stamp: int) -> list["SetAside"]:
        return [cls(folder, _stamp_of(path)) for path in listing(folder, "[0-9]*.json") if _stamp_of(path) > stamp]

    def add(self, events: pa.Table) -> None:
        if len(events):
            put(self._folder / f"{self.stamp:015}-{self._count}.arrow", to_bytes(events))
            self._count += 1

    def seal(self, plan: dict[str, Any]) -> None:
        """Write the plan. Only now may the events' sessions be removed."""
        write_note(self._folder / f"{self.stamp:015}-plan.json", plan)

    def plan(self) -> dict[str, Any]:
        return read_note(self._folder / f"{self.stamp:015}-plan.json")

    def events(self) -> Iterator[pa.Table]:
        for path in listing(self._folder, f"{self.stamp:015}-*.arrow"):
            yield events_from(columns_of(from_bytes(path.read_bytes())))


def discard_until(folder: Location, stamp: int) -> None:
    """Remove what was set aside up to a stamp. The plans go first, so that none is ever left without its events."""
    for path in sorted(listing(folder, "[0-9]*"), key=lambda path: not path.name.endswith(".json")):
        if _stamp_of(path) <= stamp:
            path.unlink(missing_ok=True)


def _stamp_of(path: Location) -> int:
    return int(path.name.partition("-")[0])
