"""Who was at which host in the time behind the watermark, for the events that come late.

A late event that names nobody needs the logons of its time. And a late logon gives a person to events that went to
their host for want of one.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.job import Job
from conro.sessionizer.actions import AT_SCREEN, Action, is_among
from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import END_OF_TIME, HOUR, in_millis, no_events, with_fields
from conro.sessionizer.identity.names import address, are_host_users, host_user
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.duplicates import is_known
from conro.sessionizer.sessions.presence import attribute
from conro.store.sessions.history import stored_events

#: As an event's `added`, this asks the event's shard to remove it: it has gone to another user.
RETRACTED = -1
#: So many of the latest events that went to hosts are kept at hand. Earlier ones are found in the stored sessions.
MOST_UNCLAIMED = 100_000


class LatePresence:
    """It keeps the last days' logons in memory, so that a log which is always a little late needs no stored session."""

    def __init__(self, job: Job, watermark: int, unclaimed: pa.Table) -> None:
        self._job = job
        self._longest = in_millis(job.rules.longest)
        self._logons = _Recent(no_events())
        self._logons_since = watermark
        self._unclaimed = _Recent(unclaimed)

    @property
    def unclaimed(self) -> pa.Table:
        """The recent events that went to hosts. Their sessions may still be open, so they are part of the state."""
        return self._unclaimed.table

    @property
    def unclaimed_bytes(self) -> int:
        return self.unclaimed.get_total_buffer_size()  # This is quicker than `nbytes` for a table of many chunks.

    def note(self, events: pa.Table, decided: pa.Table, watermark: int) -> None:
        """Remember the logons among events that have passed, and which of the decided ones went to hosts."""
        self._logons.add(logons_among(events))
        self._unclaimed.add(decided.filter(are_host_users(decided["user"])))
        if self._logons_since < watermark - 3 * self._longest:
            self._logons_since = watermark - 2 * self._longest
            self._logons.drop_before(self._logons_since)
        self._unclaimed.drop_before(watermark - self._longest, most=MOST_UNCLAIMED)

    def logons_around(self, times: np.ndarray, watermark: int) -> pa.Table:
        since, until = int(times.min()) - self._longest, min(int(times.max()) + self._longest, watermark - 1)
        older = no_events()
        if since < self._logons_since:
            stored = stored_events(self._job.workdir, since, min(until, self._logons_since - 1), self._longest)
            older = pa.concat_tables([older, *map(logons_among, stored)])
            if until >= self._logons_since - 1:  # They join up with those in memory.
                self._logons.add(older)
                self._logons_since, older = since, no_events()
        return pa.concat_tables([older, self._logons.table])

    def reclaim(self, late: pa.Table, logons: pa.Table, watermark: int) -> pa.Table:
        """Return the events that late logons now give to a person, and the retraction of each from its host."""
        arrivals = arrivals_among(late)
        if not len(arrivals):
            return no_events()
        times = millis(arrivals["time"])
        until = min(int(times.max()) + self._longest, watermark - 1)
        stored = stored_events(self._job.workdir, int(times.min()), until, self._longest, _host_users_of(arrivals))
        older = pa.concat_tables([no_events(), *stored])
        candidates = pa.concat_tables([self.unclaimed, older.filter(~is_known(older, self.unclaimed))])
        moves = reclaimed(arrivals, candidates, logons, self._job.rules)
        self._unclaimed = _Recent(self.unclaimed.filter(~is_known(self.unclaimed, moves)))
        return moves

    def forget(self, user: str) -> None:
        self._logons = _Recent(self._logons.table.filter(pc.field("user") != user))


class _Recent:
    """Events that are added in many small tables."""

    _MOST_TABLES = 100

    def __init__(self, events: pa.Table) -> None:
        self._tables = [events]
        self._first_time = int(millis(events["time"]).min(initial=END_OF_TIME))

    @property
    def table(self) -> pa.Table:
        return pa.concat_tables(self._tables)

    def add(self, events: pa.Table) -> None:
        if len(events):
            self._tables.append(events)
            self._first_time = min(self._first_time, int(millis(events["time"]).min()))
        if len(self._tables) > self._MOST_TABLES:
            self._tables = [self.table.combine_chunks()]

    def drop_before(self, time: int, most: int = END_OF_TIME) -> None:
        """Drop the old events, in steps of an hour or of half the limit, so that few calls copy anything."""
        if self._first_time < time - HOUR or sum(map(len, self._tables)) > most:
            kept = self.table.filter(millis(self.table["time"]) >= time)
            kept = kept[-(most // 2) :] if len(kept) > most else kept
            self._tables = [kept.combine_chunks()]
            self._first_time = int(millis(kept["time"]).min(initial=END_OF_TIME))


def logons_among(events: pa.Table) -> pa.Table:
    """Return the logons, logoffs, locks and unlocks."""
    return plain(events.take(np.flatnonzero(is_among(events["action"].to_numpy(), AT_SCREEN))))


def arrivals_among(events: pa.Table) -> pa.Table:
    return plain(events.take(np.flatnonzero(is_among(events["action"].to_numpy(), (Action.LOGON, Action.UNLOCK)))))


def reclaimed(arrivals: pa.Table, candidates: pa.Table, logons: pa.Table, rules: SessionRules) -> pa.Table:
    """Decide again the candidates that went to the arrivals' hosts. Return those that move, with retractions."""
    is_theirs = marked(pc.is_in(candidates["user"], pa.array(_host_users_of(arrivals), pa.string())))
    candidates = candidates.filter(is_theirs & (millis(candidates["time"]) >= millis(arrivals["time"]).min()))
    if not len(candidates):
        return no_events()
    # The field `added` carries each event's row through the call, which returns them in another order.
    asked = with_fields(candidates, user=pa.repeat("", len(candidates)), added=np.arange(len(candidates)))
    decided = attribute(logons, asked, END_OF_TIME, rules).inferred
    moved = decided.filter(decided["inferred"])
    originals = candidates.take(moved["added"])
    stamp = int(arrivals["added"].to_numpy().max())
    moved = with_fields(moved, added=np.full(len(moved), stamp))
    return pa.concat_tables([moved, with_fields(originals, added=np.full(len(moved), RETRACTED))])


def _host_users_of(arrivals: pa.Table) -> list[str]:
    """Name the hosts at which people arrived, and the addresses that those gave."""
    addresses = {address(text) for listed in arrivals["target"].unique().to_pylist() for text in listed.split(";")}
    return [host_user(place) for place in addresses.union(arrivals["pc"].to_pylist()) if place]
