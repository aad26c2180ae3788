"""All that there is to say of one alert. The page and `conro explain` both tell it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conro.console.desk.cases import Case
from conro.console.desk.desk import Desk
from conro.console.desk.reasons import cited_events
from conro.console.desk.timeline import Row, Session, timeline_of
from conro.console.plurals import counted
from conro.encoder.bundle import Bundle
from conro.encoder.serialization import retriever_of
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY, HOUR, MINUTE
from conro.sessionizer.identity.names import is_host_user
from conro.sessionizer.profiles.context import CONTEXT, Context
from conro.store.alerts.revisions import Finding
from conro.store.alerts.standing import Alert
from conro.store.models.bundles import model_folder
from conro.store.sessions.index import Brief

#: The timeline reaches this far to either side, since data often leaves in a session that did not alert.
NEIGHBOUR_DAYS = 7
#: All the sessions in that time are listed, and the events of the nearest so many are summed up.
MOST_SUMMED_UP = 100
ROWS_OF_ALERT = 100
ROWS_OF_NEIGHBOUR = 25
#: A host's usual owner had more than half of its sessions in so many days before.
OWNER_DAYS = 90
MOST_VISITORS = 20
DAYS_BEFORE_ALERT = 90
DAYS_AFTER_ALERT = 30


@dataclass(frozen=True)
class Visitor:
    """Someone else's session on the same host."""

    session: Brief
    gap: int  # from its end to the alert's start if below 0, and from the alert's end to its start if above
    came_first: bool

    @property
    def relation(self) -> str:
        if not self.gap:
            return "was still logged on when this session began" if self.came_first else "logged on during this session"
        minutes = max(round(abs(self.gap) / MINUTE), 1)
        span = counted(minutes, "minute") if minutes < 120 else counted(minutes / 60, "hour")
        return f"left {span} before" if self.gap < 0 else f"came {span} after"


@dataclass(frozen=True)
class Owner:
    user: str
    sessions: int
    out_of: int


class Story:
    def __init__(self, desk: Desk, start_of_id: str) -> None:
        self.desk = desk
        self.case: Case
        self.alert: Alert
        self.case, self.alert = desk.case_of(start_of_id)
        self.pc: str = self.alert.finding["unmapped"]["pc"]
        self.start: int = self.alert.finding["start_time"]
        self.end: int = self.alert.finding["end_time"]
        desk.index.refresh_day(self.start)  # An alert is written a moment before its session.

    @property
    def revisions(self) -> list[Finding]:
        return self.desk.alerts.revisions.get(self.alert.id, [])

    @cached_property
    def history(self) -> list[Brief]:
        since = self.start - DAYS_BEFORE_ALERT * DAY
        return self.desk.index.having("user", self.case.user, since, self.end + DAYS_AFTER_ALERT * DAY)

    @cached_property
    def session(self) -> Brief | None:
        """The alert's own session, unless that is still open or has expired."""
        return next((one for one in self.history if one.session_id == self.alert.session_id), None)

    @property
    def quoted(self) -> list[Row]:
        """The events that the alert itself holds, for when its session is not stored."""
        return [Row(event, is_marked=True) for event in cited_events(self.alert.finding["unmapped"]["reasons"])]

    @cached_property
    def timeline(self) -> list[Session]:
        reach = NEIGHBOUR_DAYS * DAY
        near = [one for one in self.history if self.start - reach <= one.end and one.start <= self.end + reach]
        nearest = sorted(near, key=lambda one: abs(one.start - self.start))[:MOST_SUMMED_UP]
        most_rows = dict.fromkeys(near, 0) | dict.fromkeys(nearest, ROWS_OF_NEIGHBOUR)
        if self.session:
            most_rows[self.session] = ROWS_OF_ALERT
        return timeline_of(self.desk, most_rows, self.alert.finding["unmapped"]["reasons"])

    @cached_property
    def owner(self) -> Owner | None:
        earlier = Counter(one.user for one in self._on_host if one.start < self.start)
        for user, count in earlier.most_common(1):
            if 2 * count > earlier.total():
                return Owner(user, count, earlier.total())
        return None

    @cached_property
    def visitors(self) -> list[Visitor]:
        """The other people on the host within a day, the nearest in time first."""
        visitors = [
            Visitor(one, min(one.end - self.start, 0) + max(one.start - self.end, 0), one.start < self.start)
            for one in self._on_host
            if one.user != self.case.user and one.end >= self.start - DAY
        ]
        return sorted(visitors, key=lambda visitor: (abs(visitor.gap), not visitor.came_first))[:MOST_VISITORS]

    @property
    def suspect(self) -> Visitor | None:
        """Someone who was at the host just before, and so may have been the one who used the account.

        On a host that is somebody else's, that is expected, unless the alert itself names a likely borrower.
        """
        before = [visitor for visitor in self.visitors if visitor.came_first]
        borrower = self.alert.finding["unmapped"].get("likely_borrower")
        named = next((visitor for visitor in before if visitor.session.user == borrower), None)
        if named or (self.owner and self.owner.user != self.case.user):
            return named
        return next((visitor for visitor in before if visitor.gap >= -HOUR), None)

    def image(self) -> np.ndarray | None:
        """Return the behaviour image as [32, 32, 3] of bytes, if the alert's model has ReportIT."""
        try:
            bundle = Bundle.read(model_folder(self.desk.workdir, self.alert.finding["unmapped"]["model"]))
        except InputError:  # The model has been pruned.
            return None
        retriever = retriever_of(bundle)
        if not retriever or not self.session:
            return None
        for row in self.desk.index.read([self.session], CONTEXT.names).values():
            brightened = np.sqrt(retriever.images(Context.of(row).days)[0])  # The image is sparse.
            return (255 * brightened).astype(np.uint8).transpose(1, 2, 0)
        return None

    @cached_property
    def _on_host(self) -> list[Brief]:
        if not self.pc:
            return []
        sessions = self.desk.index.having("pc", self.pc, self.start - OWNER_DAYS * DAY, self.end + DAY)
        return [one for one in sessions if not is_host_user(one.user)]
