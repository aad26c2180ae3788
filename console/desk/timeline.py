"""Stored sessions with their events, as people read them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from conro.console.desk.desk import Desk
from conro.sessionizer.actions import MAIL, Action
from conro.sessionizer.profiles.describe import unusual_events
from conro.store.sessions.index import Brief
from conro.store.triage.verdicts import Decision

_COUNTED = {
    Action.COPY_TO_DRIVE: ("file to a drive", "files to a drive"),
    Action.UPLOAD: ("upload", "uploads"),
    Action.FILE_DELETE: ("file deleted", "files deleted"),
    Action.CONNECT: ("drive", "drives"),
    Action.SEND: ("mail", "mails"),
    Action.VISIT: ("visit", "visits"),
}


@dataclass(frozen=True)
class Event:
    time: int
    action: int
    id: str
    source: str
    target: str
    attachments: str
    inferred: bool
    is_unusual: bool  # new for this person, or more than usual

    @property
    def verb(self) -> str:
        return Action(self.action).verb

    @property
    def detail(self) -> str:
        if self.action not in MAIL:
            return self.target
        return self.target.replace(";", "; ") + f" (attachments: {self.attachments})" * (
            self.attachments not in ("", "0")
        )

    @property
    def is_routine(self) -> bool:
        return (
            self.action in (Action.VISIT, Action.RECEIVE, Action.FILE_OPEN, Action.FILE_WRITE) and not self.is_unusual
        )


@dataclass(frozen=True)
class Session:
    brief: Brief
    stored: dict[str, Any]
    events: list[Event]
    decisions: list[Decision]

    @property
    def counts(self) -> list[tuple[str, bool]]:
        """What it holds, in a few words each, and whether that is a way for data to leave."""
        counted = Counter(event.action for event in self.events)
        return [
            (f"{counted[action]:,} {words[counted[action] > 1]}", action in (Action.COPY_TO_DRIVE, Action.UPLOAD))
            for action, words in _COUNTED.items()
            if counted[action]
        ]

    @property
    def moved_data(self) -> bool:
        return any(is_exit for _, is_exit in self.counts)

    def notable(self, most: int) -> list[Event]:
        """In order of time. Where there are too many, the unusual ones are kept."""
        ranked = sorted(
            (event for event in self.events if not event.is_routine), key=lambda event: not event.is_unusual
        )
        return sorted(ranked[:most], key=lambda event: event.time)


def sessions_of(desk: Desk, briefs: Sequence[Brief]) -> list[Session]:
    verdicts = desk.verdicts()
    whole = desk.index.whole(briefs, ["timeline", "tokens", "score", "model", "close_reason", "implicit"])
    return [
        Session(
            brief,
            row,
            _events(row),
            verdicts.on([brief.session_id, brief.alert_id], brief.user, brief.pc, brief.start, brief.end),
        )
        for brief in briefs
        if (row := whole.get(brief.session_id))
    ]


def _event(row: dict[str, Any], is_unusual: bool) -> Event:
    shown = (row[name] for name in ("time", "action", "id", "source", "target", "attachments", "inferred"))
    return Event(*shown, is_unusual)  # type: ignore[call-arg]


def _events(row: dict[str, Any]) -> list[Event]:
    return list(map(_event, row["timeline"], unusual_events(pa.table({"tokens": [row["tokens"]]})).tolist()))
