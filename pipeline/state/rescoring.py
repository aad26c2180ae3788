"""Adds late events to sessions that have closed, by cutting and scoring their users' sessions again from there on.

A stream and a backfill both do this, and only for the people who got new events. The events of the sessions that are
replaced are first set aside in the workdir, so that a run that is killed loses none: the next one finishes the work.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.results.locks import writing
from conro.pipeline.state.journalled import Advance, Journal
from conro.pipeline.state.late_presence import RETRACTED
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import DAY, END_OF_TIME, EVENTS, in_millis
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.profiles.describe import baseline_days, rewound
from conro.sessionizer.sessions.duplicates import is_known
from conro.sessionizer.sessions.external_sort import ExternalSort
from conro.sessionizer.sessions.table import events_of
from conro.sessionizer.sessions.times_by_user import first_times, time_of_each
from conro.store.files.locations import Location
from conro.store.sessions.expiry import Expiry
from conro.store.sessions.history import CHUNK_EVENTS, in_closing_order, stored_around
from conro.store.sessions.parquet import (
    GATHERED,
    SCORED,
    drop_sessions,
    session_files,
    shard_of_file,
    stored_sessions,
)
from conro.store.state.set_aside import SetAside, discard_until
from conro.store.workdir import Workdir


def set_aside_folder(workdir: Workdir, shard: int) -> Location:
    return workdir / f"state/rescoring/{shard:03}"


class Rescoring:
    """It is given one shard's late events, and is then run once."""

    def __init__(self, job: Job, number: int, shard: Shard) -> None:
        self._job = job
        self._shard = shard
        self._longest = in_millis(job.rules.longest)
        self._folder = set_aside_folder(job.workdir, number)
        self._aside = SetAside.new(self._folder, after=shard.revised_at)
        self._events = ExternalSort(EVENTS, job.workdir.scratch_folder())
        #: For each user, the time from which their sessions are made again.
        self._since: dict[str, int] = {}
        self.account = Account()
        for unfinished in SetAside.sealed_after(self._folder, shard.revised_at):
            self.include(unfinished.plan()["since"])
            for events in unfinished.events():
                self._carry(events)
        shard.is_settled = True

    def add(self, events: pa.Table) -> None:
        """Take events that are neither stored nor held, and retractions of events that are."""
        is_expired = self._is_expired(events)
        events = plain(events.filter(~is_expired))
        self.account.add(
            Account(expired=int(is_expired.sum()), late=int(np.sum(events["added"].to_numpy() != RETRACTED)))
        )
        self.include(first_times(events["user"], events["time"]))
        self._aside.add(events)
        self._events.add(events)

    def include(self, since: Mapping[str, int]) -> None:
        """Have these users' sessions made again from these times on, whether or not they get new events."""
        for user, time in since.items():
            self._since[user] = min(time, self._since.get(user, END_OF_TIME))

    def run(self, journal: Journal | None, from_first_session: bool) -> Iterator[Advance]:
        """Give out the sessions as they are cut again, and then bring the shard up to date.

        A profile is taken back by forgetting its latest days, which shortens it. With `from_first_session` it is
        instead learnt again from all of its user's stored sessions, which is exact however old the events are.
        """
        if not self._since:
            yield Advance(pa.table({}), self.account)
            return
        before = self._shard.standing
        scratch = Shard(self._job)
        self._take_back(scratch, from_first_session)
        self._events.add(self._shard.take_held(self._since))
        watermark = self._shard.watermark
        for part in self._events.slices(CHUNK_EVENTS, last_cut=watermark):
            events = _without_retracted(part.rows)
            self.account.carried -= len(part.rows) - len(events)
            advance = scratch.advance(Batch(events, part.start, min(part.end, watermark), final=True))
            yield Advance(advance.rows, Account(duplicates=advance.account.duplicates))
        scratch.set_profiles(self._longer_profiles(scratch))
        self._shard.adopt(self._since, scratch, self._aside.stamp, journal)
        self.account.add(replace(self._shard.standing.minus(before), rescored_people=len(self._since)))
        if self._job.on_cluster:  # Nothing here learns when the cluster has saved its state, so allow it a day.
            discard_until(self._folder, self._aside.stamp - DAY)
        yield Advance(pa.table({}), self.account)

    def _take_back(self, scratch: Shard, from_first_session: bool) -> None:
        """Give `scratch` the profiles as they were before the late events, and take later sessions out of the store."""
        job, users = self._job, list(self._since)
        organisation = job.organisation_now()
        relearn_from = {user: 0 if from_first_session else self._day_before(time) for user, time in self._since.items()}
        untouched = set(users)

        def rewind(times: Mapping[str, int]) -> None:
            for user in untouched.intersection(times):
                if profile := self._shard.profiles.get(user):
                    scratch.set_profiles({user: rewound(profile, min(times[user], self._since[user]), organisation)})
            untouched.difference_update(times)

        for sessions in in_closing_order(job.workdir, min(relearn_from.values()), users=users):
            sessions = sessions.filter(millis(sessions["start"]) >= time_of_each(sessions["user"], relearn_from))
            rewind(first_times(sessions["user"], sessions["start"]))
            is_replaced = self._is_replaced(sessions)
            scratch.learn(sessions.filter(~is_replaced))
            self._aside.add(events := events_of(sessions.filter(is_replaced)))
            self._carry(events)
        rewind(self._since)

        self._aside.seal({"since": self._since})
        for kind in SCORED, GATHERED:
            for path in session_files(job.workdir, kind, min(self._since.values()) - self._longest):
                # Another shard's rescoring may have removed its file since it was listed.
                with writing(job, shard_of_file(path)), suppress(FileNotFoundError):
                    drop_sessions(path, self._is_replaced)

    def _carry(self, events: pa.Table) -> None:
        self._events.add(events)
        self.account.carried += len(events)

    def _is_replaced(self, sessions: pa.Table) -> np.ndarray:
        return millis(sessions["closed"]) >= time_of_each(sessions["user"], self._since)

    def _day_before(self, time: int) -> int:
        """Return the start of the local day on which a session that was open at `time` began at the earliest."""
        earliest = time - self._longest
        return earliest - int(self._job.organisation.calendar.local(np.array([max(earliest, 0)]))[0]) % DAY

    def _longer_profiles(self, scratch: Shard) -> dict[str, bytes]:
        """Return the old profiles that are longer than the new ones, as they can be at the edge of the retention."""

        def length(shard: Shard, user: str) -> int:
            return baseline_days(shard.profiles[user]) if user in shard.profiles else -1

        if not Expiry.read(self._job.workdir).before:
            return {}
        shorter = [user for user in self._since if length(scratch, user) < length(self._shard, user)]
        return {user: self._shard.profiles[user] for user in shorter}

    def _is_expired(self, events: pa.Table) -> np.ndarray:
        """Mark the events whose users' sessions of that time the retention has removed. They cannot be cut again."""
        times = millis(events["time"])
        horizon = Expiry.read(self._job.workdir).before
        if times.min(initial=END_OF_TIME) >= horizon:
            return np.zeros(len(events), bool)
        stored_since = dict.fromkeys(self._shard.profiles, horizon)
        for sessions in stored_sessions(self._job.workdir, ["user", "start"], until=horizon):  # of people on hold
            for user, start in first_times(sessions["user"], sessions["start"]).items():
                stored_since[user] = min(start, stored_since.get(user, horizon))
        return times < time_of_each(events["user"], stored_since, otherwise=0)


def add_late_events(job: Job, number: int, shard: Shard, late: pa.Table, journal: Journal | None) -> Iterator[Advance]:
    """Add a stream's late events to the closed sessions that they belong in, and finish what a killed run left."""
    rescoring = Rescoring(job, number, shard)
    if len(late):
        is_stored = is_known(late, stored_around(job.workdir, late, in_millis(job.rules.longest))) & (
            late["added"].to_numpy() != RETRACTED
        )
        rescoring.account.duplicates += int(is_stored.sum())
        rescoring.add(late.filter(~is_stored))
    yield from rescoring.run(journal, from_first_session=False)


def _without_retracted(events: pa.Table) -> pa.Table:
    """Remove the retractions, and the events that they name. Both are their host's."""
    is_retraction = events["added"].to_numpy() == RETRACTED
    if not is_retraction.any():
        return events
    events = plain(events)
    return events.filter(~(are_host_users(events["user"]) & is_known(events, events.filter(is_retraction))))
