"""Reports a running stream's progress, and what changes around it. It names no person and quotes no record."""

import logging
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from conro.console.commands.status import first_fit_progress
from conro.console.terminal import showing_progress
from conro.pipeline.account import Account
from conro.pipeline.job import Job, Learning
from conro.pipeline.reading.reader import Reader
from conro.sessionizer.dates import spell
from conro.sessionizer.progress import Progress
from conro.store.files.notes import read_note
from conro.store.models.refits import LAST_REFIT

#: Progress is logged this often, and new rejects at most this often.
LINE_SECONDS = 60

log = logging.getLogger(__name__)


class Watch:
    """Is called between the stream's cycles."""

    def __init__(self, job: Job, learning: Learning, bar: Progress | None) -> None:
        self._job = job
        self._learning = learning
        self._bar = bar
        self._missing: list[str] = []
        self._refit_ended = read_note(job.workdir / LAST_REFIT).get("ended")
        self._rejected = 0
        self._rejects_logged_at = self._progress_logged_at = -math.inf

    def __call__(self, account: Account, reader: Reader) -> None:
        self._log_missing(reader.feed.missing())
        self._log_refit()
        self._log_rejects(account.rejected)
        if self._bar:
            self._bar(f"{self._progress(account, reader)}; records", account.read, None)
        elif time.monotonic() - self._progress_logged_at >= LINE_SECONDS:
            self._progress_logged_at = time.monotonic()
            lag = reader.feed.lag()
            waiting = "an unknown number" if lag is None else f"{lag:,}"
            log.info("%s; %s records read, %s waiting", self._progress(account, reader), f"{account.read:,}", waiting)

    def _log_missing(self, missing: list[str]) -> None:
        if missing and missing != self._missing:
            log.warning("there is no %s yet; going on without", ", ".join(missing))
        elif missing != self._missing:
            log.info("every kind of log is there")
        self._missing = missing

    def _log_refit(self) -> None:
        refit = read_note(self._job.workdir / LAST_REFIT)
        if refit.get("outcome") and refit["ended"] != self._refit_ended:
            self._refit_ended = refit["ended"]
            level = logging.WARNING if refit["outcome"].startswith("failed") else logging.INFO
            log.log(level, "refit at %s: %s", spell(refit["until"]), refit["outcome"])

    def _log_rejects(self, rejected: int) -> None:
        """The reasons are left in the workdir, since they quote the records."""
        if rejected > self._rejected and time.monotonic() - self._rejects_logged_at >= LINE_SECONDS:
            count = f"{rejected - self._rejected:,}"
            log.warning("%s more records were rejected; the reasons are in %s", count, self._job.workdir / "rejects")
            self._rejected = rejected
            self._rejects_logged_at = time.monotonic()

    def _progress(self, account: Account, reader: Reader) -> str:
        reached = f"up to {spell(reader.place.watermark)}" if reader.place.watermark else "no watermark yet"
        needed = self._learning.first_fit_sessions, self._learning.first_fit_days
        if not self._job.model and (before_first_fit := first_fit_progress(self._job.workdir, *needed)):
            return f"{reached}, {before_first_fit}"
        return f"{reached}, {account.sessions:,} sessions, {account.alerts:,} alerts"


@contextmanager
def watching(job: Job, learning: Learning) -> Iterator[Watch]:
    """Show progress as a bar on a terminal, and in the log anywhere else."""
    with showing_progress() if sys.stderr.isatty() else nullcontext() as bar:
        yield Watch(job, learning, bar)
