"""The state of one share of the users: their open sessions and their profiles."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.state.journalled import (
    Advance,
    Journal,
    Journalled,
    journalled_events,
    journalled_values,
    size_of,
)
from conro.pipeline.state.late_presence import RETRACTED
from conro.pipeline.state.previews import PreviewSchedule
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import no_events
from conro.sessionizer.profiles.describe import describe, is_forgotten
from conro.sessionizer.sessions.open_sessions import OpenSessions
from conro.sessionizer.sessions.table import sessionize
from conro.store.state.journal_entries import Entry


class Shard(Journalled):
    """It takes events, and gives out the sessions that close, each described against its user's profile."""

    is_shard = True

    @property
    def held(self) -> pa.Table:
        return self._open.events

    @property
    def standing(self) -> Account:
        return Account(held=len(self._open), open_sessions=self._open.count)

    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance:
        before = self.standing
        self.watermark = max(self.watermark, batch.watermark)
        closed, duplicates = self._open.advance(batch.table, self.watermark, batch.final, batch.close_open)
        sessions, changed = self.learn(closed)
        self.previews.note(batch.table)
        if journal and batch.close_open:
            self.rewrite(journal)
        elif journal and (len(batch.table) or len(closed) or duplicates):
            self._record(journal, batch.table, changed)
        account = self.standing.minus(before)
        account.duplicates = duplicates
        return Advance(sessions, account)

    def learn(self, sessions: pa.Table) -> tuple[pa.Table, dict[str, bytes]]:
        """Describe closed sessions and add them to the profiles. Return them, and the profiles that changed."""
        organisation = self._job.organisation_now() if len(sessions) else self._job.organisation
        described, changed = describe(self.profiles, sessions, organisation)
        self.set_profiles(changed)
        # They are taken in the order in which they closed, so each user's last one stays.
        closings = sessions.select(["user", "closed"]).sort_by("closed")
        self._last_closed.update(zip(closings["user"].to_pylist(), millis(closings["closed"]).tolist(), strict=True))
        return described, changed

    def open_sessions_of(self, users: Collection[str]) -> pa.Table:
        """Describe these users' open sessions as if they closed now. No profile learns of them."""
        events = self._open.events_of(users)
        sessions = sessionize(no_events(), events, self.watermark, self._job.rules, close_open=True).sessions
        return describe(self.profiles, sessions, self._job.organisation_now())[0]

    def forget(self, user: str) -> None:
        self.take_held([user])
        self._last_closed.pop(user, None)
        self.set_profiles({user: b""})

    def set_profiles(self, profiles: Mapping[str, bytes]) -> None:
        """Replace some users' profiles. An empty one removes the user's."""
        for user, profile in profiles.items():
            self._profile_bytes += len(profile) - len(self.profiles.pop(user, b""))
            if profile:
                self.profiles[user] = profile

    def reaches_closed_sessions(self, events: pa.Table) -> np.ndarray:
        """Mark the events that may belong in or before a session of their user that has closed, and retractions."""
        times = millis(events["time"])
        if times.min(initial=self.watermark) >= self.watermark:
            return np.zeros(len(events), bool)
        codes, users = numbered(events["user"])
        last_closed = np.array([self._last_closed.get(user, -1) for user in users.to_pylist()])
        may_reach = times <= np.maximum(last_closed, self._restored_at - 1)[codes]
        return (times < self.watermark) & (may_reach | (events["added"].to_numpy() == RETRACTED))

    def take_held(self, users: Collection[str]) -> pa.Table:
        """Remove the events of these users' open sessions, and return them."""
        return self._open.take_users(users)

    def adopt(self, users: Collection[str], other: "Shard", stamp: int, journal: Journal | None) -> None:
        """Take over the state of users whose sessions the other shard has cut again. Their events were taken out."""
        held = other.held
        profiles = {user: other.profiles.get(user, b"") for user in users}
        self._open.advance(held, self.watermark)
        self.previews.note(held)
        self.set_profiles(profiles)
        self._last_closed.update(other._last_closed)
        self.revised_at = stamp
        if journal:
            self._record(journal, held, profiles, replaced=sorted(users))

    def _restore(self, entries: list[Entry]) -> None:
        self.profiles = journalled_values(entries)
        self._profile_bytes = size_of(self.profiles)
        self._open = OpenSessions(self._job.rules)
        self._open.advance(journalled_events(entries), self.watermark)
        self.previews = PreviewSchedule()
        self.previews.note(self.held)
        # When each user's last session closed is not saved. It was before the watermark.
        self._last_closed: dict[str, int] = {}
        self._restored_at = self.watermark
        #: It is false until this process has looked for a rescoring that an earlier one left unfinished.
        self.is_settled = False

    def _all_values(self) -> Mapping[str, bytes]:
        gone = [user for user, profile in self.profiles.items() if is_forgotten(profile, self.watermark)]
        self.set_profiles(dict.fromkeys(gone, b""))
        return self.profiles

    def _state_bytes(self) -> int:
        return self._open.nbytes + self._profile_bytes
