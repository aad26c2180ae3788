"""Scored sessions, in Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.store.files.ledger import Ledger
from conro.store.files.locations import Location, listing
from conro.store.workdir import Workdir

FORMAT = b"1"
SCORED, GATHERED = "sessions", "state/gathered"  # the latter wait for a first model
_FORMAT_KEY = b"conro.format"
#: To show one session, the page unpacks so many.
GROUP_SESSIONS = 512
_REPETITIVE = ["user", "pc", "close_reason", "model", "timeline.list.element.target"]


class SessionLedger(Ledger):
    suffix, place, key = ".parquet", "closed", "session_id"

    def __init__(self, workdir: Workdir, shard: int, kind: str = SCORED) -> None:
        super().__init__(workdir / f"{kind}/{shard:03}")

    def load(self, path: Location, columns: list[str] | None = None) -> pa.Table:
        return read_sessions(path, columns)

    def dump(self, rows: pa.Table) -> memoryview:
        return sessions_file(rows)


def session_files(workdir: Workdir, kind: str = SCORED) -> list[Location]:
    return listing(workdir / kind, "*/[0-9]*.parquet")


def stored_sessions(workdir: Workdir, columns: list[str] | None = None, kind: str = SCORED) -> Iterator[pa.Table]:
    """Every stored session, a file at a time."""
    for path in session_files(workdir, kind):
        with suppress(FileNotFoundError):  # a running stream has removed it since
            yield read_sessions(path, columns)


def gathered_so_far(workdir: Workdir) -> tuple[int, int]:
    """How many sessions wait for a first model, and how many days they span."""
    closed = np.concatenate(
        [[], *(millis(table["closed"]) for table in stored_sessions(workdir, ["closed"], GATHERED))]
    )
    return len(closed), int(np.ptp(closed) // DAY) if len(closed) else 0


def sessions_file(rows: pa.Table) -> memoryview:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows.replace_schema_metadata({_FORMAT_KEY: FORMAT}),
        sink,
        compression="lz4",  # zstd's files are a fifth smaller, and take a quarter longer
        use_dictionary=_REPETITIVE,
        write_statistics=["user", "start", "end", "closed", "alert"],
        row_group_size=GROUP_SESSIONS,
        write_batch_size=1 << 14,
    )
    return memoryview(sink.getvalue())


def read_sessions(path: Location, columns: list[str] | None = None) -> pa.Table:
    with _opened(path) as file:
        return file.read(columns).replace_schema_metadata()


def read_chosen(path: Location, ids: list[str], columns: list[str]) -> pa.Table:
    """Only the row groups that hold them are unpacked."""
    with _opened(path) as file:
        rows = np.flatnonzero(pc.is_in(file.read(["session_id"])["session_id"], pa.array(ids)))
        ends = np.cumsum([file.metadata.row_group(k).num_rows for k in range(file.num_row_groups)])
        table = file.read_row_groups(np.unique(np.searchsorted(ends, rows, "right")).tolist(), columns)
        return table.filter(pc.is_in(table["session_id"], pa.array(ids)))


@contextmanager
def _opened(path: Location) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path if isinstance(path, Path) else pa.BufferReader(path.read_bytes())) as file:
            if (found := (file.metadata.metadata or {}).get(_FORMAT_KEY, b"none")) != FORMAT:
                raise InputError(f"{path}: sessions of format {found.decode()}; upgrade conro to read them")
            yield file
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: damaged: {error}") from error
