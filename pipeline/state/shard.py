"""The two kinds of state: a share of the users, and who is logged on where."""

from collections.abc import Iterable

import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.state.journalled import Advance, Journal, Journalled
from conro.sessionizer.events import no_events
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.sessions.open_sessions import OpenSessions
from conro.sessionizer.sessions.presence import attribute, is_ownerless


class Shard(Journalled):
    """Its users' open sessions and profiles. It gives out described sessions."""

    @property
    def held(self) -> pa.Table:
        return self._open.events

    @property
    def standing(self) -> Account:
        return Account(held=len(self._open), open_sessions=self._open.count)

    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance:
        self.watermark, before = max(self.watermark, batch.watermark), self.standing
        closed, duplicates = self._open.advance(batch.table, self.watermark, batch.final, batch.close_open)
        sessions, changed = self.learn(closed)
        if journal:
            self._record(journal, batch, changed, self._open.nbytes, moved=bool(changed or duplicates))
        held, opened = len(self._open) - before.held, self._open.count - before.open_sessions
        return Advance(sessions, Account(held=held, open_sessions=opened, duplicates=duplicates))

    def learn(self, sessions: pa.Table) -> tuple[pa.Table, dict[str, bytes]]:
        """Describe closed sessions, and add them to the profiles."""
        described, changed = describe(self.profiles, sessions, self._job.organisation)
        self._profile_bytes += sum(len(new) - len(self.profiles.get(user, b"")) for user, new in changed.items())
        self.profiles |= changed
        return described, changed

    def _restore(self, events: pa.Table) -> None:
        self._open = OpenSessions(self._job.rules)
        self._open.advance(events, self.watermark)


class Presence(Journalled):
    """Everyone's logons, and the events that name no user. It gives those out with the user that it infers."""

    _held: pa.Table

    @property
    def held(self) -> pa.Table:
        return self._held

    @property
    def standing(self) -> Account:
        return Account(held=int(is_ownerless(self._held).sum()))

    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance:
        self.watermark, before = max(self.watermark, batch.watermark), self.standing.held
        self._held, inferred, ambiguous, unclaimed = attribute(self._held, batch.table, self.watermark, self._job.rules)
        account = Account(
            held=self.standing.held - before, inferred=len(inferred), ambiguous=ambiguous, unclaimed=unclaimed
        )
        if journal:
            self._record(journal, batch, {}, self._held.nbytes, moved=bool(account.held))
        return Advance(inferred, account)

    def _restore(self, events: pa.Table) -> None:
        self._held = attribute(no_events(), events, self.watermark, self._job.rules).state


def restore(job: Job, number: int, entries: Iterable[bytes]) -> Journalled:
    return (Presence if number == job.presence else Shard)(job, entries)
