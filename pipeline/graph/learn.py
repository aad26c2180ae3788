"""The training branch of the graph: it stores verdicts, and starts and watches refits."""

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
from conro.store.sessions.parquet import gathered_so_far
from conro.store.state.directory import known_directory
from conro.store.triage.verdict_records import read_decisions
from conro.store.triage.verdicts import record_decision
from conro.store.workdir import Workdir

#: DoFn instances come and go; a refit outlives them.
_running: dict[Workdir, RefitProcess] = {}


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
    """It acts between cycles. A fit takes minutes and a checkpoint waits for this call, so it starts one and polls."""

    job: Job
    learning: Learning

    def process(self, cycle: Cycle) -> None:
        if not cycle.pause:
            return
        workdir, wait = self.job.workdir, self.learning.lockstep or cycle.pause.last
        self._poll(wait)
        if (
            workdir not in _running
            and cycle.watermark
            and self._is_due(cycle.watermark)
            and not is_locked(workdir / REFIT_LOCK)
        ):
            (workdir / REFIT_REQUEST).unlink(missing_ok=True)  # requests made while it runs add up to one more
            _running[workdir] = process = RefitProcess(self.job, self.learning, cycle.watermark)
            note = {"until": cycle.watermark, "began": int(process.began * 1000), "pid": process.pid, "outcome": None}
            write_note(workdir / LAST_REFIT, note)
            self._poll(wait)

    def _poll(self, wait: bool) -> None:
        workdir = self.job.workdir
        if workdir in _running and (outcome := _running[workdir].outcome(wait)) is not None:
            del _running[workdir]
            ending = {"outcome": outcome, "ended": int(time.time() * 1000)}
            write_note(workdir / LAST_REFIT, read_note(workdir / LAST_REFIT) | ending)

    def _is_due(self, watermark: int) -> bool:
        workdir, last = self.job.workdir, read_note(self.job.workdir / LAST_REFIT)
        if (workdir / REFIT_REQUEST).exists():
            return True
        tried = last["until"] if last.get("outcome") else 0  # one that was cut off with its stream does not count
        period = in_millis(self.learning.every)
        if self.learning.lockstep and period and watermark % period:
            return False
        if not (registry := Registry.read(workdir)).current:
            sessions, days = gathered_so_far(workdir)
            enough = sessions >= self.learning.first_fit_sessions and days >= self.learning.first_fit_days
            return enough and watermark // DAY > tried // DAY
        if not period or registry.pinned or watermark // period <= tried // period:
            return False
        return watermark // period > readable_model(workdir, registry).about["training"]["until"] // period


def stop_refit(workdir: Workdir) -> None:
    if process := _running.pop(workdir, None):
        process.kill()
