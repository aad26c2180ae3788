"""Sets one person's steps against another person's past, as the training sessions show that past."""

import numpy as np
import pyarrow as pa

from conro.encoder.steps.table import Steps
from conro.sessionizer.actions import ActionClass
from conro.sessionizer.columnar.columns import millis, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.organisation import ORGANISATION_SAMPLE
from conro.sessionizer.profiles.profile import RECENT_DAYS, REMEMBERED_DAYS

#: A baseline of fewer working days says too little about a person.
FEWEST_DAYS = 3


class Pasts:
    """On which of their working days each person used each subject. Sessions and steps go by their places."""

    def __init__(self, sessions: pa.Table) -> None:
        self.steps = steps = Steps.of(sessions)
        self.person = numbered(sessions["user"])[0].astype(np.int64)
        self.team = np.unique(whole(sessions["team"]).to_numpy(), return_inverse=True)[1]
        self.date = millis(sessions["start"]) // DAY
        self.day = _working_days(self.person, self.date)
        known_days = np.minimum(self.day + 1, REMEMBERED_DAYS)
        self.recent_span = np.minimum(RECENT_DAYS, (known_days + 1) // 2)
        self.baseline_span = known_days - self.recent_span

        # As in a profile, sending to a subject is another thing than reading from it.
        things = (steps.rows["subject"].astype(np.int64) * 256 + steps.rows["kind"]) * 2
        self._thing = np.unique(things + steps.in_class(ActionClass.SEND_OUT), return_inverse=True)[1]
        self._things = self._thing.max() + 1
        self._days = self.day.max() + 2
        every_step = np.arange(len(steps.rows))
        self._uses = np.unique(self._key(steps.session, every_step) + self.day[steps.session])

        self._activity = steps.activities[0]
        pairs, pair = np.unique(self._team_key(steps.session, every_step), return_inverse=True)
        self._team_pairs = pairs
        self._team_rates = np.bincount(pair, steps.rows["team_rate"]) / np.bincount(pair)

    def with_past(self, sessions: np.ndarray) -> np.ndarray:
        """Return those of the sessions whose users' pasts are known, or all that have some past if few are.

        A large organisation's sample holds the whole past of only some people.
        """
        sessions = sessions[self.baseline_span[sessions] >= FEWEST_DAYS]
        real_span = self.steps.rows["baseline_span"][self.steps.bounds[sessions]]
        known = sessions[self.baseline_span[sessions] >= np.minimum(real_span // 2, RECENT_DAYS)]
        return known if len(known) >= len(sessions) // 10 else sessions

    def own(self, sessions: np.ndarray) -> Steps:
        """Return the sessions, set against their own users' pasts.

        The stored numbers may rest on a longer past than training has, which would give the made-up sessions away.
        """
        places, owner = self.steps.places(sessions)
        return self.steps.regrouped(self.moved(places, sessions[owner], np.zeros_like(places)), owner)

    def moved(self, places: np.ndarray, hosts: np.ndarray, stays: np.ndarray) -> np.ndarray:
        """Return the steps at these places as they would look in the sessions `hosts`.

        Each step's real user has had the host's account for its `stays` earlier working days, which the account's
        profile has learnt from.
        """
        donors = self.steps.session[places]
        today = self.day[hosts]
        first_recent = today + 1 - self.recent_span[hosts]
        first = first_recent - self.baseline_span[hosts]
        stays = np.minimum(stays, np.minimum(self.recent_span[hosts] - 1, self.day[donors]))
        in_baseline, _ = self._used(hosts, places, first, first_recent)
        before_stay, host_first = self._used(hosts, places, first, today - stays)
        in_stay, donor_first = self._used(donors, places, self.day[donors] - stays, self.day[donors] + 1)
        since_first = np.where(before_stay > 0, today - host_first, self.day[donors] - donor_first)

        rows = self.steps.rows[places]
        has_subject = self.steps.has_subject[places]
        rows["recent_span"] = self.recent_span[hosts]
        rows["baseline_span"] = self.baseline_span[hosts]
        rows["baseline_days"] = np.where(has_subject, in_baseline, 0)
        rows["recent_days"] = np.where(has_subject, before_stay - in_baseline + in_stay, 0)
        rows["days_since_first"] = np.where(has_subject, since_first, 0)
        # A stamp leaves out the user, so the host must not count among the colleagues. A full sample stays full.
        counts_host = (self.person[hosts] != self.person[donors]) & (before_stay > 0)
        rows["colleagues"] -= counts_host & (rows["colleagues"] > 0) & (rows["colleagues"] < ORGANISATION_SAMPLE)
        is_other_team = self.team[hosts] != self.team[donors]
        rows["team_rate"] = np.where(is_other_team, self._team_rate(hosts, places), rows["team_rate"])
        return rows

    def _key(self, sessions: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return the key of each session's user and each step's subject, to which a working day can be added."""
        return (self.person[sessions] * self._things + self._thing[places]) * self._days

    def _used(
        self, sessions: np.ndarray, places: np.ndarray, start: np.ndarray, end: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return on how many days from `start` up to `end` each user had each subject, and the first such day."""
        key = self._key(sessions, places)
        first, last = np.searchsorted(self._uses, [key + start, key + end])
        return last - first, self._uses.take(first, mode="clip") - key

    def _team_key(self, sessions: np.ndarray, places: np.ndarray) -> np.ndarray:
        return self.team[sessions] * len(self.steps.activities[1]) + self._activity[places]

    def _team_rate(self, sessions: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return how usual each step's activity is in each session's team."""
        key = self._team_key(sessions, places)
        found = np.searchsorted(self._team_pairs, key).clip(max=len(self._team_pairs) - 1)
        return np.where(self._team_pairs[found] == key, self._team_rates[found], 0)


def _working_days(person: np.ndarray, date: np.ndarray) -> np.ndarray:
    """Number each person's distinct dates from 0."""
    days, place = np.unique(person << 32 | date, return_inverse=True)
    return place - np.searchsorted(days, person << 32)
