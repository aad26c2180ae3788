"""Labelled sessions, kept for later refits: they may have come from an archive, or be older than the retention."""

from collections.abc import Iterator
from hashlib import blake2b

import pyarrow as pa

from conro.store.files.locations import listing, put
from conro.store.sessions.session_file import read_sessions, sessions_file
from conro.store.workdir import Workdir

EXAMPLES = "labels/examples"


def keep_examples(workdir: Workdir, labelled: pa.Table) -> None:
    rows = labelled.filter(labelled["verdict"].to_numpy() != 0)
    if len(rows):
        data, count = sessions_file(rows), sum(1 for _ in (workdir / EXAMPLES).glob("[0-9]*.parquet"))
        put(workdir / EXAMPLES / f"{count:06}-{blake2b(data, digest_size=4).hexdigest()}.parquet", data)


def kept_examples(workdir: Workdir) -> Iterator[pa.Table]:
    """Read the files of examples, the latest first."""
    for path in reversed(listing(workdir / EXAMPLES, "[0-9]*.parquet")):
        yield read_sessions(path)
