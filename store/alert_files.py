"""Follows the alerts of a workdir as they are written."""

from collections.abc import Iterator
from pathlib import Path

from conro.store.workdir import Workdir


def follow_alerts(workdir: Workdir) -> Iterator[list[bytes]]:
    """Each time it is asked, the lines of every file that has changed since; at first, all of them."""
    versions: dict[Path, tuple[int, int, int]] = {}
    while True:
        lines = []
        for path in sorted((workdir / "alerts").glob("*/[0-9]*.jsonl")):
            try:
                status = path.stat()
                if versions.get(path) != (version := (status.st_ino, status.st_mtime_ns, status.st_size)):
                    lines += path.read_bytes().splitlines()
                    versions[path] = version
            except FileNotFoundError:  # a backfill is rewriting this range
                continue
        yield lines
