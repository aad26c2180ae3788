"""What the analysts' verdicts have taught a model, apart from its weights and its encoder."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from conro.encoder.scoring.jobs import RecurringJob
from conro.encoder.scoring.routes import Route
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY

#: After a confirmed incident, the person's acts count this much more, for this long.
WATCHED_SHARE = 0.5
WATCHED_DAYS = 90


@dataclass(frozen=True)
class Lessons:
    jobs: list[RecurringJob] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    confirmed: list[tuple[str, int]] = field(default_factory=list)  # each confirmed session's user and end

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Lessons":
        jobs = [RecurringJob(**job) for job in stored["jobs"]]
        return cls(
            jobs, [Route(**route) for route in stored["routes"]], [(user, end) for user, end in stored["confirmed"]]
        )

    def are_watched(self, sessions: pa.Table) -> np.ndarray:
        """Mark the sessions that began within WATCHED_DAYS after a confirmed one of the same person."""
        watched = np.zeros(len(sessions), bool)
        if self.confirmed:
            person, users = numbered(sessions["user"])
            starts = millis(sessions["start"])
            number_of = {user: number for number, user in enumerate(users.to_pylist())}
            for user, end in self.confirmed:
                if user in number_of:
                    watched |= (person == number_of[user]) & (starts > end) & (starts <= end + WATCHED_DAYS * DAY)
        return watched
