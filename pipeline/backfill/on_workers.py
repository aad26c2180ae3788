"""Parses an archive on a cluster's workers, in a job of its own. The events come back through the workdir."""

import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import apache_beam as beam
import numpy as np
from apache_beam.options.pipeline_options import PipelineOptions

from conro.pipeline.account import Account
from conro.pipeline.backfill.intake import SLICE_EVENTS, read_sorted
from conro.pipeline.graph.runners import run_job
from conro.pipeline.job import Job
from conro.pipeline.state.handover import FOLDER, discard, nothing_left
from conro.sessionizer import clock
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import EVENTS
from conro.sessionizer.files.unpacking import is_tar
from conro.sessionizer.identity.directory import find_directory, is_directory_file
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.file_checks import FileCheck
from conro.sessionizer.reading.parser import Block, Parsed
from conro.sessionizer.reading.rejects import Reject
from conro.sessionizer.sessions.external_sort import ExternalSort
from conro.store.files.locations import put
from conro.store.files.notes import read_note, write_note
from conro.store.state.directory import known_directory, remember_directory

#: An archive's files are divided into this many parts. A tar archive is one, since it can only be read from its start.
PARTS = 32
SUMMARY = f"{FOLDER}/archive.json"


class _CheckedFile(NamedTuple):
    """What the driver still asks of a file that the workers have checked."""

    assumes_month_first: bool


@dataclass
class _Part(Archive):
    """Some of an archive's files. What can be judged only of the whole archive is left for `_summarise`."""

    number: int = 0
    parts: int = 1
    event_files: list[str] = field(default_factory=list)
    refusal: str = ""

    def read(self, keep: Callable[[Block, Parsed], None], report: Callable[[list[Reject]], None]) -> None:
        with closing(self._parsed(keep)) as blocks:
            for block, parsed in blocks:
                self._count(block, parsed, report)

    def require_events(self) -> None:
        """A part may well have none."""

    def check_whole(self) -> None:
        """Judge the parts that it has absorbed as one archive, with no further file to read."""
        self.parts = 0
        super().read(lambda *_: None, lambda _: None)

    def absorb(self, other: "_Part") -> None:
        self.records += other.records
        self.ignored += other.ignored
        self.rejected += other.rejected
        self.logs |= other.logs
        self.files |= other.files
        self.unread += other.unread
        self.shipped_instead |= other.shipped_instead
        self.event_files += other.event_files
        self.refusal = self.refusal or other.refusal
        self._latest = clock.latest(self._latest, np.array(other._latest, np.int64))
        for log, fields in other._found.items():
            self._found.setdefault(log, set()).update(fields)

    def _blocks(self) -> Iterator[Block]:
        return super()._blocks() if self.parts else iter(())

    def _is_wanted(self, path: str, has_directory: bool) -> bool:
        is_own = zlib.crc32(path.encode(errors="replace")) % self.parts == self.number
        return (is_own or is_directory_file(path)) and super()._is_wanted(path, has_directory)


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
    whole = _Part(archive.location, parser, archive.log, has_directory, parts=1 if is_packed else PARTS)

    def build(pipeline: beam.Pipeline) -> None:
        parts = pipeline | beam.Create(range(whole.parts)) | "Parse" >> beam.Map(_parse, job, whole)
        _ = parts | beam.GroupBy(lambda _: 0) | beam.Values() | "Summarise" >> beam.Map(_summarise, job, whole)

    try:
        discard(job.workdir)
        run_job(build, options)
        events = _collect(job, archive)
    finally:
        discard(job.workdir)
    archive.require_events()
    return events, Account(read=archive.records, ignored=archive.ignored, rejected=archive.rejected)


def _empty_like(whole: _Part, number: int = 0) -> _Part:
    return _Part(whole.location, whole.parser, whole.log, whole.has_directory, number=number, parts=whole.parts)


def _parse(number: int, job: Job, whole: _Part) -> _Part:
    """A refusal is passed on as a result. Raised here, it would have the runner try again and again."""
    part = _empty_like(whole, number)
    part.parser = whole.parser.knowing(known_directory(job.workdir))
    try:
        events, _ = read_sorted(job, part, lambda records: None)
        for time_slice in events.slices(SLICE_EVENTS) if part.events else ():
            part.event_files.append(name := f"{FOLDER}/parsed-{uuid.uuid4().hex}")
            put(job.workdir / name, to_bytes(time_slice.rows))
    except InputError as error:
        part.refusal = str(error)
    part.parser = whole.parser
    return part


def _summarise(parts: Iterable[_Part], job: Job, whole: _Part) -> None:
    total = _empty_like(whole)
    for part in sorted(parts, key=lambda part: part.number):
        total.absorb(part)
    try:
        total.check_whole()
    except InputError as error:
        total.refusal = total.refusal or str(error)
    names = "records", "ignored", "rejected", "unread", "shipped_instead", "_latest"
    summary: dict[str, Any] = {
        "refusal": total.refusal,
        "event_files": total.event_files,
        "logs": sorted(total.logs),
        "month_first": {name: file.assumes_month_first for name, file in total.files.items()},
        "found": {name: getattr(total, name) for name in names},
    }
    write_note(job.workdir / SUMMARY, summary)


def _collect(job: Job, archive: Archive) -> ExternalSort:
    """Fill in the archive as if the driver had read it, and return its events."""
    if not (summary := read_note(job.workdir / SUMMARY)):
        raise nothing_left(job.workdir)
    if summary["refusal"]:
        raise InputError(summary["refusal"])
    vars(archive).update(summary["found"])
    archive.logs = set(summary["logs"])
    archive.files = {name: cast(FileCheck, _CheckedFile(assumes)) for name, assumes in summary["month_first"].items()}
    events = ExternalSort(EVENTS, job.workdir.scratch_folder())
    for name in summary["event_files"]:
        events.add(from_bytes((job.workdir / name).read_bytes()))
    return events
