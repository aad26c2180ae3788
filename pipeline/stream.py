"""Runs a stream."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial

import apache_beam as beam

from conro.pipeline.account import Account
from conro.pipeline.broker import Broker
from conro.pipeline.elements import Cycle
from conro.pipeline.graph import Deal
from conro.pipeline.handover import discard
from conro.pipeline.heartbeat import say_stopped
from conro.pipeline.job import Job, Learning
from conro.pipeline.learn import stop_refit
from conro.pipeline.read_ahead import ReadAhead
from conro.pipeline.read_logs import ReadLogs, place_json
from conro.pipeline.reader import Reader
from conro.pipeline.resident import Resident
from conro.pipeline.rewind import refuse_if_interrupted
from conro.pipeline.runners import cluster_options, is_embedded, run_embedded, run_on_cluster, runs_now
from conro.pipeline.source import Source
from conro.sessionizer.errors import ConroError, InputError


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
    with Resident.taking(job, beside_cluster=not embedded) as resident, ExitStack() as cleanup:
        cleanup.callback(stop_refit, job.workdir)
        cleanup.callback(say_stopped, job.workdir)
        refuse_if_interrupted(job.workdir)
        if embedded:
            run_embedded(resident, _cycles(resident, source, stop, watch), Deal(job, learning, embedded))
        else:
            discard(job.workdir)
            start, reading = beam.Create([place_json(resident.place)]), beam.ParDo(ReadLogs(source, job.workdir))
            options = cluster_options(beam_arguments, streaming=True, ends=source.until_caught_up)
            if job.kafka and runs_now(options):
                Broker(job.kafka).close()  # a wrong address fails here, and not on the workers
            run_on_cluster(
                resident,
                lambda pipeline: pipeline | start | reading | Deal(job, learning, embedded),
                options,
                source.until_caught_up,
            )
            resident.commit()
        return resident.account


def _cycles(
    resident: Resident, source: Source, stop: threading.Event, watch: Callable[[Account, Reader], None]
) -> Iterator[Cycle]:
    """No local runner fires timers rightly on an unbounded source. So: read, pass that down the graph, commit."""
    reader = source.open(resident.job.workdir, deepcopy(resident.place))
    with closing(ReadAhead(reader, partial(watch, resident.account))) as reading:
        while not stop.is_set():
            cycle, pause = reading.next()
            resident.place = reading.place
            if not cycle.idle:
                read = resident.account.read + cycle.records + len(cycle.verdicts)
                yield cycle  # the steps are fused, so they have all run when this returns
                if resident.account.read != read or not resident.account.balanced:
                    raise ConroError(f"a cycle was not written whole, so it is not committed: {resident.account}")
                resident.commit()
            yield pause
            if cycle.final:
                watch(resident.account, reader)
                yield reader.pause(last=True)  # for what waited on the fit that has just ended
                return
