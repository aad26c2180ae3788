"""The state that no one shard can keep: who is logged on where, and what the whole organisation does.

Every event passes through it before it is keyed by user. An event waits here until the watermark has passed it, so that
what is inferred of it does not depend on the order in which the logs arrive.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.state.journalled import Advance, Journal, Journalled, journalled_events, journalled_values, size_of
from conro.pipeline.state.late_presence import LatePresence, logons_among
from conro.pipeline.state.late_queue import LateQueue
from conro.pipeline.state.repeats import RecentEvents
from conro.pipeline.state.waiting import Waiting
from conro.sessionizer.actions import AT_SCREEN, is_among
from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.columnar.compact import compact, joined, plain, rows_where, take_rows
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME, in_millis, no_events, with_fields
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.profiles.organisation import OrganisationHistory
from conro.sessionizer.sessions.duplicates import is_known
from conro.sessionizer.sessions.external_sort import shard_of
from conro.sessionizer.sessions.presence import attribute, has_locks, is_needed, is_undecided
from conro.store.sessions.history import stored_around
from conro.store.state.erased import erased_rows
from conro.store.state.journal_entries import Entry

#: An erased person's logons are kept under this name, so that the events which name only their host go with them.
ERASED = "erased:"
_NOT_HISTORY = (LateQueue.PREFIX, RecentEvents.PREFIX)


class OrganisationState(Journalled):
    """It takes events, and gives out those that the watermark has passed, each with its user and its stamps."""

    is_shard = False
    _logons: pa.Table
    _waiting: Waiting
    _late: LatePresence
    _queue: LateQueue
    _recent: RecentEvents
    _restored_at: int
    _values: dict[str, bytes]  # the history as it was last saved
    _history: OrganisationHistory | None
    _people: Mapping[str, Mapping[str, str]]

    @property
    def held(self) -> pa.Table:
        return pa.concat_tables([self._logons, self._late.unclaimed, self._waiting.events])

    @property
    def standing(self) -> Account:
        return Account(waiting=len(self._waiting) + len(self._queue))

    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance:
        before = self.standing
        fresh, erased = self._without_erased(batch.table)
        fresh, queue_changes = self._through_queue(replace(batch, table=fresh))
        fresh, duplicates = self._without_stored(fresh)
        recalled, moves = self._look_back(fresh)
        events, account = self._release(fresh, batch.watermark, recalled, batch.close_open)
        if len(moves):
            events = joined([events, self._stamped(moves)])
        if journal and (batch.close_open or len(moves)):
            self.rewrite(journal)
        elif journal and (len(fresh) or len(events) or queue_changes or self.standing != before):
            # A late logon may have been superseded long ago. Only the recalled ones show that after a restart.
            needs_context = len(recalled) and len(logons_among(fresh.filter(fresh["added"].to_numpy() > 0)))
            self._record(journal, joined([fresh, recalled]) if needs_context else fresh, queue_changes)
        account.add(Account(erased=erased, duplicates=duplicates))
        account.add(replace(self.standing.minus(before), carried=len(moves)))
        return Advance(events, account)

    def restamp(self, events: pa.Table) -> pa.Table:
        """Learn from events that have their users already, and return them with stamps, in the same order."""
        logons = pa.concat_tables([self._logons, logons_among(events)])
        self._logons = attribute(no_events(), logons, self.watermark, self._job.rules).state
        self._logons = self._logons.filter(millis(self._logons["time"]) < self.watermark)
        return self._stamped(events)

    def forget(self, user: str) -> None:
        is_theirs = marked(pc.equal(self._logons["user"], user))
        self._logons = with_fields(self._logons, user=pc.if_else(is_theirs, ERASED, self._logons["user"]))
        self._waiting.forget(user)
        self._late.forget(user)
        self._queue.forget(user)
        self._current_history().forget(user)

    def _without_erased(self, events: pa.Table) -> tuple[pa.Table, int]:
        """Leave out the events of erased people, but for their logons, and count those that were left out."""
        if not (is_erased := erased_rows(self._job.workdir, events)).any():
            return events, 0
        events = plain(events)
        is_dropped = is_erased & ~is_among(events["action"].to_numpy(), AT_SCREEN)
        events = with_fields(events, user=pc.if_else(is_erased, ERASED, events["user"]))
        return events.filter(~is_dropped), int(is_dropped.sum())

    def _through_queue(self, batch: Batch) -> tuple[pa.Table, dict[str, bytes]]:
        """Return the events that go on now, and the changes to the queue of late ones."""
        is_late = millis(batch.table["time"]) < self.watermark
        if not is_late.any() and not self._queue.values:
            return batch.table, {}
        late = batch.table.filter(is_late)
        if not batch.final and not self._queue.is_due(batch.watermark):
            return batch.table.filter(~is_late), self._queue.add(late)
        queued, changes = self._queue.release(late, batch.watermark)
        return joined([batch.table, queued]) if len(queued) else batch.table, changes

    def _without_stored(self, events: pa.Table) -> tuple[pa.Table, int]:
        """Leave out the old events that are stored, since the history has counted them, and count those."""
        longest = in_millis(self._job.rules.longest)
        old = np.flatnonzero(millis(events["time"]) < max(self._restored_at, self.watermark - longest))
        if not len(old):
            return events, 0
        stored = stored_around(self._job.workdir, events.take(old), longest, of_anyone=True)
        duplicates = old[is_known(events.take(old), stored)]
        return events.take(np.setdiff1d(np.arange(len(events)), duplicates)), len(duplicates)

    def _look_back(self, events: pa.Table) -> tuple[pa.Table, pa.Table]:
        """For the events behind the watermark, return the logons of their time and what their own logons reclaim."""
        is_late = millis(events["time"]) < self.watermark
        if is_late.any():
            is_late &= is_needed(events, is_undecided(events))
        if not is_late.any():
            return no_events(), no_events()
        late = plain(events.filter(is_late))
        recalled = self._late.logons_around(millis(late["time"]), self.watermark)
        logons = pa.concat_tables([self._logons, recalled, logons_among(late)])
        return recalled, self._late.reclaim(late, logons, self.watermark)

    def _release(
        self, fresh: pa.Table, watermark: int, recalled: pa.Table, release_all: bool = False
    ) -> tuple[pa.Table, Account]:
        reached = self.watermark
        self.watermark = max(reached, watermark)
        limit = END_OF_TIME if release_all else self.watermark
        due = self._waiting.take_before(fresh, limit)
        if not len(due):
            return no_events(), Account()
        undecided = is_undecided(due, may_be_locked=has_locks(self._logons, recalled, due))
        needed = plain(rows_where(due, is_needed(due, undecided)))
        found = attribute(pa.concat_tables([self._logons, recalled]), needed, limit, self._job.rules)
        self._logons = found.state
        self._late.note(needed, found.inferred, self.watermark)
        events = joined([rows_where(due, ~undecided), compact(found.inferred)])
        inferred = int(found.inferred["inferred"].to_numpy().sum())
        account = Account(inferred=inferred, ambiguous=found.ambiguous, unclaimed=found.unclaimed)
        codes, users = numbered(events["user"])
        if (is_erased := codes == pc.index(users, ERASED).as_py()).any():
            events, account.erased = events.filter(~is_erased), int(is_erased.sum())
        if (is_repeat := self._recent.repeats(events, before=reached)).any():
            events, account.duplicates = events.filter(~is_repeat), int(is_repeat.sum())
        return self._stamped(events), account

    def _stamped(self, events: pa.Table) -> pa.Table:
        self._recent.note(events, since=self.watermark - in_millis(self._job.rules.longest))
        return self._current_history().stamp(events)

    def _current_history(self) -> OrganisationHistory:
        """Return what the organisation has done so far. It is loaded again whenever the directory has changed."""
        organisation = self._job.organisation_now()
        if self._history is None or (organisation.people is not self._people and organisation.people != self._people):
            self._history = OrganisationHistory(self._history_values(), organisation)
        self._people = organisation.people
        return self._history

    def _restore(self, entries: list[Entry]) -> None:
        """Take up the snapshot, and then go through the events that have come since it again."""
        snapshot = [entry for entry in entries if entry.header.is_snapshot]
        watermark = self._restored_at = self.watermark
        self.watermark = snapshot[0].header.watermark if snapshot else 0
        saved = journalled_values(snapshot)
        self._recent = RecentEvents(saved)
        self._queue = LateQueue(journalled_values(entries))
        self._values = {name: value for name, value in saved.items() if not name.startswith(_NOT_HISTORY)}
        self._history = None
        held = journalled_events(snapshot)
        has_passed = millis(held["time"]) < self.watermark
        is_unclaimed = has_passed & are_host_users(held["user"])
        self._logons = held.filter(has_passed & ~is_unclaimed)
        self._late = LatePresence(self._job, self.watermark, held.filter(is_unclaimed))
        self._waiting = Waiting(held.filter(~has_passed))
        self._release(journalled_events(entries[len(snapshot) :]), watermark, no_events())

    def _all_values(self) -> Mapping[str, bytes]:
        return self._history_values() | self._recent.values | self._queue.values

    def _history_values(self) -> dict[str, bytes]:
        if self._history:
            self._values = {
                name: value for name, value in (self._values | self._history.take_changes()).items() if value
            }
        return self._values

    def _state_bytes(self) -> int:
        values = size_of(self._values) + size_of(self._queue.values) + self._recent.nbytes
        return values + self._logons.nbytes + self._late.unclaimed_bytes + self._waiting.nbytes


def by_user(batch: Batch, shards: int) -> Iterator[tuple[int, Batch]]:
    """Divide a batch among the shards. Each gets its part even if that is empty, since it carries the watermark."""
    table = joined([batch.table])
    numbers = shard_of(table["user"], shards)
    for number in range(shards):
        yield number, replace(batch, table=take_rows(table, np.flatnonzero(numbers == number)))
