"""One Parquet file of sessions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from conro.sessionizer.errors import InputError
from conro.store.files.json_lines import DamagedFile
from conro.store.files.locations import Location
from conro.store.files.notes import FORMAT

_FORMAT_KEY = b"conro.format"
#: To read one session, a reader must unpack its whole row group.
GROUP_SESSIONS = 512
_REPETITIVE = ["user", "pc", "close_reason", "model", "timeline.list.element.target"]


def sessions_file(rows: pa.Table) -> memoryview:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows.replace_schema_metadata({_FORMAT_KEY: str(FORMAT)}),
        sink,
        compression="lz4",  # zstd's files are a fifth smaller, and take a quarter longer to write.
        use_dictionary=_REPETITIVE,
        write_statistics=["user", "start", "end", "closed", "alert"],
        row_group_size=GROUP_SESSIONS,
        write_batch_size=1 << 14,
    )
    return memoryview(sink.getvalue())


def read_sessions(path: Location, columns: list[str] | None = None) -> pa.Table:
    with _opened(path) as file:
        return file.read(columns, use_threads=False).replace_schema_metadata()


def read_of_users(path: Location, users: Collection[str] | None, columns: list[str] | None) -> pa.Table:
    """Read the sessions of some users or, with None, of all."""
    return read_sessions(path, columns) if users is None else read_chosen(path, "user", list(users), columns)


def read_chosen(path: Location, column: str, values: list[str], columns: list[str] | None) -> pa.Table:
    """Read the sessions that have one of the values in a column, which must be among the `columns`.

    Only the row groups that hold such sessions are unpacked.
    """
    wanted = pa.array(values, pa.string())
    with _opened(path) as file:
        rows = np.flatnonzero(pc.is_in(file.read([column], use_threads=False)[column], wanted))
        ends = np.cumsum([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)])
        groups = np.unique(np.searchsorted(ends, rows, "right")).tolist()
        table = file.read_row_groups(groups, columns, use_threads=False).replace_schema_metadata()
    return table.filter(pc.is_in(table[column], wanted))


@contextmanager
def _opened(path: Location) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path if isinstance(path, Path) else pa.BufferReader(path.read_bytes())) as file:
            found = (file.metadata.metadata or {}).get(_FORMAT_KEY, b"none").decode()
            if not found.isdigit() or int(found) > FORMAT:
                raise InputError(f"{path}: sessions of format {found}; upgrade conro to read them")
            yield file
    except pa.ArrowInvalid as error:
        raise DamagedFile.at(path, f"damaged ({error})") from error
