"""Times whole processes, side by side."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence

CONRO = [sys.executable, "-m", "conro"]


def timed(command: Sequence[str]) -> tuple[float, float]:
    """Seconds on the wall, and the peak of memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def compare(contenders: Mapping[str, Callable[[int], Sequence[str]]], rounds: int) -> None:
    """Each gives its command for a round. They take turns, after a round that only warms the caches."""
    results = [[timed(command(round_)) for command in contenders.values()] for round_ in range(rounds + 1)][1:]
    for name, runs in zip(contenders, zip(*results, strict=True), strict=True):
        seconds, memory = zip(*runs, strict=True)
        spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"{name}: {statistics.median(seconds):.1f} s ({spread}), {max(memory):.2f} GB", flush=True)
