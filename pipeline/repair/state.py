"""Makes the state anew from the stored sessions, and from whatever is left of the old state."""

from dataclasses import dataclass, field, replace

import pyarrow as pa

from conro.pipeline.elements import Batch
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.organisation import by_user
from conro.pipeline.state.rescoring import set_aside_folder
from conro.pipeline.state.resharding import new_shards
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import in_millis, no_events
from conro.sessionizer.profiles.describe import rewound
from conro.sessionizer.sessions.duplicates import is_known
from conro.sessionizer.sessions.table import SESSIONS, events_of, sessionize, with_events
from conro.sessionizer.sessions.times_by_user import first_times
from conro.store.sessions.history import stored_around
from conro.store.state.set_aside import SetAside


@dataclass(frozen=True)
class Remains:
    """What is left of the old state."""

    position: ReaderPosition = field(default_factory=ReaderPosition)
    profiles: dict[str, bytes] = field(default_factory=dict)
    in_shards: pa.Table = field(default_factory=no_events)  # Some of these may be in stored sessions.
    waiting: pa.Table = field(default_factory=no_events)  # The watermark had not reached these.


class StateBuilder:
    """It is given all the stored sessions in the order in which they closed, and then fills an empty driver."""

    def __init__(self, driver: DriverState, remains: Remains, last_closed: int) -> None:
        self._driver = driver
        self._remains = remains
        self.watermark = max(remains.position.watermark, last_closed + 1)
        driver.organisation.watermark = self.watermark
        self._everyone = Shard(driver.job)
        self._everyone.set_profiles(remains.profiles)
        self._met: set[str] = set()
        #: It becomes true if a profile reaches further back than its user's stored sessions.
        self.profiles_outlast_sessions = False

    def learn(self, sessions: pa.Table) -> pa.Table:
        """Return the sessions, stamped and described afresh."""
        organisation = self._driver.job.organisation_now()
        for user, first in first_times(sessions["user"], sessions["start"]).items():
            if user not in self._met and user in self._everyone.profiles:
                # The days whose sessions have expired stay in the profile. The others are learnt again.
                older = rewound(self._everyone.profiles[user], first, organisation)
                self._everyone.set_profiles({user: older})
                self.profiles_outlast_sessions |= bool(older)
            self._met.add(user)
        stamped = with_events(sessions.select(SESSIONS.names), self._driver.organisation.restamp(events_of(sessions)))
        return self._everyone.learn(stamped)[0]

    def commit(self) -> int:
        """Save the state, and return how many events of the old one were recovered."""
        driver, job = self._driver, self._driver.job
        held = self._remains.in_shards
        if len(held):
            held = held.filter(~is_known(held, stored_around(job.workdir, held, in_millis(job.rules.longest))))
        held = plain(driver.organisation.restamp(held))
        released, _ = driver.organisation.advance(Batch(self._remains.waiting, 0, self.watermark))
        step = sessionize(held, released, self.watermark, job.rules)

        # A session that has closed and was never stored is left for the next run, as if its events were late.
        unstored = events_of(step.sessions)
        for number, batch in by_user(Batch(unstored, 0, 0), job.shards):
            if len(batch.table):
                aside = SetAside.new(set_aside_folder(job.workdir, number))
                aside.add(plain(batch.table))
                aside.seal({"since": first_times(batch.table["user"], batch.table["time"])})
        driver.shards = new_shards(job, step.state, self._everyone.profiles, self.watermark, revised_at=0)
        driver.position = replace(self._remains.position, watermark=self.watermark)
        driver.rewrite_journals()
        driver.commit()
        return len(step.state) + len(unstored) + driver.organisation.standing.waiting
