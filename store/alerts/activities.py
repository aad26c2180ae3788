"""Sums up a session's events as the activities of its alert's scope."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import ACTION_NAMES, MAIL, ON_FILES, WEB, Action, ActionClass, is_among, of_class
from conro.sessionizer.events import Unit
from conro.sessionizer.sessions.table import timeline_of
from conro.store.alerts.scope import Activity

MOST_ACTIVITIES = 500
MOST_CHARACTERS = 200
_MOVING = of_class(ActionClass.TAKE, ActionClass.SEND_OUT, ActionClass.DESTROY, ActionClass.GRANT)
_HOST_OF_URL = re.compile(r"^(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#]*@)?([^/?#]*)")
_ADDRESS = re.compile(r"[^\s;,<>]+@[^\s;,<>#]+")
_NUMBER = re.compile(r"\d+")
#: An activity is known by its action, its resource, its destination and the unit of its amount.
_Key = tuple[int, str, str, int]


class _Event(NamedTuple):
    action: int
    target: str
    sender: str
    resource: str
    destination: str
    amount: int
    unit: int


def activities_of(sessions: pa.Table, is_unusual: np.ndarray) -> list[list[dict[str, Any]] | None]:
    """List what each session did that moved data or was unusual for its person. None means that it was too much.

    `is_unusual` marks the sessions' events, end to end. Mail to colleagues counts only where it is unusual.
    """
    timeline, bounds = timeline_of(sessions)
    rows = np.flatnonzero(is_among(timeline.field("action").to_numpy(), _MOVING) | is_unusual)
    fields = [timeline.field(name).take(rows).to_numpy(zero_copy_only=False).tolist() for name in _Event._fields]
    events = list(zip(map(_Event._make, zip(*fields, strict=True)), is_unusual[rows].tolist(), strict=True))
    return [_summed_up(events[first:end]) for first, end in pairwise(np.searchsorted(rows, bounds))]


def _summed_up(events: list[tuple[_Event, bool]]) -> list[dict[str, Any]] | None:
    counts: Counter[_Key] = Counter()
    amounts: Counter[_Key] = Counter()
    for event, unusual in events:
        resource = _resource(event)[:MOST_CHARACTERS]
        for destination in _destinations(event, unusual):
            key = event.action, resource, destination[:MOST_CHARACTERS], event.unit
            counts[key] += 1
            amounts[key] += event.amount
        if len(counts) > MOST_ACTIVITIES:
            return None
    return [vars(_activity(key, counts[key], amounts[key])) for key in sorted(counts)]


def _activity(key: _Key, events: int, amount: int) -> Activity:
    action, resource, destination, unit = key
    return Activity(
        ACTION_NAMES[action], resource, destination, events, amount, Unit(unit).name.lower(), action in _MOVING
    )


def _resource(event: _Event) -> str:
    target = event.target.lower()
    if event.action in WEB:
        return _host(target)
    if event.action in ON_FILES:
        # A recurring job often writes to a folder that is named after the date, so numbers are not told apart.
        folder = _NUMBER.sub("#", target.replace("\\", "/").rpartition("/")[0])
        return " ".join(filter(None, [event.resource.lower(), folder]))
    if event.action in (*MAIL, Action.LOGON, Action.UNLOCK):
        return ""
    return event.resource.lower() or target


def _destinations(event: _Event, is_unusual: bool) -> list[str]:
    if event.action not in MAIL:
        return [event.destination.lower()]
    # Two mailboxes of one provider are two destinations. All the sender's colleagues are one.
    own_domain = "@" + event.sender.lower().rpartition("@")[2].strip("> ")
    recipients = set(_ADDRESS.findall(event.target.lower()))
    outside = {address for address in recipients if not address.endswith(own_domain)}
    return sorted(outside) + ([own_domain] if is_unusual and outside != recipients else [])


def _host(url: str) -> str:
    found = _HOST_OF_URL.match(url)
    return found[1].removeprefix("www.") if found else ""
