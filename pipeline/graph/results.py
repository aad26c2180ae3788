"""The steps that score, write and expire. Each only calls the function that does the work."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import apache_beam as beam

from conro.pipeline.elements import Cycle, OpenRows, Rows
from conro.pipeline.graph.counters import count
from conro.pipeline.job import Job
from conro.pipeline.rejects import write_rejects
from conro.pipeline.results.retention import expire
from conro.pipeline.results.scoring import Scored, score_open_sessions, score_sessions, use_one_blas_thread
from conro.pipeline.results.writing import write_results
from conro.pipeline.state.driver import DriverState
from conro.store.triage.rules import stored_rules

#: How often, on the wall clock, a stream looks for sessions that have passed the retention.
EXPIRY_SECONDS = 60

_alerting = threading.Lock()


@dataclass(eq=False)
class Score(beam.DoFn):
    job: Job

    def setup(self) -> None:
        use_one_blas_thread()

    def process(self, element: tuple[int, Rows]) -> Iterator[tuple[int, Scored]]:
        shard, sessions = element
        with _turn_to_alert(self.job):  # The steps are fused, so the turn lasts until the alerts are stored.
            if isinstance(sessions, OpenRows):
                yield shard, score_open_sessions(self.job, sessions.table)
                return
            for scored in score_sessions(self.job, shard, sessions.table):
                yield shard, scored


def _turn_to_alert(job: Job) -> AbstractContextManager[object]:
    """A rule's daily cap counts the stored alerts, so with rules the embedded stream's shards alert one at a time."""
    takes_turns = job.origin == "stream" and not job.on_cluster and stored_rules(job.workdir)
    return _alerting if takes_turns else nullcontext()


@dataclass(eq=False)
class WriteResults(beam.DoFn):
    """It is fused with the stateful step, so a shard's results are stored before the shard goes on."""

    job: Job

    def process(self, element: tuple[int, Scored]) -> None:
        small_days = None if self.job.on_cluster else DriverState.of(self.job).small_days
        count(self.job, write_results(self.job, *element, small_days))


@dataclass(eq=False)
class WriteRejects(beam.DoFn):
    job: Job

    def process(self, cycle: Cycle) -> None:
        if cycle.rejects or cycle.too_late:
            count(self.job, write_rejects(self.job, cycle.rejects, cycle.too_late))


@dataclass(eq=False)
class Expire(beam.DoFn):
    """It acts between cycles."""

    job: Job
    _looked = 0.0

    def process(self, cycle: Cycle) -> None:
        if cycle.pause and (cycle.pause.last or time.time() - self._looked > EXPIRY_SECONDS):
            self._looked = time.time()
            expire(self.job, cycle.watermark, even_if_swept=cycle.pause.last)
