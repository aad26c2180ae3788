"""Sets the interpreter and the allocators up for threads that pass large arrays about. It changes no result."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # glibc's


def tune() -> None:
    gc.set_threshold(100_000)  # imports make many objects, and few are garbage in cycles
    # Nor are they searched on the way out; but torch's extensions would then complain of leaks.
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())
    # A thread that is back from Arrow or numba waits this long for one that runs Python, such as an import of Beam.
    sys.setswitchinterval(0.0002)
    # Memory that goes back to the system at once costs a page fault for each 4 KB of the next block.
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "2000")
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
