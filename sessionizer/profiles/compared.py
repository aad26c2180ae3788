"""The events of some sessions, each with what its user's profile says of it. Signals are counted from this."""

from collections.abc import Callable
from functools import cached_property, wraps

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import owners
from conro.sessionizer.columnar.numbering import numbered, numbered_keys
from conro.sessionizer.profiles.directory_facts import Leaving, leaving_of
from conro.sessionizer.profiles.facts import Facts, Organisation, keys_of
from conro.sessionizer.profiles.familiarity import BASELINE, RECENT, Timing
from conro.sessionizer.sessions.table import timeline_of

#: With a shorter baseline than this, nothing is called new or odd for a person.
FEWEST_DAYS = 3
#: With fewer person-days than this behind them, a team's figures say nothing.
FEWEST_TEAM_DAYS = 20


class SessionFacts(Facts):
    """The facts of all the events of some sessions, end to end."""

    def __init__(self, sessions: pa.Table, organisation: Organisation) -> None:
        timeline, self.bounds = timeline_of(sessions)
        super().__init__(pa.Table.from_struct_array(timeline), organisation)
        self.sessions = sessions
        self.starts = self.bounds[:-1]
        self.session = owners(self.bounds)

    def so_far(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the values up to and with each event, within its session."""
        sums = np.cumsum(values)
        return sums - (sums - values)[self.starts].take(self.session)

    @cached_property
    def way_out(self) -> np.ndarray:
        """For each event, the event that names its subject. For a copy to a drive, that is the drive's connection."""
        places = np.arange(len(self))
        copies = np.flatnonzero(self.did(Action.COPY_TO_DRIVE))
        connections = self.latest(self.did(Action.CONNECT), copies)
        places[copies] = np.where(connections >= 0, connections, copies)
        return places

    def on_host(self, rows: np.ndarray) -> np.ndarray:
        """Return each event's latest one in the session that names the host. A cloud service's log names none."""
        named = self.latest(~self.numbers("hostless"), rows)
        return np.where(named >= 0, named, rows)

    def latest(self, marks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return, for each of the rows, its session's latest marked event up to and with itself, or -1."""
        marked = np.flatnonzero(marks)
        last = np.append(marked, -1)[np.searchsorted(marked, rows, side="right") - 1]
        return np.where(last >= self.starts[self.session[rows]], last, -1)

    @cached_property
    def leaving(self) -> np.ndarray:
        """[session], with the fields of its user's Leaving."""
        places, users = numbered(self.sessions["user"])
        fields = [(name, np.int64) for name in Leaving._fields]
        return np.array([leaving_of(user, self.organisation) for user in users.to_pylist()], fields)[places]


class Mentions:
    """The keys that each session looks up in its user's profile, session by session.

    A session mentions its host, the subject of each of its steps, and its countries. A step is all of a session's
    events that have one action and one subject.
    """

    def __init__(self, facts: SessionFacts) -> None:
        subjects = facts.subjects
        step_codes = (facts.session * len(subjects.distinct) + subjects.code) * 256 + facts.action
        self.step, self.step_starts = numbered_keys(step_codes)
        country = np.where(facts.succeeded, facts.keys("country"), 0)
        self.located = np.flatnonzero(country != 0)
        previous = facts.keys("previous_country")
        self.travelled = np.flatnonzero(previous != 0)
        parts = [
            (np.arange(len(facts.starts)), keys_of(facts.sessions["pc"], "pc")),
            (facts.session[self.step_starts], subjects.each("key", np.int64)[self.step_starts]),
            (facts.session[self.located], country[self.located]),
            (facts.session[self.travelled], previous[self.travelled]),
        ]
        sessions = np.concatenate([session for session, _ in parts])
        self._order = np.argsort(sessions, kind="stable")
        self._part_ends = np.cumsum([len(keys) for _, keys in parts])
        self.keys = np.concatenate([keys for _, keys in parts])[self._order]
        self.bounds = np.searchsorted(sessions[self._order], np.arange(len(facts.starts) + 1))

    def split(self, found: np.ndarray) -> list[np.ndarray]:
        """Sort what was found for the keys into that of the hosts, the steps, the countries and the previous ones."""
        unsorted = np.empty_like(found)
        unsorted[self._order] = found
        return np.split(unsorted, self._part_ends[:-1])


class Compared:
    """Every array has one value for each event, unless its name or comment says otherwise."""

    def __init__(self, facts: SessionFacts, timing: Timing, mentions: Mentions, found: np.ndarray) -> None:
        self.facts = facts
        self.timing = timing
        self.step = mentions.step
        self.step_starts = mentions.step_starts
        self.shared_results: dict[str, np.ndarray] = {}
        hosts, self.step_days, countries, previous_countries = mentions.split(found)
        self.recent_days = timing.recent_days.take(facts.session)
        self.baseline_days = timing.baseline_days.take(facts.session)
        self.subject_recent = self.step_days[:, RECENT].take(self.step)  # the recent days with the subject, with today
        self.subject_baseline = self.step_days[:, BASELINE].take(self.step)
        self.host_recent = hosts[:, RECENT].take(facts.session)
        self.host_baseline = hosts[:, BASELINE].take(facts.session)
        self.country_days = np.zeros((len(facts), 2), np.uint8)  # [event, (recent, baseline)]
        self.country_days[mentions.located] = countries[:, :2]
        self.previous_country_days = np.zeros((len(facts), 2), np.uint8)
        self.previous_country_days[mentions.travelled] = previous_countries[:, :2]

    @cached_property
    def has_past(self) -> np.ndarray:
        return self.baseline_days >= FEWEST_DAYS

    @cached_property
    def has_team(self) -> np.ndarray:
        return self.facts.numbers("team_days") >= FEWEST_TEAM_DAYS

    @cached_property
    def hour_baseline(self) -> np.ndarray:
        """The baseline days on which the person was at work within an hour of the event's."""
        return self.timing.at_hour.take(self.facts.session * 24 + self.facts.hour)


def shared(work_out: Callable[[Compared], np.ndarray]) -> Callable[[Compared], np.ndarray]:
    """Decorate a function that several signals call, so that it runs once for the same sessions."""

    @wraps(work_out)
    def remembered(seen: Compared) -> np.ndarray:
        name = f"{work_out.__module__}.{work_out.__name__}"
        if name not in seen.shared_results:
            seen.shared_results[name] = work_out(seen)
            seen.shared_results[name].flags.writeable = False
        return seen.shared_results[name]

    return remembered
