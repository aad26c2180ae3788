"""Reports how far the reader is: in a file for `conro status`, and as Beam gauges."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass

import apache_beam as beam
from apache_beam.metrics import Metrics

from conro.pipeline.elements import Cycle
from conro.pipeline.graph.counters import NAMESPACE
from conro.pipeline.job import Job, Learning
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.handover import OVERTAKEN
from conro.store.files.notes import read_note, write_note
from conro.store.health import HEARTBEAT
from conro.store.models.registry import Registry
from conro.store.workdir import Workdir

EVERY_SECONDS = 2.0  # Cloud Storage takes one write a second to an object


@dataclass(eq=False)
class Heartbeat(beam.DoFn):
    job: Job
    learning: Learning
    _said = 0.0

    def process(self, cycle: Cycle) -> None:
        now = time.time()
        if not (pause := cycle.pause) or (now - self._said < EVERY_SECONDS and not pause.last):
            return
        self._said, account = now, DriverState.account_of(self.job)
        promoted = [promotion.at / 1000 for promotion in Registry.read(self.job.workdir).promotions] or [now]
        gauges = {
            "watermark_seconds": cycle.watermark // 1000,
            "lag_records": pause.lag or 0,
            "silent_feeds": len(pause.silent),
            "model_age_seconds": int(now - promoted[-1]),
        }
        for name, value in gauges.items():
            Metrics.gauge(NAMESPACE, name).set(value)
        note = {
            "at": int(now * 1000),
            "stopped": False,
            "on_cluster": self.job.on_cluster,
            "watermark": cycle.watermark,
            "lag": pause.lag,
            "silent": pause.silent,
            "warnings": [*pause.warnings, *self._warnings_of_workers()],
            "finished": pause.last,
            "learning": None if self.job.model else (self.learning.first_fit_sessions, self.learning.first_fit_days),
            "account": asdict(account) if account else None,
        }
        write_note(self.job.workdir / HEARTBEAT, note)

    def _warnings_of_workers(self) -> list[str]:
        note = read_note(self.job.workdir / OVERTAKEN) if self.job.on_cluster else {}
        return [note["warning"]] if note else []


def say_stopped(workdir: Workdir) -> None:
    if note := read_note(workdir / HEARTBEAT):
        with suppress(OSError):  # a full disk may be why it stopped
            write_note(workdir / HEARTBEAT, note | {"stopped": True})
