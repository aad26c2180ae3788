"""A backfilled workdir's sessions with their true labels, for judging models on the time after their training."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa

from conro.encoder import metrics
from conro.encoder.training.sample import COLUMNS
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.context import Context
from conro.store.sessions.parquet import stored_sessions
from conro.store.workdir import Workdir

#: A person's other sessions, for this long after one of their acts, are neither malicious nor innocent.
ECHO = 14 * DAY


class Backfilled:
    def __init__(self, workdir: Workdir, labels: Path, since: str) -> None:
        self.sessions = pa.concat_tables(stored_sessions(workdir, [*COLUMNS, "alert"])).combine_chunks()
        self.context = Context.of(self.sessions)
        self.since = Calendar().moment(since)
        self.is_earlier = millis(self.sessions["closed"]) < self.since
        self.is_later = millis(self.sessions["start"]) >= self.since
        self.incidents = self.covered(labels, "scenario")
        self.is_malicious = np.any(list(self.incidents.values()), axis=0)
        self.is_innocent = ~np.any(list(self.covered(labels, "scenario", ECHO).values()), axis=0)

    def covered(self, path: Path, column: str, afterwards: int = 0) -> dict[str, np.ndarray]:
        """Mark, for each value of a column, the sessions that overlap its rows of user, start, end and perhaps pc."""
        users, hosts = (self.sessions[name].to_numpy().astype(str) for name in ("user", "pc"))
        starts, ends = (millis(self.sessions[name]) for name in ("start", "end"))
        marks: dict[str, np.ndarray] = {}
        for row in csv.DictReader(path.read_text().splitlines()):
            start, end = (Calendar().moment(row[name]) for name in ("start", "end"))
            overlaps = (users == row["user"].upper()) & (starts <= end + afterwards) & (ends >= start)
            if row.get("pc") and not afterwards:
                overlaps &= hosts == row["pc"].upper()
            marks[row[column]] = marks.get(row[column], False) | overlaps
        return marks

    def summary(self, scores: np.ndarray, threshold: float) -> str:
        """Say how the scores do on the later sessions."""
        judged = self.is_later & (self.is_malicious | self.is_innocent)
        alerts = self.is_later & (scores > threshold)
        later = [marks for marks in self.incidents.values() if marks[self.is_later].any()]
        return (
            f"AP {metrics.average_precision(scores[judged], self.is_malicious[judged]):.3f}, "
            f"{sum(alerts[marks].any() for marks in later)} of {len(later)} incidents caught, "
            f"{np.sum(alerts & self.is_innocent)} false alerts, threshold {threshold:.1f}"
        )
