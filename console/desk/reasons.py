"""Reads an alert's reasons, and words them anew where the stored words may name somebody."""

from collections.abc import Sequence
from string import Formatter
from typing import Any, NamedTuple

from conro.console.desk.events import Event, quantity
from conro.console.plurals import counted
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.profiles.signals import SIGNALS
from conro.store.alerts.revisions import Finding

_SIGNALS = {signal.name: signal for signal in SIGNALS}
#: The fields of a signal's words that hold only numbers, times and conro's own wording.
_NAMELESS_FIELDS = {
    *("what", "moved", "range", "who_else", "days", "baseline", "on_days"),
    *("hour", "zone", "weekday", "minutes", "owner_minutes"),
}
_FIELDS_OF_OTHER_PEOPLE = {"owner", "borrower"}
#: These reasons follow from the others, and no signal declares their words.
_DERIVED_WORDS = {
    "carried": "earlier days were unusual too",
    "encoder": "the session as a whole is unusual",
    "leaving": "the person is leaving",
}

Reason = dict[str, Any]


class Told(NamedTuple):
    """A reason as one viewer may read it."""

    signal: str
    observed: str
    usual: str
    weight: float

    @property
    def text(self) -> str:
        return f"{self.observed}; {self.usual}" if self.usual else self.observed


def as_stored(reason: Reason) -> Told:
    return Told(reason["signal"], reason["observed"], reason["usual"], reason["weight"])


def cited_events(reasons: Sequence[Reason]) -> list[Event]:
    """Return the few events that the reasons quote, in order of time."""
    events = {
        Event(one["time"], ACTION_NAMES.index(one["action"]), one["id"], one["source"], one["inferred"], one["target"])
        for reason in reasons
        for one in reason["activities"]
    }
    return sorted(events, key=lambda event: (event.time, event.id, event.target))


def names_another_person(reason: Reason) -> bool:
    signal = _SIGNALS.get(reason["signal"])
    return signal is not None and bool(_fields(signal.words + signal.usual) & _FIELDS_OF_OTHER_PEOPLE)


def without_names(finding: Finding, reason: Reason, outlines: Sequence[str]) -> Told:
    """Keep the stored words where the signal's declaration leaves no room for a name, and count its events otherwise.

    `outlines` are the sites and file types of the reason's events.
    """
    name = reason["signal"]
    signal = _SIGNALS.get(name)
    evidence = finding["unmapped"].get("signals", {}).get(name)  # An earlier release's alert has none, and other words.
    listed = f": {', '.join(outlines)}" if outlines else ""
    if signal is None or evidence is None:
        events = f" ({counted(reason['events'], 'event')})" if reason["events"] else ""
        words = f"the rule {name.removeprefix('rule:')} is met" if name.startswith("rule:") else name.replace("_", " ")
        return Told(name, _DERIVED_WORDS.get(name, words + events + listed), "", reason["weight"])
    usual = reason["usual"] if _fields(signal.usual) <= _NAMELESS_FIELDS else ""
    if _fields(signal.words) <= _NAMELESS_FIELDS:
        return Told(name, reason["observed"], usual, reason["weight"])
    if "the first" in usual:  # The outlines come in another order than the stored words' list.
        usual = ""
    observed = counted(max(evidence["count"], 1), *signal.nouns)
    if evidence["amount"]:
        observed = f"{quantity(evidence['amount'], signal.unit)} in {observed}"
    return Told(name, observed + listed, usual, reason["weight"])


def _fields(words: str) -> set[str]:
    return {field for _, field, _, _ in Formatter().parse(words) if field}
