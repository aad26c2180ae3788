"""All that there is to say of one alert. The page and `conro explain` both tell it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from conro.console.desk.cases import Case
from conro.console.desk.desk import Desk
from conro.console.desk.timeline import Session, sessions_of
from conro.encoder.bundle import Bundle
from conro.encoder.serialization import retriever_of
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY, HOUR, MINUTE
from conro.sessionizer.profiles.context import CONTEXT, Context
from conro.store.alerts.standing import Alert
from conro.store.models.bundles import model_folder
from conro.store.sessions.index import Brief

#: To either side of an alert: data often leaves in a session that did not alert.
NEIGHBOUR_DAYS, MOST_NEIGHBOURS = 7, 10
#: A host's usual owner had more than half of its sessions in so many days before.
OWNER_DAYS = 90
MOST_VISITORS = 20


@dataclass(frozen=True)
class Visitor:
    """Someone else's session on the same host."""

    session: Brief
    gap: int  # from its end to the alert's start if below 0, from the alert's end to its start if above

    @property
    def relation(self) -> str:
        if not self.gap:
            return "was logged on at the same time"
        minutes = max(round(abs(self.gap) / MINUTE), 1)
        span = f"{minutes} minute{'s' * (minutes > 1)}" if minutes < 120 else f"{round(minutes / 60)} hours"
        return f"left {span} before" if self.gap < 0 else f"came {span} after"


@dataclass(frozen=True)
class Story:
    desk: Desk
    case: Case
    alert: Alert

    @classmethod
    def of(cls, desk: Desk, alert_id: str) -> "Story":
        if not desk.index.having("alert_id", alert_id):  # an alert is written a moment before its session
            desk.index.refresh()
        return cls(desk, *desk.case_of(alert_id))

    @property
    def pc(self) -> str:
        return self.alert.finding["unmapped"]["pc"]

    @cached_property
    def history(self) -> list[Brief]:
        """The person's sessions, from three months before the case to one after."""
        first, last = self.case.alerts[0].finding["start_time"], self.case.alerts[-1].finding["end_time"]
        return self.desk.index.having("user", self.case.user, first - 90 * DAY, last + 30 * DAY)

    @cached_property
    def timeline(self) -> list[Session]:
        start, end = self._span
        near = [one for one in self.history if start - NEIGHBOUR_DAYS * DAY <= one.start <= end + NEIGHBOUR_DAYS * DAY]
        before = sum(one.start < start for one in near)
        return sessions_of(self.desk, near[max(before - MOST_NEIGHBOURS, 0) : before + 1 + MOST_NEIGHBOURS])

    @cached_property
    def owner(self) -> tuple[str, int, int] | None:
        """Who, and how many of how many earlier sessions on the host were theirs."""
        earlier = Counter(one.user for one in self._on_host if one.start < self._span[0])
        user, count = earlier.most_common(1)[0] if earlier else ("", 0)
        return (user, count, earlier.total()) if 2 * count > earlier.total() else None

    @cached_property
    def visitors(self) -> list[Visitor]:
        """Within a day, the nearest first."""
        start, end = self._span
        others = (one for one in self._on_host if one.user != self.case.user and one.end >= start - DAY)
        found = (Visitor(one, min(one.end - start, 0) + max(one.start - end, 0)) for one in others)
        return sorted(found, key=lambda visitor: abs(visitor.gap))[:MOST_VISITORS]

    @property
    def suspect(self) -> Visitor | None:
        """Someone who was at this person's own host, or at a shared one, just before: it may have been them still."""
        if self.owner and self.owner[0] != self.case.user:
            return None
        return next((visitor for visitor in self.visitors if -HOUR <= visitor.gap <= 0), None)

    def image(self) -> np.ndarray | None:
        """The behaviour image, [32, 32, 3] of bytes, if the alert's model has ReportIT."""
        try:
            retriever = retriever_of(
                Bundle.read(model_folder(self.desk.workdir, self.alert.finding["unmapped"]["model"]))
            )
        except InputError:
            return None
        own = [one for one in self.history if one.session_id == self.alert.session_id]
        if not retriever or not (row := self.desk.index.whole(own, CONTEXT.names).get(self.alert.session_id)):
            return None
        image = retriever.images(Context.of(pa.Table.from_pylist([row], CONTEXT)).days)[0]
        return (255 * np.sqrt(image)).astype(np.uint8).transpose(1, 2, 0)  # it is sparse, so it is brightened

    @property
    def _span(self) -> tuple[int, int]:
        return self.alert.finding["start_time"], self.alert.finding["end_time"]

    @cached_property
    def _on_host(self) -> list[Brief]:
        start, end = self._span
        return self.desk.index.having("pc", self.pc, start - OWNER_DAYS * DAY, end + DAY) if self.pc else []
