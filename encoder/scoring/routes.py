"""Routes that confirmed incidents took: what was taken, and by which way it left. They count against anyone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from conro.encoder.steps.table import Activity, Steps
from conro.sessionizer.actions import Action, ActionClass, is_among
from conro.sessionizer.events import ResourceKind
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import LEAST_FILE_BYTES
from conro.sessionizer.profiles.signals.data import WORK_RATE

#: As a route's source, this stands for any data that neither the person nor their team normally uses.
FOREIGN = "*"


@dataclass(frozen=True)
class Route:
    """A route with no way out is the use of its source by somebody who has no need of it."""

    source: str  # a subject in lower case, FOREIGN, or empty for any or none
    way_out: str  # a word, as `way_out_of` gives it, or empty
    description: str = ""
    incidents: int = 0  # the confirmed sessions that took it
    ordinary: int = 0  # the other sessions that took it
    lift: float = 0  # what it adds to the score

    @property
    def record(self) -> str:
        confirmed = "1 confirmed session" if self.incidents == 1 else f"{self.incidents} confirmed sessions"
        return f"{confirmed} did the same, and {self.ordinary} of the others"


def way_out_of(activity: Activity) -> Activity:
    """Leave out the name of a drive or a private address, since the next person will have another."""
    is_private_address = activity.kind == ResourceKind.MAIL_ADDRESS and activity.exposure == Exposure.PERSONAL
    return replace(activity, subject="") if is_private_address or activity.kind == ResourceKind.DRIVE else activity


class RouteFinder:
    """Finds routes in some sessions. Signals rest on the steps in `stands_out`. Those in `ignored` are on none."""

    def __init__(self, steps: Steps, stands_out: np.ndarray, ignored: np.ndarray) -> None:
        self.steps = steps
        self.stands_out = stands_out
        rows = steps.rows
        holds_no_file = is_among(rows["action"], (Action.UPLOAD, Action.SEND)) & (rows["amount"] > 0)
        holds_no_file &= rows["amount"] < LEAST_FILE_BYTES
        self.is_exit = (steps.is_way_out & ~holds_no_file | (rows["action"] == Action.CONNECT)) & ~ignored
        self.is_taken = steps.gathers & steps.in_class(ActionClass.TAKE) & ~ignored
        is_seldom = steps.has_subject & ~steps.is_habit  # A habitual way out counts only with foreign data.
        self.is_unusual_exit = self.is_exit & (stands_out | is_seldom)
        is_theirs = (rows["baseline_days"] > WORK_RATE * rows["baseline_span"]) | (rows["team_rate"] >= WORK_RATE)
        self.is_foreign = steps.gathers & ~ignored & ~is_theirs

    @cached_property
    def _subjects(self) -> np.ndarray:
        return np.array([subject.lower() for subject in self.steps.subjects], object)

    @cached_property
    def _ways_out(self) -> np.ndarray:
        """The word of each distinct activity, or None for one that is no exit here."""
        codes, activities = self.steps.activities
        words = np.full(len(activities), None, object)
        for code in np.unique(codes[self.is_exit]):
            words[code] = way_out_of(activities[code]).word
        return words

    def steps_on(self, route: Route) -> np.ndarray:
        """Mark the route's steps in the sessions that take all of it."""
        steps = self.steps
        ends = []
        if route.way_out:
            is_exit = self.is_exit if route.source == FOREIGN else self.is_unusual_exit
            ends.append(is_exit & (self._ways_out == route.way_out).take(steps.activities[0]))
        if route.source == FOREIGN:
            ends.append(self.is_foreign & self.is_taken)
        elif route.source:
            is_named = (self._subjects == route.source)[steps.rows["subject"]]
            ends.append(is_named & (self.is_taken if route.way_out else self.is_foreign))
        takes_it = np.all([steps.any(end) for end in ends], axis=0)
        return np.any(ends, axis=0) & takes_it.take(steps.session)

    def takers(self, route: Route) -> np.ndarray:
        """Mark the sessions that take the route."""
        return self.steps.any(self.steps_on(route))

    def strongest(self, routes: list[Route]) -> np.ndarray:
        """Return the place of the route with the highest lift that each session takes, or -1."""
        found = np.full(len(self.steps), -1)
        for place in np.argsort([route.lift for route in routes], kind="stable"):
            found[self.steps.session[self.steps_on(routes[place])]] = place
        return found
