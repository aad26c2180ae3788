"""Tune the interpreter and Arrow's allocator for threads that pass large arrays about. No result depends on this."""

import atexit
import gc
import os
import sys


def tune() -> None:
    gc.set_threshold(100_000)  # Imports make many objects, and few of them are garbage in cycles.
    atexit.register(_skip_last_collection)
    # A thread that returns from Arrow or numba waits this long for a thread that runs Python, such as Beam's import.
    sys.setswitchinterval(0.0002)
    # Memory that goes back to the system at once costs a page fault for each 4 KB of the next block.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")


def _skip_last_collection() -> None:
    """Exit without searching for garbage, unless torch is loaded: its extensions would then complain of leaks."""
    if "torch" not in sys.modules:
        gc.freeze()
