"""Sums up a session's events as the activities of its alert's scope."""

import re
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import MAIL, ON_FILES, WEB, Action, ActionClass, is_among, of_class
from conro.sessionizer.events import Unit
from conro.sessionizer.sessions.table import events_of
from conro.store.alerts.scope import Activity

MOST_ACTIVITIES = 500
MOST_CHARACTERS = 200
_MOVING = of_class(ActionClass.TAKE, ActionClass.SEND_OUT, ActionClass.DESTROY, ActionClass.GRANT)
_HOST_OF_URL = re.compile(r"^(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#]*@)?([^/?#]*)")
_ADDRESS = re.compile(r"[^\s;,<>]+@[^\s;,<>#]+")
_FIELDS = ["action", "target", "sender", "resource", "destination", "amount", "unit"]


def activities_of(session: pa.Table, is_unusual: np.ndarray) -> list[dict[str, Any]] | None:
    """List what one session did that moved data or was unusual for its person, or return None if that is too much.

    Mail to colleagues counts only where it is unusual.
    """
    events = events_of(session)
    actions = events["action"].to_numpy()
    rows = np.flatnonzero(is_among(actions, _MOVING) | is_unusual)
    totals: dict[tuple[Action, str, str, int], np.ndarray] = {}
    for event, unusual in zip(events.select(_FIELDS).take(rows).to_pylist(), is_unusual[rows], strict=True):
        action = Action(event["action"])
        for destination in _destinations(action, event, unusual):
            key = action, _resource(action, event)[:MOST_CHARACTERS], destination[:MOST_CHARACTERS], event["unit"]
            totals[key] = totals.get(key, 0) + np.array([1, event["amount"]])
        if len(totals) > MOST_ACTIVITIES:
            return None
    return [
        asdict(
            Activity(
                action.name.lower(),
                resource,
                destination,
                int(total[0]),
                int(total[1]),
                Unit(unit).name.lower(),
                action in _MOVING,
            )
        )
        for (action, resource, destination, unit), total in sorted(totals.items())
    ]


def _resource(action: Action, event: dict[str, Any]) -> str:
    target = event["target"].lower()
    if action in WEB:
        return _host(target)
    if action in ON_FILES:
        # A recurring job often writes to a folder that is named after the date, so numbers are not told apart.
        folder = re.sub(r"\d+", "#", target.replace("\\", "/").rpartition("/")[0])
        return " ".join(filter(None, [event["resource"].lower(), folder]))
    if action in (*MAIL, Action.LOGON, Action.UNLOCK):
        return ""
    return event["resource"].lower() or target


def _destinations(action: Action, event: dict[str, Any], is_unusual: bool) -> list[str]:
    if action not in MAIL:
        return [event["destination"].lower()]
    # Two mailboxes of one provider are two destinations. All the sender's colleagues are one.
    own_domain = "@" + event["sender"].lower().rpartition("@")[2].strip("> ")
    recipients = set(_ADDRESS.findall(event["target"].lower()))
    outside = {address for address in recipients if not address.endswith(own_domain)}
    return sorted(outside) + ([own_domain] if is_unusual and outside != recipients else [])


def _host(url: str) -> str:
    found = _HOST_OF_URL.match(url)
    return found[1].removeprefix("www.") if found else ""
