"""Parses an archive on a cluster's workers, in a job of its own. The events come back through the workdir."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from pydantic import TypeAdapter

from conro.pipeline.account import Account
from conro.pipeline.backfill.intake import SLICE_EVENTS, account_of, read_unchecked
from conro.pipeline.graph.runners import run_job
from conro.pipeline.job import Job
from conro.pipeline.state.handover import FOLDER, discard, nothing_left
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import EVENTS
from conro.sessionizer.files.unpacking import is_tar
from conro.sessionizer.identity.directory import find_directory
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.file_checks import FileCheck
from conro.sessionizer.reading.tally import Tally
from conro.sessionizer.sessions.external_sort import ExternalSort
from conro.store.files.locations import put
from conro.store.state.directory import known_directory, remember_directory

#: An archive's files are divided into this many parts. A tar archive is one, since it can only be read from its start.
PARTS = 32
SUMMARY = f"{FOLDER}/archive.json"


@dataclass
class _Outcome:
    """What came of reading some parts. A refusal is a result, since the runner would retry one that was raised."""

    tally: Tally = field(default_factory=Tally)
    event_files: list[str] = field(default_factory=list)
    refusal: str = ""


_AS_JSON = TypeAdapter(_Outcome)


def read_on_workers(job: Job, archive: Archive, options: PipelineOptions) -> tuple[ExternalSort, Account]:
    """Do what `read_sorted` does, with the workers parsing and the driver only merging their sorted events."""
    is_packed = is_tar(archive.location)
    directory = archive.parser.names.directory
    if not archive.has_directory and not is_packed:
        directory |= find_directory(archive.location, day_first=archive.parser.calendar.day_first)
    remember_directory(job.workdir, directory)
    # The workers take the directory from the workdir, so that no name is in the job graph.
    parser = replace(archive.parser, names=job.names)
    has_directory = archive.has_directory or not is_packed
    unread = Archive(archive.location, parser, archive.log, has_directory, parts=1 if is_packed else PARTS)

    def build(pipeline: beam.Pipeline) -> None:
        parts = pipeline | beam.Create(range(unread.parts)) | "Parse" >> beam.Map(_parse, job, unread)
        _ = parts | beam.GroupBy(lambda _: 0) | beam.Values() | "Summarise" >> beam.Map(_summarise, job, unread)

    try:
        discard(job.workdir)
        run_job(build, options)
        events = _collect(job, archive)
    finally:
        discard(job.workdir)
    return events, account_of(archive)


def _parse(part: int, job: Job, unread: Archive) -> tuple[_Outcome, dict[str, FileCheck]]:
    archive = unread.afresh(part)
    archive.parser = unread.parser.knowing(known_directory(job.workdir))
    outcome = _Outcome()
    try:
        events = read_unchecked(job, archive, lambda records: None)
    except InputError as error:
        return _Outcome(refusal=str(error)), {}
    if not archive.has_directory:
        remember_directory(job.workdir, archive.parser.names.directory)
    for time_slice in events.slices(SLICE_EVENTS) if archive.events else ():
        outcome.event_files.append(name := f"{FOLDER}/parsed-{uuid.uuid4().hex}")
        put(job.workdir / name, to_bytes(time_slice.rows))
    outcome.tally.add(archive)
    return outcome, archive.files


def _summarise(parts: Iterable[tuple[_Outcome, dict[str, FileCheck]]], job: Job, unread: Archive) -> None:
    archive = unread.afresh()
    summary = _Outcome()
    refusals = []
    for outcome, files in parts:
        archive.add(outcome.tally)
        archive.files |= files
        summary.event_files += outcome.event_files
        refusals.append(outcome.refusal)
    summary.refusal = max(refusals)
    try:
        archive.check()
    except InputError as error:
        summary.refusal = summary.refusal or str(error)
    summary.tally.add(archive)
    put(job.workdir / SUMMARY, _AS_JSON.dump_json(summary))


def _collect(job: Job, archive: Archive) -> ExternalSort:
    """Fill in the archive's tally as if the driver had read it, and return its events."""
    if not (job.workdir / SUMMARY).exists():
        raise nothing_left(job.workdir)
    summary = _AS_JSON.validate_json((job.workdir / SUMMARY).read_bytes())
    if summary.refusal:
        raise InputError(summary.refusal)
    archive.add(summary.tally)
    events = ExternalSort(EVENTS, job.workdir.scratch_folder())
    for name in summary.event_files:
        events.add(from_bytes((job.workdir / name).read_bytes()))
    return events
