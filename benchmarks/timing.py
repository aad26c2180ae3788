"""Times whole processes, side by side."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

CONRO = [sys.executable, "-m", "conro"]
#: A child starts out with its parent's peak of memory, so a small process stands between.
_WATCH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)

Command = Callable[[], Sequence[object]]


def timed(command: Sequence[object]) -> tuple[float, float]:
    """Seconds on the wall, and the peak of memory in GB."""
    os.sync()  # so that it does not wait for what the last one wrote
    start = time.perf_counter()
    ran = subprocess.run([sys.executable, "-S", "-c", _WATCH, *map(str, command)], capture_output=True, text=True)
    if ran.returncode:
        raise SystemExit(ran.stderr[-3000:])
    return time.perf_counter() - start, int(ran.stdout) * 1024 / 1e9


def spread(seconds: Sequence[float], digits: int = 1) -> str:
    middle = f"{statistics.median(seconds):.{digits}f} s"
    return middle + f" ({min(seconds):.{digits}f} to {max(seconds):.{digits}f})" * (len(seconds) > 1)


def compare(
    title: str, contenders: Mapping[str, Command], rounds: int, litter: Path | None = None, warm: bool = True
) -> None:
    """They take turns, after a round that only `warm`s the caches. `litter` is then removed."""
    results = [[timed(command()) for command in contenders.values()] for _ in range(rounds + warm)]
    if litter:  # only now: a disk that is discarding blocks holds up the next run's writes
        shutil.rmtree(litter, ignore_errors=True)
    print(title)
    for name, runs in zip(contenders, zip(*results[warm:], strict=True), strict=True):
        seconds, memory = zip(*runs, strict=True)
        print(f"  {name}: {spread(seconds)}, {max(memory):.2f} GB", flush=True)
