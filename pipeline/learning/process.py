"""A refit as a process of its own, at low priority: whatever becomes of it, the scoring goes on."""

import os
import pickle
import signal
import subprocess
import sys
import time
from typing import TYPE_CHECKING

from conro.sessionizer.errors import ConroError
from conro.sessionizer.progress import silently

if TYPE_CHECKING:
    from conro.pipeline.job import Job, Learning


class RefitProcess:
    def __init__(self, job: "Job", learning: "Learning", until: int) -> None:
        self.began = time.time()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P: nothing is imported from the current folder
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("CONRO_DEBUG") else subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is the stream's to handle
        )
        assert self._process.stdin
        with self._process.stdin as pipe:
            pickle.dump((job, learning, until), pipe)
        self.pid = self._process.pid

    def outcome(self) -> str:
        """Wait for it to end, and say how it did."""
        status = self._process.wait()
        assert self._process.stdout
        with self._process.stdout as pipe:
            said = pipe.read().decode(errors="replace").strip()
        if status == -signal.SIGALRM:
            return "failed: it ran past the setting refit_timeout"
        return f"failed: {said or f'it ended with status {status}'}" if status else said

    def kill(self) -> None:
        self._process.kill()


def main() -> None:
    os.nice(19)
    job, learning, until = pickle.load(sys.stdin.buffer)  # from its own parent, through a pipe
    signal.setitimer(signal.ITIMER_REAL, learning.timeout.total_seconds())  # so its lease expires, even if it hangs
    from conro.pipeline.learning.refit import refit

    try:
        print(refit(job, learning, until, silently))
    except Exception as error:
        print(str(error if isinstance(error, ConroError) else repr(error))[:1000])
        raise


if __name__ == "__main__":
    main()
