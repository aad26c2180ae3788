"""Follows the alerts of a workdir as they are written."""

from collections.abc import Iterator

from conro.store.files import Place, listing
from conro.store.workdir import Workdir


def follow_alerts(workdir: Workdir) -> Iterator[list[bytes]]:
    """Each time it is asked, the lines of every file that has changed since; at first, all of them."""
    versions: dict[Place, tuple[object, float, int]] = {}
    while True:
        lines = []
        for path in listing(workdir / "alerts", "*/[0-9]*.jsonl"):
            try:
                status = path.stat()
                if versions.get(path) != (version := (status.st_ino, status.st_mtime, status.st_size)):
                    lines += path.read_bytes().splitlines()
                    versions[path] = version
            except FileNotFoundError:  # a backfill is rewriting this range
                continue
        yield lines
