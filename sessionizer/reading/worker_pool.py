"""Run a function in another process, for pure Python work that threads could only do one at a time."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import cache
from typing import Any, TypeVar

from conro.sessionizer.errors import ConroError

Result = TypeVar("Result")
_pool_lock = threading.Lock()


def run_in_worker(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call the function in a worker process, and wait for its result. Many threads may do so at once."""
    with _pool_lock:
        pool = _pool()
    try:
        return pool.submit(function, *arguments).result()
    except BrokenProcessPool as error:
        _pool.cache_clear()  # The next call starts a new pool.
        raise ConroError("a process that reads records ended unexpectedly, perhaps for lack of memory") from error


@cache
def _pool() -> ProcessPoolExecutor:
    """Return the pool, which starts workers only as they are needed."""
    os.environ["PYTHONSAFEPATH"] = "1"  # A worker must import nothing from the current folder, which may hold logs.
    spawning = multiprocessing.get_context("spawn")  # A fork would copy the locks that other threads hold.
    return ProcessPoolExecutor(mp_context=spawning, initializer=_prepare_worker)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    gc.set_threshold(100_000)  # Decoding makes many objects, and no cycles.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """End this worker once its parent has gone. A parent that is killed cannot shut its pool down."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
