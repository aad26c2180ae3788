"""An external sort: rows go in in any order, and come out in slices of time.

The rows wait in files that have no name, so the system removes them even if the process is killed.
"""

import mmap
import os
import tempfile
import threading
import weakref
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import Column, millis
from conro.sessionizer.columnar.compact import compact, joined, plain
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.columnar.texts import taken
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

    def read(self, start: int, end: int) -> pa.Table:
        mapped = mmap.mmap(self.file.descriptor, self.size, access=mmap.ACCESS_READ, offset=self.offset)
        rows = pa.ipc.open_stream(pa.py_buffer(mapped), options=_READING).read_all()
        if self.first < start or self.last >= end:
            rows = rows[slice(*np.searchsorted(millis(rows["time"]), [start, end]))]
        return plain(rows, only_sparse=True)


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
        rows = compact(joined([rows]))  # Once the files outgrow memory, their size sets the pace.
        times = millis(rows["time"])
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            rows, times = rows.take(order), times[order]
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
            pieces = [run.read(since, until) for run in self._runs if run.first < until and run.last >= since]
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


@dataclass(frozen=True)
class Run:
    """Rows of one file that belong to one shard, in order of time."""

    path: str
    offset: int
    length: int
    first: int
    last: int


@dataclass(frozen=True)
class Slice:
    """One shard's rows from `start` up to `end`. It holds no rows itself, so it is cheap to send to a worker."""

    runs: tuple[Run, ...]
    start: int
    end: int

    def read(self, schema: pa.Schema) -> pa.Table:
        return plain(self.read_compact(schema))

    def read_compact(self, schema: pa.Schema) -> pa.Table:
        """With the texts that repeat still by number, which `sessionize` takes as they are."""
        pieces = [schema.empty_table()]
        for run in self.runs:
            with pa.memory_map(run.path) as file:
                rows = pa.ipc.open_file(file, options=_READING).get_batch(0).slice(run.offset, run.length)
            if run.first < self.start or run.last >= self.end:
                rows = rows[slice(*np.searchsorted(millis(rows["time"]), [self.start, self.end]))]
            pieces.append(plain(pa.Table.from_batches([rows]), only_sparse=True))
        return joined(pieces)


class Spill:
    """Threads may add to it at once."""

    def __init__(self, folder: Path, shards: int) -> None:
        self._folder, self.shards = folder, shards
        self._runs: list[list[Run]] = [[] for _ in range(shards)]
        self._samples: list[list[np.ndarray]] = [[] for _ in range(shards)]
        self._readers = Counter[str]()  # how many runs each file holds
        self._numbers, self._lock = count(), threading.Lock()

    def add(self, rows: pa.Table) -> None:
        """`rows` has a `time` and a `user`."""
        if not len(rows):
            return
        rows = compact(rows)  # once the files outgrow memory, their size sets the pace
        times, shards = millis(rows["time"]), shard_of(rows["user"], self.shards)
        is_in_order = (times[1:] >= times[:-1]).all()
        order = np.argsort(shards, kind="stable") if is_in_order else np.lexsort((times, shards))
        times, bounds = times[order], np.searchsorted(shards[order], np.arange(self.shards + 1)).tolist()
        path = str(self._folder / f"{next(self._numbers)}.arrow")
        with pa.ipc.new_file(path, rows.schema) as file:
            file.write_table(taken(rows, order))
        with self._lock:
            for shard, (a, b) in enumerate(pairwise(bounds)):
                if a < b:
                    self._runs[shard].append(Run(path, a, b - a, int(times[a]), int(times[b - 1])))
                    self._readers[path] += 1
                    self._samples[shard].append(times[a:b:_SAMPLE_EVERY].copy())

    def discard(self, shard: int, before: int) -> None:
        """That shard's earlier rows will not be read again. A file that goes soon enough never reaches the disk."""
        with self._lock:
            spent = [run.path for run in self._runs[shard] if run.last < before]
            self._runs[shard] = [run for run in self._runs[shard] if run.last >= before]
            self._readers.subtract(spent)
            unread = [path for path in spent if not self._readers[path]]
        for path in unread:
            Path(path).unlink()

    def first_time(self) -> int:
        return min((run.first for runs in self._runs for run in runs), default=END_OF_TIME)

    def slices(self, shard: int, rows: int, before: int = END_OF_TIME) -> list[Slice]:
        """Slices of about so many rows. All are cut before `before`, so the last takes whatever follows that."""
        samples, step = np.sort(np.concatenate([[0], *self._samples[shard]])), max(rows // _SAMPLE_EVERY, 1)
        cuts = np.unique(samples[step::step])
        return [
            Slice(tuple(run for run in self._runs[shard] if run.first < end and run.last >= start), start, end)
            for start, end in pairwise([0, *cuts[(cuts > 0) & (cuts < before)].tolist(), END_OF_TIME])
        ]
