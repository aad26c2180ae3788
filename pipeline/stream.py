"""Runs a stream."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing

import apache_beam as beam

from conro.pipeline.account import Account
from conro.pipeline.broker import Broker
from conro.pipeline.elements import Cycle
from conro.pipeline.graph import Deal
from conro.pipeline.job import Job
from conro.pipeline.read_logs import ReadLogs, place_json
from conro.pipeline.reader import Reader
from conro.pipeline.resident import Resident
from conro.pipeline.rewind import refuse_if_interrupted
from conro.pipeline.runners import Batches, cluster_options, is_embedded, run_embedded, run_on_cluster
from conro.pipeline.source import Source


def stream(
    job: Job,
    source: Source,
    beam_arguments: Sequence[str],
    stop: threading.Event,
    watch: Callable[[Account, Reader], None],
) -> Account:
    embedded = is_embedded(beam_arguments)
    if job.kafka:
        with Broker(job.kafka) as broker:
            broker.create(["alerts", "rejects"])
    with Resident.taking(job) as resident:
        refuse_if_interrupted(job.workdir)
        account = resident.opening_account()
        if embedded:
            _loop(resident, source, account, stop, watch)
        else:
            start = place_json(resident.place)

            def batches(pipeline: beam.Pipeline) -> beam.PCollection:
                return pipeline | beam.Create([start]) | beam.ParDo(ReadLogs(source, job.workdir)) | Deal(job)

            options = cluster_options(beam_arguments, streaming=True, ends=source.until_caught_up)
            account.add(run_on_cluster(resident, batches, options))
            resident.commit()
        return account


def _loop(
    resident: Resident,
    source: Source,
    account: Account,
    stop: threading.Event,
    watch: Callable[[Account, Reader], None],
) -> None:
    """No local runner fires timers rightly on an unbounded source. So: read, run the graph on that, commit."""
    reader = source.open(resident.place)
    with closing(reader.feed):
        while not stop.is_set():
            cycle = reader.cycle()
            if not cycle.idle:
                account.add(run_embedded(resident, _only(cycle, resident.job)))
                resident.commit()
            watch(account, reader)
            if cycle.final:
                return


def _only(cycle: Cycle, job: Job) -> Batches:
    return lambda pipeline: pipeline | beam.Create([cycle]) | Deal(job)
