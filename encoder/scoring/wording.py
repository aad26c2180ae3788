"""Fills in a signal's words: what was observed, and what is usual.

The words in a signal's declaration may use these fields. Those of an event come from the weightiest one.

    what                          "2.0 GB in 25 uploads"
    moved                         "2.0 GB in 25 transfers"
    range                         "usually 0 to 5 a day, and a teammate's busy day has 12"
    subjects, from_subjects       the first few sites, folders or addresses; the second with " from " before them
    sources                       where the data came from, if the signal traces that
    who_else                      ", which nobody else uses"
    days, baseline, on_days       "on 2 of 60 earlier working days", and its two numbers
    host, owner, owner_minutes    the session's host, its usual user, and the time since that person was on it
    borrower                      the owner, where the alert should name them as the account's likely user
    country, previous_country     and `minutes`, the time between the two
    hour, zone, weekday           the hour is in the person's own zone, where the directory gives one
"""

from functools import cached_property
from typing import Any

import numpy as np

from conro.encoder.scoring.reason import Reason
from conro.sessionizer.actions import Action
from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import HOUR, ResourceKind, Unit
from conro.sessionizer.profiles.baseline import BUSY_DAYS
from conro.sessionizer.profiles.compared import FEWEST_DAYS, SessionFacts
from conro.sessionizer.profiles.signals.signal import Measure, Signal
from conro.sessionizer.profiles.subjects import Subject

_WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")  # from 1 January 1970
_MOST_SUBJECTS = 3
_UNNAMED = {Action.COPY_TO_DRIVE: "a drive", Action.PRINT: "a printer", Action.SHARE_LINK: "a public link"}
#: The organisation's state counts no further than this.
_MANY_COLLEAGUES = 15

#: One item of a session's `signals` column.
Item = dict[str, Any]


def reason_for(signal: Signal, item: Item, weight: float, facts: SessionFacts, row: int) -> Reason:
    fields = _Fields(signal, item, facts, row)
    observed = signal.words.format_map(fields)
    usual = signal.usual.format_map(fields)
    borrower = fields.owner if "{borrower}" in signal.words else ""
    return Reason(
        signal.name, observed, usual, weight, item["events"], item["count"], item["amount"], signal.technique, borrower
    )


def carried_reason(signal: Signal, item: Item, weight: float) -> Reason:
    """Tell of the earlier day on which the signal was at its highest."""
    days = round(item["peak_days_ago"])
    when = {0: "hours after", 1: "a day after"}.get(days, f"{days} days after")
    unusual_days = np.count_nonzero(np.frombuffer(item["earlier"], np.uint8))
    if signal.measure != Measure.TOTAL:
        observed = f"earlier sessions were unusual too ({signal.nouns[1]}), on {unusual_days} of the recent days"
        return Reason("carried", observed, "usually they are not", weight)
    observed = f"{when} {_quantity(signal, item['peak_count'], item['peak_amount'])}"
    usual = _own_range(signal, item) + (f", yet {unusual_days} recent days were unusual" if unusual_days > 1 else "")
    return Reason("carried", observed, usual, weight, count=item["peak_count"], amount=item["peak_amount"])


def _quantity(signal: Signal, count: float, amount: float) -> str:
    counted = f"{count:,.0f} {signal.nouns[count != 1]}"
    return f"{_amount(amount, signal.unit)} in {counted}" if amount and signal.least_amount else counted


def _amount(amount: float, unit: Unit) -> str:
    if unit != Unit.BYTES:
        return f"{amount:,.0f} {unit.name.lower()}"
    for name, size in ("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("KB", 1e3):
        if amount >= size:
            return f"{amount / size:.{1 if amount < 10 * size else 0}f} {name}"
    return f"{amount:.0f} bytes"


def _figures(signal: Signal, count: float, amount: float) -> str:
    return f"{count:,.0f} or {_amount(amount, signal.unit)}" if amount and signal.least_amount else f"{count:,.0f}"


def _own_range(signal: Signal, item: Item) -> str:
    low, high = item["usual_low"], item["usual_count"]
    if not high:
        return "usually 0"
    counts = f"{high:,.0f}" if low == high else f"{low:,.0f} to {high:,.0f}"
    if signal.measure != Measure.TOTAL:
        return f"usually {counts}"
    has_amount = item["usual_amount"] and signal.least_amount
    return f"usually {counts} a day" + (f", up to {_amount(item['usual_amount'], signal.unit)}" if has_amount else "")


class _Fields:
    """Each field is worked out only if the words use it."""

    def __init__(self, signal: Signal, item: Item, facts: SessionFacts, row: int) -> None:
        self._signal = signal
        self._item = item
        self._facts = facts
        self._start = facts.starts[row]
        self._events = self._start + np.array(item["events"] or [0])
        self._first = int(self._events[0])
        self.host = facts.sessions["pc"][row].as_py()
        self.baseline = facts.sessions["baseline_days"][row].as_py()
        self.days = round(item["days_reached"])
        self.on_days = f"on {self.days} of {self.baseline} earlier working days"
        self.zone = (
            facts.organisation.people.get(facts.sessions["user"][row].as_py(), {}).get("timezone")
            or facts.organisation.calendar.timezone
        )
        self.weekday = _WEEKDAYS[facts.day[self._first] % 7]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def _stamp(self, name: str) -> Any:
        return self._facts.events[name][self._first].as_py()

    def _host_stamp(self, name: str) -> Any:
        return self._facts.events[name][int(self._facts.on_host(self._events[:1])[0])].as_py()

    @property
    def hour(self) -> str:
        return f"{Calendar(self.zone).local(self._facts.time[[self._first]])[0] // HOUR % 24:02}"

    @property
    def what(self) -> str:
        item = self._item
        what = _quantity(self._signal, item["count"], item["amount"])
        blocked = np.count_nonzero(~self._facts.succeeded[self._events])
        return f"{what} ({blocked:,} blocked)" if blocked and self._signal.measure == Measure.TOTAL else what

    @property
    def moved(self) -> str:
        count, amount = self._item["count"], self._item["amount"]
        transfers = f"{count:,.0f} {'transfer' if count == 1 else 'transfers'}"
        return f"{_amount(amount, self._signal.unit)} in {transfers}" if amount else transfers

    @property
    def range(self) -> str:
        signal, item = self._signal, self._item
        usual = _own_range(signal, item) if self.baseline >= FEWEST_DAYS else "they have no history yet"
        if item["team_count"] > 0:
            usual += f", and a teammate's busy day has {_figures(signal, item['team_count'], item['team_amount'])}"
        elif item["team_count"] == 0:
            usual += ", and their team does not do this"
        is_sustained = item["recent_count"] > BUSY_DAYS * max(item["day_count"], item["usual_count"])
        if is_sustained:
            usual += (
                f", but the recent days have {_figures(signal, item['recent_count'], item['recent_amount'])} in all"
            )
        return usual

    def _names(self, events: np.ndarray) -> list[str]:
        subjects = self._facts.subjects
        distinct = (subjects.distinct[code] for code in dict.fromkeys(subjects.code[events].tolist()) if code)
        return list(dict.fromkeys(map(_name_of, distinct)))

    @cached_property
    def _subjects(self) -> list[str]:
        return self._names(self._facts.way_out[self._events])

    @property
    def subjects(self) -> str:
        return _listed(self._subjects) or _UNNAMED.get(self._facts.action[self._first], "an unknown destination")

    @property
    def sources(self) -> str:
        return _listed(self._names(np.array(self._item["sources"], int) + self._start))

    @property
    def from_subjects(self) -> str:
        return f" from {self.subjects}" if self._subjects else ""

    @property
    def who_else(self) -> str:
        colleagues = self._facts.numbers("colleagues")[self._facts.way_out[self._first]]
        if len(self._subjects) != 1 or not self._stamp("team_days") or colleagues >= _MANY_COLLEAGUES:
            return ""
        users = {0: "nobody else uses", 1: "one colleague uses"}.get(colleagues, f"{colleagues} colleagues use")
        return f", which {users}"

    @property
    def owner(self) -> str:
        return self._host_stamp("host_owner")

    borrower = owner

    @property
    def owner_minutes(self) -> str:
        return _minutes(self._host_stamp("host_owner_minutes"))

    @property
    def country(self) -> str:
        return self._stamp("country")

    @property
    def previous_country(self) -> str:
        return self._stamp("previous_country")

    @property
    def minutes(self) -> str:
        return _minutes(self._stamp("previous_country_minutes"))


def _name_of(subject: Subject) -> str:
    if subject.kind == ResourceKind.DRIVE:
        return f"the drive {subject.name}"
    return f"{subject.name} ({subject.category})" if subject.category else subject.name


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_MOST_SUBJECTS])
    return f"{listed} and {len(names) - _MOST_SUBJECTS} more" if len(names) > _MOST_SUBJECTS else listed


def _minutes(minutes: int) -> str:
    if minutes < 2:
        return "moments"
    return f"{minutes} minutes" if minutes < 120 else f"{minutes // 60} hours"
