"""Scored sessions, in Parquet."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from conro.sessionizer.errors import InputError
from conro.store.ledger import Ledger
from conro.store.workdir import Workdir

FORMAT = b"1"
_FORMAT_KEY = b"conro.format"
_REPETITIVE = ["user", "pc", "close_reason", "model", "timeline.list.element.sender", "timeline.list.element.action"]


class SessionLedger(Ledger):
    suffix, place, key = ".parquet", "closed", "session_id"

    def __init__(self, workdir: Workdir, shard: int) -> None:
        super().__init__(workdir / f"sessions/{shard:03}")

    def load(self, path: Path, columns: list[str] | None = None) -> pa.Table:
        return _read(path, columns)

    def dump(self, rows: pa.Table) -> memoryview:
        sink = pa.BufferOutputStream()
        pq.write_table(
            rows.replace_schema_metadata({_FORMAT_KEY: FORMAT}),
            sink,
            compression="zstd",
            compression_level=-1,
            use_dictionary=_REPETITIVE,
            write_statistics=["user", "start", "end", "closed", "alert"],
            write_batch_size=1 << 14,
        )
        return memoryview(sink.getvalue())


def stored_sessions(workdir: Workdir, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """Every stored session, a file at a time."""
    for path in sorted((workdir / "sessions").glob("*/[0-9]*.parquet")):
        yield _read(path, columns)


def _read(path: Path, columns: list[str] | None) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            if (found := (file.metadata.metadata or {}).get(_FORMAT_KEY, b"none")) != FORMAT:
                raise InputError(f"{path}: sessions of format {found.decode()}; upgrade conro to read them")
            return file.read(columns).replace_schema_metadata()
    except pa.ArrowInvalid as error:
        raise InputError(f"{path}: damaged: {error}") from error
