"""`conro stream`"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conro.console.commands.status import first_fit_progress
from conro.console.preparation import Setup
from conro.console.prometheus import serving_metrics
from conro.console.terminal import note, say, showing_progress
from conro.pipeline.account import Account
from conro.pipeline.job import Job, Learning, Patience
from conro.pipeline.reading.reader import Reader
from conro.pipeline.source import Source
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import in_millis
from conro.sessionizer.identity.directory import find_directory
from conro.sessionizer.progress import Progress
from conro.store.files.notes import read_note
from conro.store.models.bundles import readable_model
from conro.store.models.refits import LAST_REFIT
from conro.store.models.registry import Registry
from conro.store.state.directory import known_directory, remember_directory

#: A run that rejects most of at least this many records has failed.
ENOUGH_REJECTS = 100


def stream(
    setup: Setup,
    follow: Path | None,
    model: str | None,
    until_caught_up: bool,
    skip_lost: bool = False,
    lockstep: bool = False,
    metrics_port: int | None = None,
    beam_arguments: Sequence[str] = (),
) -> None:
    settings = setup.settings
    kafka = None if follow else settings.kafka()
    job, learning = replace(setup.scoring_job(model) if model else setup.job(), kafka=kafka), setup.learning(lockstep)
    if not model and (registry := Registry.read(setup.workdir)).current:
        readable_model(setup.workdir, registry)
    patience = Patience(settings.allowed_lateness, settings.quiet_after)
    stride = in_millis(learning.every) if lockstep else 0
    if follow and follow.is_dir() and not settings.directory:
        remember_directory(job.workdir, known_directory(job.workdir) | find_directory(str(follow)))
    parser = replace(setup.parser, names=job.names)
    source = Source(kafka or Path(follow or "").absolute(), parser, patience, until_caught_up, skip_lost, stride)
    from conro.pipeline import stream as pipeline  # Beam loads only once the arguments have proved good
    from conro.pipeline.graph.runners import is_embedded

    with (
        serving_metrics(job.workdir, metrics_port),
        showing_progress() as progress,
        _stopping(gently=is_embedded(beam_arguments)) as stop,
    ):
        account = pipeline.stream(job, source, learning, beam_arguments, stop, _Watch(job, learning, progress))
    if not job.model and (
        waiting := first_fit_progress(setup.workdir, learning.first_fit_sessions, learning.first_fit_days)
    ):
        note(waiting)
    if account.open_sessions:
        note(f"{account.open_sessions:,} sessions are still open, and saved for the next run")
    setup.close_account(account)
    say(account.alerts_in_words)
    if until_caught_up and account.rejected >= max(ENOUGH_REJECTS, account.read / 2):
        raise InputError(f"most of the records were rejected; the reasons are in {setup.workdir / 'rejects'}")


class _Watch:
    """Says how far the stream is, and whatever changes around it."""

    def __init__(self, job: Job, learning: Learning, progress: Progress) -> None:
        self._job, self._learning, self._progress = job, learning, progress
        self._missing: list[str] = []
        self._refit_ended = read_note(job.workdir / LAST_REFIT).get("ended")

    def __call__(self, account: Account, reader: Reader) -> None:
        if (missing := reader.feed.missing()) != self._missing:
            self._missing = missing
            note(f"there is no {', '.join(missing)} yet; going on without" if missing else "every kind of log is there")
        refit = read_note(self._job.workdir / LAST_REFIT)
        if refit.get("outcome") and refit["ended"] != self._refit_ended:
            self._refit_ended = refit["ended"]
            note(f"refit at {spell(refit['until'])}: {refit['outcome']}")
        wanted = self._learning.first_fit_sessions, self._learning.first_fit_days
        waiting = not self._job.model and first_fit_progress(self._job.workdir, *wanted)
        reached = f"up to {spell(reader.place.watermark)}" if reader.place.watermark else "waiting"
        done = waiting or f"{account.sessions:,} sessions, {account.alerts:,} alerts"
        self._progress(f"{reached}, {done}; records", account.read, None)


@contextmanager
def _stopping(gently: bool) -> Iterator[threading.Event]:
    """A first Ctrl-C or SIGTERM lets the cycle finish. A second stops at once, which loses nothing either."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        if stop.is_set() or not gently:
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
