"""Keeps the files of each shard to one writer at a time."""

import threading
from contextlib import AbstractContextManager

from conro.pipeline.job import Job
from conro.store.files.locks import locked

_in_this_process: dict[int, threading.Lock] = {}


def writing(job: Job, shard: int) -> AbstractContextManager[object]:
    """An embedded run has the workdir to itself. On a cluster, a failed attempt may still be writing."""
    if job.on_cluster:
        return locked(job.workdir / f"state/writing-{shard}")
    return _in_this_process.setdefault(shard, threading.Lock())
