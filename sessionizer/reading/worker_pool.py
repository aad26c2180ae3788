"""Runs a function in another process, for work that is all Python and that threads would therefore do in turn.

A worker ends when its pipe does, so unlike a process pool's it cannot outlive a parent that is killed.
"""

import atexit
import gc
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from conro.sessionizer.errors import ConroError

Result = TypeVar("Result")
#: There are as many as there have been callers at once.
_idle: list[subprocess.Popen[bytes]] = []


def elsewhere(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        worker = _idle.pop()
    except IndexError:  # -P: nothing is imported from the current folder. Ctrl-C is the parent's to handle.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
    assert worker.stdin and worker.stdout
    try:
        pickle.dump((function, arguments), worker.stdin, pickle.HIGHEST_PROTOCOL)
        worker.stdin.flush()
        result = pickle.load(worker.stdout)  # from its own child, through a pipe
    except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
        raise ConroError(f"a process that reads records ended with status {_end(worker)}") from error
    _idle.append(worker)
    return result


def _end(worker: subprocess.Popen[bytes]) -> int:
    with suppress(BrokenPipeError), worker:
        pass
    return worker.wait()


@atexit.register
def _end_all() -> None:
    while _idle:
        _end(_idle.pop())


def _serve() -> None:
    gc.set_threshold(100_000)
    parent_has_gone = EOFError, BrokenPipeError, pickle.UnpicklingError
    with suppress(*parent_has_gone), sys.stdout.buffer as results:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(function(*arguments), results, pickle.HIGHEST_PROTOCOL)
            results.flush()


if __name__ == "__main__":
    _serve()
