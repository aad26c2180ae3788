"""An external sort: rows go in in any order, and come out in slices of time.

The rows wait in files that have no name, so the system removes them even if the process is killed.
"""

import mmap
import os
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Column, millis
from conro.sessionizer.columnar.compact import compact, joined, plain, take_rows, with_blanks, without_blanks
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME

#: A file is closed, and its space freed, once all its rows have been read. Larger files mean fewer open ones.
FILE_BYTES = 128 << 20
_SAMPLE_EVERY = 64
_READING = pa.ipc.IpcReadOptions(use_threads=False)


def shard_of(users: Column, shards: int) -> np.ndarray:
    codes, names = numbered(users)
    return np.array([zlib.crc32(name.encode()) % shards for name in names.to_pylist()], np.int16).take(codes)


class TimeSlice(NamedTuple):
    """All the rows from `start` up to `end`, in no order. Repetitive text columns may be dictionary-encoded."""

    rows: pa.Table
    start: int
    end: int


class _ScratchFile:
    def __init__(self, folder: Path | None) -> None:
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.descriptor = file.fileno()
        self.size = 0


@dataclass(frozen=True)
class _SortedRun:
    """A stretch of a file that holds rows in order of time."""

    file: _ScratchFile
    offset: int
    size: int
    first: int
    last: int

    def read(self, schema: pa.Schema, start: int, end: int) -> pa.Table:
        mapped = mmap.mmap(self.file.descriptor, self.size, access=mmap.ACCESS_READ, offset=self.offset)
        rows = pa.ipc.open_stream(pa.py_buffer(mapped), options=_READING).read_all()
        if self.first < start or self.last >= end:
            rows = rows[slice(*np.searchsorted(millis(rows["time"]), [start, end]))]
        return with_blanks(plain(rows, only_sparse=True), schema)


class ExternalSort:
    """Several threads may add rows at once. The rows can be read once, or repeatedly with `keep`."""

    def __init__(self, schema: pa.Schema, folder: Path | None = None) -> None:
        """The schema has a `time`. With no folder, the files go to the system's temporary one."""
        self._schema = schema
        self._folder = folder
        self._file: _ScratchFile | None = None
        self._runs: list[_SortedRun] = []
        self._samples: list[np.ndarray] = []
        self._lock = threading.Lock()

    def add(self, rows: pa.Table) -> None:
        if not len(rows):
            return
        rows = compact(without_blanks(joined([rows])))  # Once the files outgrow memory, their size sets the pace.
        times = millis(rows["time"])
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            rows, times = take_rows(rows, order), times[order]
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
        data = memoryview(sink.getvalue())
        with self._lock:
            run = self._reserve(len(data), int(times[0]), int(times[-1]))
            self._samples.append(times[::_SAMPLE_EVERY].copy())
        written = 0
        while written < len(data):
            written += os.pwrite(run.file.descriptor, data[written:], run.offset + written)

    @property
    def first_time(self) -> int:
        return min((run.first for run in self._runs), default=END_OF_TIME)

    def slices(
        self, rows: int, start: int = 0, end: int = END_OF_TIME, last_cut: int = END_OF_TIME, keep: bool = False
    ) -> Iterator[TimeSlice]:
        """Read the range in one or more slices of about so many rows. The range is cut only before `last_cut`."""
        samples = np.sort(np.concatenate([[0], *self._samples]))
        step = max(rows // _SAMPLE_EVERY, 1)
        cuts = np.unique(samples[step::step])
        cuts = cuts[(cuts > start) & (cuts < min(end, last_cut))]
        for since, until in pairwise([start, *cuts.tolist(), end]):
            runs = [run for run in self._runs if run.first < until and run.last >= since]
            pieces = [run.read(self._schema, since, until) for run in runs]
            if not keep:
                self._runs = [run for run in self._runs if run.last >= until]
                self._file = None
            yield TimeSlice(joined([self._schema.empty_table(), *pieces]), since, until)

    def _reserve(self, size: int, first: int, last: int) -> _SortedRun:
        if self._file is None or self._file.size >= FILE_BYTES:
            self._file = _ScratchFile(self._folder)
        run = _SortedRun(self._file, self._file.size, size, first, last)
        self._file.size += size + -size % mmap.ALLOCATIONGRANULARITY  # A mapping must begin at such a boundary.
        self._runs.append(run)
        return run
