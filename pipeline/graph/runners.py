"""Runs the graph: in this process, or on the cluster that the Beam options name."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, StandardOptions, TestOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.runner import PipelineResult

from conro.pipeline.elements import Batch, Cycle
from conro.pipeline.graph.counters import counted
from conro.pipeline.graph.crew import Crew
from conro.pipeline.graph.transforms import Detect
from conro.pipeline.job import Job
from conro.pipeline.state import handover
from conro.pipeline.state.driver import DriverState
from conro.sessionizer.errors import ConroError, InputError, LeftToCluster

#: Builds a source of (shard, Batch) on a pipeline.
Batches = Callable[[beam.Pipeline], beam.PCollection]
_EMBEDDED = ("direct", "directrunner", "fnapirunner")
_WHILE_RUNNING = re.compile(r" \[while running '.*'\]$")


def is_embedded(beam_arguments: Sequence[str]) -> bool:
    try:
        runner = (options := PipelineOptions(list(beam_arguments))).view_as(StandardOptions).runner
        runs_now(options)  # only to parse those options too, while a mistake in them can still be named
    except SystemExit:
        raise InputError(f"Beam does not take these options: {' '.join(beam_arguments)}") from None
    if beam_arguments and not runner:
        raise InputError(f"unexpected: {' '.join(beam_arguments)}; Beam's options go after -- and begin with --runner")
    return not runner or runner.lower() in _EMBEDDED


def runs_now(options: PipelineOptions) -> bool:
    return not options.view_as(GoogleCloudOptions).template_location and not options.view_as(TestOptions).dry_run


class _Drive(beam.DoFn):
    def __init__(self, job: Job) -> None:
        self.job = job

    def process(self, _: object):  # type: ignore[no-untyped-def]  # batches or cycles
        for element in DriverState.of(self.job).source:
            yield beam.TaggedOutput("cycles", element) if isinstance(element, Cycle) else element


def _hand_to_crew(element: tuple[int, Batch], job: Job) -> None:
    cast(Crew, DriverState.of(job).source).add(element)


def run_embedded(
    driver: DriverState, source: Iterable[object], key_by_user: beam.PTransform | None = None, workers: int = 1
) -> None:
    """Run in memory, on threads: the other local modes download a runner, or listen on every interface.

    Each worker goes through the `source`, which gives (shard, Batch). With `key_by_user` it is a Crew: it also gives
    cycles, and is handed the batches that are made of those.
    """
    options = PipelineOptions([], direct_running_mode="in_memory", direct_num_workers=workers)
    pipeline, driver.source = beam.Pipeline(FnApiRunner(), options), source
    starts = pipeline | (beam.Create(range(workers)) if workers > 1 else beam.Impulse())
    # With no type, Beam would pickle whole tables to weigh them.
    drive = beam.ParDo(_Drive(driver.job)).with_output_types(tuple[int, Batch], cycles=Cycle)
    given = starts | drive.with_outputs("cycles", main="batches")
    _ = given.batches | Detect(driver.job)
    if key_by_user:
        _ = given.cycles | key_by_user | beam.Map(_hand_to_crew, driver.job)
    try:
        pipeline.run()
    except Exception as error:  # Beam raises a step's error anew, as a RuntimeError if it has more than a message
        text = _WHILE_RUNNING.sub("", str(error))
        if isinstance(error, ConroError):
            raise type(error)(text) from error
        if "[Errno " in text:
            raise ConroError(text[text.index("[Errno ") :]) from error
        raise


def cluster_options(beam_arguments: Sequence[str], streaming: bool, ends: bool) -> PipelineOptions:
    """Return the user's options, over those that conro needs."""
    needed = ["--streaming"] if streaming else []
    runner = PipelineOptions(list(beam_arguments)).view_as(StandardOptions).runner
    if re.search("flink|portable", runner, re.IGNORECASE):  # Beam takes a class's whole path too
        needed.append("--max_bundle_time_mills=200")  # the reader idles for this long after each cycle
        needed.append("--experiments=disable_logging_submission_environment")  # which runs pip, for half a second
        if streaming:
            needed.append("--checkpointing_interval=30000")
            # Or what a checkpoint interrupts is held until the step's next input, and the watermark goes on without it.
            # If that is the place at which the reader starts, no next input comes.
            needed.append("--finish_bundle_before_checkpointing")
        if streaming and ends:  # without it a checkpointed job never ends; with it, checkpoints are declined
            needed.append("--shutdown_sources_after_idle_ms=0")
    given = {argument.split("=")[0] for argument in beam_arguments}
    return PipelineOptions([*(option for option in needed if option.split("=")[0] not in given), *beam_arguments])


def run_job(build: Callable[[beam.Pipeline], object], options: PipelineOptions) -> PipelineResult:
    """Build a graph, send it to the cluster, and wait for the job to stop."""
    try:
        pipeline = beam.Pipeline(options=options)
        build(pipeline)
        result = pipeline.run()
        try:
            if runs_now(options):
                result.wait_until_finish()
        except KeyboardInterrupt:
            result.cancel()
            raise
    except Exception as error:  # each runner has failures of its own
        lines = str(error).strip().splitlines() or [repr(error)]
        raise ConroError(f"the job failed: {lines[-1]}") from error
    if not runs_now(options):
        raise LeftToCluster("the job graph was built, and not run here")
    return result


def run_on_cluster(driver: DriverState, batches: Batches, options: PipelineOptions, ends: bool) -> None:
    """Run the detection as a job. One that `ends` at the end of its input hands its state back."""
    opening = replace(driver.account)
    driver.commit()  # the workers start from the checkpoint
    result = run_job(lambda pipeline: batches(pipeline) | Detect(replace(driver.job, on_cluster=True)), options)
    if not ends:
        raise LeftToCluster("the job has stopped; its state is the cluster's, in a savepoint if you took one")
    handover.collect(driver)
    opening.add(counted(result))
    driver.account = opening
