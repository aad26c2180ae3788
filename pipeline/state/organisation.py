"""The state that no one shard can keep: who is logged on where, and what the whole organisation does.

Every event passes through it before it is keyed by user. An event waits here until the watermark has passed it, so that
what is inferred of it does not depend on the order in which the logs arrive.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.state.journalled import Advance, Journal, Journalled, journalled_events, journalled_values, size_of
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import compact, joined, plain
from conro.sessionizer.events import END_OF_TIME, in_millis, no_events
from conro.sessionizer.profiles.organisation import OrganisationHistory
from conro.sessionizer.sessions.external_sort import shard_of
from conro.sessionizer.sessions.presence import attribute, is_needed, is_undecided
from conro.store.sessions.history import stored_events
from conro.store.state.journal_entries import Entry


class OrganisationState(Journalled):
    """It takes events, and gives out those that the watermark has passed, each with its user and its stamps."""

    is_shard = False
    _logons: pa.Table
    _waiting: list[pa.Table]
    _values: dict[str, bytes]  # the history as it was last saved
    _history: OrganisationHistory | None
    _people: Mapping[str, Mapping[str, str]]

    @property
    def held(self) -> pa.Table:
        return pa.concat_tables([self._logons, *map(plain, self._waiting)])

    @property
    def standing(self) -> Account:
        return Account(waiting=sum(map(len, self._waiting)))

    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance:
        before = self.standing
        recalled = self._logons_around_late(batch.table)
        events, account = self._release(batch.table, batch.watermark, recalled, batch.close_open)
        if journal and batch.close_open:
            self.rewrite(journal)
        elif journal and (len(batch.table) or len(events) or self.standing != before):
            self._record(journal, joined([batch.table, self._still_relevant(recalled)]), {})
        account.add(self.standing.minus(before))
        return Advance(events, account)

    def restamp(self, events: pa.Table) -> pa.Table:
        """Learn from events that have their users already, and return them with stamps, in the same order."""
        logons = plain(events.filter(is_needed(events) & ~is_undecided(events)))
        self._logons = pa.concat_tables([self._logons, self._still_relevant(logons)])
        return self._current_history().stamp(events)

    def _release(
        self, fresh: pa.Table, watermark: int, recalled: pa.Table, release_all: bool = False
    ) -> tuple[pa.Table, Account]:
        self.watermark = max(self.watermark, watermark)
        limit = END_OF_TIME if release_all else self.watermark
        due = self._take_before(fresh, limit)
        if not len(due):
            return no_events(), Account()
        undecided = is_undecided(due)
        needed = plain(due.take(np.flatnonzero(is_needed(due))))
        found = attribute(pa.concat_tables([self._logons, recalled]), needed, limit, self._job.rules)
        self._logons = self._still_relevant(found.state) if len(recalled) else found.state
        events = joined([due.filter(~undecided) if undecided.any() else due, found.inferred])
        inferred = int(found.inferred["inferred"].to_numpy().sum())
        return self._current_history().stamp(events), Account(
            inferred=inferred, ambiguous=found.ambiguous, unclaimed=found.unclaimed
        )

    def _current_history(self) -> OrganisationHistory:
        """Return what the organisation has done so far. It is loaded again whenever the directory has changed."""
        organisation = self._job.organisation_now()
        if self._history is None or (organisation.people is not self._people and organisation.people != self._people):
            self._history = OrganisationHistory(self._all_values(), organisation)
        self._people = organisation.people
        return self._history

    def _take_before(self, fresh: pa.Table, limit: int) -> pa.Table:
        """Add events to those that wait, and take out all that lie before the limit."""
        due, waiting = [no_events()], []
        for events in [*self._waiting, fresh] if len(fresh) else self._waiting:
            is_due = millis(events["time"]) < limit
            if is_due.all():
                due.append(events)
            elif is_due.any():
                due.append(events.filter(is_due))
                waiting.append(plain(events.filter(~is_due), only_sparse=True))
            else:
                waiting.append(events)
        self._waiting = waiting
        return joined(due)

    def _logons_around_late(self, events: pa.Table) -> pa.Table:
        """Read from the stored sessions who was logged on around the events that have come behind the watermark."""
        times = millis(events["time"])
        is_late = times < self.watermark
        if not is_late.any() or not len(times := times[is_late & is_needed(events)]):
            return no_events()
        longest = in_millis(self._job.rules.longest)
        until = min(int(times.max()) + longest, self.watermark - 1)
        stored = stored_events(self._job.workdir, int(times.min()) - longest, until, longest)
        return pa.concat_tables([no_events(), *(its.filter(is_needed(its) & ~is_undecided(its)) for its in stored)])

    def _still_relevant(self, logons: pa.Table) -> pa.Table:
        """Leave out the logons and locks that later ones have superseded."""
        return attribute(no_events(), logons, self.watermark, self._job.rules).state

    def _restore(self, entries: list[Entry]) -> None:
        """Take up the snapshot, and then go through the events that have come since it again."""
        snapshot = [entry for entry in entries if entry.header.is_snapshot]
        watermark = self.watermark
        self.watermark = snapshot[0].header.watermark if snapshot else 0
        self._values = journalled_values(snapshot)
        self._history = None
        held = journalled_events(snapshot)
        has_passed = millis(held["time"]) < self.watermark
        self._logons = held.filter(has_passed)
        self._waiting = [] if has_passed.all() else [held.filter(~has_passed)]
        self._release(journalled_events(entries[len(snapshot) :]), watermark, no_events())

    def _all_values(self) -> Mapping[str, bytes]:
        if self._history:
            self._values = {
                name: value for name, value in (self._values | self._history.take_changes()).items() if value
            }
        return self._values

    def _state_bytes(self) -> int:
        return size_of(self._values) + self._logons.nbytes + sum(events.nbytes for events in self._waiting)


def by_user(batch: Batch, shards: int) -> Iterator[tuple[int, Batch]]:
    """Divide a batch among the shards. Each gets its part even if that is empty, since it carries the watermark."""
    table = compact(joined([batch.table]))
    numbers = shard_of(table["user"], shards)
    for number in range(shards):
        theirs = table.take(np.flatnonzero(numbers == number))
        yield number, replace(batch, table=plain(theirs, only_sparse=True))
