"""The training branch of the graph: it stores verdicts, and starts and watches refits."""

import threading
import time
from dataclasses import dataclass, replace

import apache_beam as beam

from conro.pipeline.account import Account
from conro.pipeline.elements import Cycle
from conro.pipeline.graph.counters import count
from conro.pipeline.job import Job, Learning
from conro.pipeline.learning.process import RefitProcess
from conro.pipeline.rejects import write_rejects
from conro.sessionizer.events import DAY, in_millis
from conro.sessionizer.reading.rejects import Reject, outline
from conro.store.files.locks import is_locked
from conro.store.files.notes import read_note, write_note
from conro.store.models.bundles import readable_model
from conro.store.models.refits import LAST_REFIT, REFIT_LOCK, REFIT_REQUEST
from conro.store.models.registry import Registry
from conro.store.sessions.parquet import ready_for_first_fit
from conro.store.state.directory import known_directory
from conro.store.triage.verdict_records import read_decisions
from conro.store.triage.verdicts import record_decision
from conro.store.workdir import Workdir

#: A refit's process takes its lock within this long.
STARTING_SECONDS = 60


class _WatchedRefit(threading.Thread):
    """It notes a refit's outcome. No later call could, since a cluster may give those to other processes."""

    def __init__(self, job: Job, learning: Learning, until: int) -> None:
        super().__init__(daemon=True)
        self._path = job.workdir / LAST_REFIT
        self._process = RefitProcess(job, learning, until)
        self._note = {"until": until, "began": int(self._process.began * 1000), "pid": self._process.pid}
        self._is_stopped = False
        write_note(self._path, self._note | {"outcome": None})

    def run(self) -> None:
        outcome = self._process.outcome()
        if not self._is_stopped:
            write_note(self._path, self._note | {"outcome": outcome, "ended": int(time.time() * 1000)})

    def stop(self) -> None:
        if self.is_alive():
            self._is_stopped = True
            self._process.kill()
            self.join()


#: DoFn instances come and go; a refit outlives them.
_running: dict[Workdir, _WatchedRefit] = {}


@dataclass(eq=False)
class StoreVerdicts(beam.DoFn):
    """A malformed verdict goes to the rejects."""

    job: Job

    def process(self, cycle: Cycle) -> None:
        rejects = []
        names = self.job.names
        if cycle.verdicts:
            names = replace(names, directory=known_directory(self.job.workdir))
        for message in cycle.verdicts:
            origin = f"{message.topic}/{message.partition}/{message.offset}"
            try:
                decisions = read_decisions(message.value, message.time, origin, self.job.organisation.calendar, names)
            except ValueError as error:
                place = message.topic, message.partition, message.offset
                shape = outline(message.value.decode(errors="replace"))
                rejects.append(Reject(*place, f"not a verdict: {error}", shape, cycle.watermark))
            else:
                for decision in decisions:
                    record_decision(self.job.workdir, decision)
        count(self.job, Account(read=len(cycle.verdicts), verdicts=len(cycle.verdicts) - len(rejects)))
        if rejects:
            count(self.job, write_rejects(self.job, rejects))


@dataclass(eq=False)
class Refit(beam.DoFn):
    """It acts between cycles. A fit takes minutes and a checkpoint waits for this call, so it only starts one."""

    job: Job
    learning: Learning

    def process(self, cycle: Cycle) -> None:
        if not cycle.pause:
            return
        workdir = self.job.workdir
        waits = self.learning.lockstep or cycle.pause.last
        if waits and workdir in _running:
            _running[workdir].join()
        if cycle.watermark and not self._is_running() and self._is_due(cycle.watermark):
            if is_locked(workdir / REFIT_LOCK):
                return
            (workdir / REFIT_REQUEST).unlink(missing_ok=True)  # requests made while it runs add up to one more
            _running[workdir] = refit = _WatchedRefit(self.job, self.learning, cycle.watermark)
            refit.start()
            if waits:
                refit.join()

    def _is_running(self) -> bool:
        """Tell whether this process watches a refit, or another has started one that may not hold its lock yet."""
        if (refit := _running.get(self.job.workdir)) and refit.is_alive():
            return True
        last = read_note(self.job.workdir / LAST_REFIT) if self.job.on_cluster else {}
        return bool(last) and not last["outcome"] and time.time() - last["began"] / 1000 < STARTING_SECONDS

    def _is_due(self, watermark: int) -> bool:
        workdir, last = self.job.workdir, read_note(self.job.workdir / LAST_REFIT)
        if (workdir / REFIT_REQUEST).exists():
            return True
        tried = last["until"] if last.get("outcome") else 0  # one that was cut off with its stream does not count
        period = in_millis(self.learning.every)
        if self.learning.lockstep and period and watermark % period:
            return False
        if not (registry := Registry.read(workdir)).current:
            sessions, days = ready_for_first_fit(workdir, self.learning.first_fit_sessions)
            enough = sessions >= self.learning.first_fit_sessions and days >= self.learning.first_fit_days
            return enough and watermark // DAY > tried // DAY
        if not period or registry.pinned or watermark // period <= tried // period:
            return False
        return watermark // period > readable_model(workdir, registry).about["training"]["until"] // period


def stop_refit(workdir: Workdir) -> None:
    if refit := _running.pop(workdir, None):
        refit.stop()
