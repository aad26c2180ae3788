"""Runs a stream."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from functools import partial

import apache_beam as beam

from conro.pipeline.account import Account
from conro.pipeline.backfill.unfinished import refuse_if_unfinished
from conro.pipeline.elements import Cycle
from conro.pipeline.erasure import carry_out_erasures
from conro.pipeline.graph.crew import Crew
from conro.pipeline.graph.heartbeat import say_stopped
from conro.pipeline.graph.learn import stop_refit
from conro.pipeline.graph.read_logs import ReadLogs, starts
from conro.pipeline.graph.runners import cluster_options, is_embedded, run_embedded, run_on_cluster, runs_now
from conro.pipeline.graph.transforms import KeyByUser
from conro.pipeline.job import Job, Learning
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.reading.read_ahead import ReadAhead
from conro.pipeline.reading.reader import Reader
from conro.pipeline.source import Source
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.handover import discard
from conro.sessionizer.errors import ConroError, InputError
from conro.sessionizer.reading.archive import WORKERS

#: Cloud Storage takes one write a second to an object, and the checkpoint is one.
COMMIT_SECONDS = 1.0
#: After a slow commit, the next waits this many times as long. A large state is often written afresh meanwhile.
COMMIT_REST_FACTOR = 10


def stream(
    job: Job,
    source: Source,
    learning: Learning,
    beam_arguments: Sequence[str],
    stop: threading.Event,
    watch: Callable[[Account, Reader], None],
) -> Account:
    embedded = is_embedded(beam_arguments)
    if learning.lockstep and not embedded:
        raise InputError("--lockstep works only on the embedded runner")
    job = replace(job, on_cluster=not embedded)
    with DriverState.taking(job, beside_cluster=not embedded) as driver, ExitStack() as cleanup:
        cleanup.callback(stop_refit, job.workdir)
        cleanup.callback(say_stopped, job.workdir)
        refuse_if_unfinished(job.workdir)
        carry_out_erasures(driver)
        driver.position.grew_at = 0  # Each run waits for itself to see that nothing grows.
        if embedded:
            with closing(Crew(_cycles(driver, source, stop, watch))) as crew:
                run_embedded(driver, crew, KeyByUser(job, learning), workers=min(WORKERS, job.shards))
        else:
            discard(job.workdir)
            start = beam.Create(starts(driver.position, source.readers))
            reading = beam.ParDo(ReadLogs(source, job.workdir))
            options = cluster_options(beam_arguments, streaming=True, ends=source.until_caught_up)
            if job.kafka and runs_now(options):
                Broker(job.kafka).close()  # a wrong address fails here, and not on the workers
            run_on_cluster(
                driver,
                lambda pipeline: pipeline | start | reading | KeyByUser(job, learning, source.readers),
                options,
                source.until_caught_up,
            )
            driver.commit()
        return driver.account


def _cycles(
    driver: DriverState, source: Source, stop: threading.Event, watch: Callable[[Account, Reader], None]
) -> Generator[Cycle, None, None]:
    """No local runner fires timers rightly on an unbounded source. So this reads a cycle, passes it on and commits."""
    reader = source.open(driver.job.workdir, deepcopy(driver.position))
    with closing(ReadAhead(reader, partial(watch, driver.account))) as reading:
        next_commit = 0.0
        is_committed = True
        while not stop.is_set():
            cycle, pause = reading.next()
            driver.position = reading.place
            if not cycle.idle:
                read = driver.account.read + cycle.records + len(cycle.verdicts)
                yield cycle  # Every step has run when this returns.
                if driver.account.read != read or not driver.account.balanced:
                    raise ConroError(f"a cycle was not written whole, so it is not committed: {driver.account}")
                is_committed = False
            if not is_committed and (cycle.final or time.monotonic() >= next_commit):
                began = time.monotonic()
                driver.commit()
                next_commit = time.monotonic() + max(COMMIT_SECONDS, COMMIT_REST_FACTOR * (time.monotonic() - began))
                is_committed = True
            carry_out_erasures(driver)
            yield pause
            if cycle.final:
                watch(driver.account, reader)
                yield reader.pause(last=True)  # for what waited on the fit that has just ended
                return
        if not is_committed:
            driver.commit()
