"""Labelled sessions, kept for later refits: they may have come from an archive, or be older than the retention."""

from collections.abc import Iterator
from hashlib import blake2b

import pyarrow as pa

from conro.store.files.locations import Location, listing, put
from conro.store.sessions.session_file import read_sessions, sessions_file
from conro.store.workdir import Workdir

EXAMPLES = "labels/examples"


#: Labelled sessions of format 1 have no events, so those whose sessions were not stored cannot be described again.
OLD_EXAMPLES = "labels/examples-of-format-1"


def example_files(workdir: Workdir) -> list[Location]:
    return [path for folder in (EXAMPLES, OLD_EXAMPLES) for path in listing(workdir / folder, "[0-9]*.parquet")]


def keep_examples(workdir: Workdir, labelled: pa.Table) -> None:
    rows = labelled.filter(labelled["verdict"].to_numpy() != 0)
    if len(rows):
        data = sessions_file(rows)
        count = max((int(path.name[:6]) + 1 for path in listing(workdir / EXAMPLES, "[0-9]*.parquet")), default=0)
        put(workdir / EXAMPLES / f"{count:06}-{blake2b(data, digest_size=4).hexdigest()}.parquet", data)


def kept_examples(workdir: Workdir) -> Iterator[pa.Table]:
    """Read the files of examples, the latest first."""
    for path in reversed(listing(workdir / EXAMPLES, "[0-9]*.parquet")):
        yield read_sessions(path)
