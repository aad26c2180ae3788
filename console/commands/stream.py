"""`conro stream`: scores logs as they arrive."""

import logging
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conro.console.commands.deliver import couriers_for
from conro.console.commands.status import first_fit_progress
from conro.console.commands.stream_log import watching
from conro.console.preparation import Setup
from conro.console.prometheus import serving_metrics
from conro.console.reloading import reloading
from conro.console.terminal import note, say, showing_log
from conro.pipeline.delivery.courier import delivering
from conro.pipeline.job import Patience
from conro.pipeline.source import Source
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import in_millis
from conro.sessionizer.identity.directory import find_directory
from conro.store.models.bundles import readable_model
from conro.store.models.registry import Registry
from conro.store.state.directory import known_directory, remember_directory

#: A run that rejects most of at least this many records has failed.
ENOUGH_REJECTS = 100

log = logging.getLogger(__name__)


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
    job = replace(setup.scoring_job(model) if model else setup.job(), kafka=kafka)
    learning = setup.learning(lockstep)
    if not model and (registry := Registry.read(setup.workdir)).current:
        readable_model(setup.workdir, registry)
    patience = Patience(settings.allowed_lateness, settings.quiet_after, settings.late_limit)
    stride = in_millis(learning.every) if lockstep else 0
    if follow and follow.is_dir() and not settings.directory:
        remember_directory(job.workdir, known_directory(job.workdir) | find_directory(str(follow)))
    parser = replace(setup.parser, names=job.names)
    source = Source(kafka or Path(follow or "").absolute(), parser, patience, until_caught_up, skip_lost, stride)
    from conro.pipeline import stream as pipeline  # Beam is slow to load, so the arguments are checked first.
    from conro.pipeline.graph.runners import is_embedded

    with (
        serving_metrics(job.workdir, metrics_port),
        showing_log(),
        reloading(setup),
        delivering(couriers_for(job.workdir, settings), drain=until_caught_up),
        watching(job, learning) as watch,
        _stopping(gently=is_embedded(beam_arguments)) as stop,
    ):
        origin = f"Kafka at {kafka.brokers}, topics {kafka.prefix}*" if kafka else source.origin
        log.info("starting: reading %s into %s", origin, job.workdir.root)
        account = pipeline.stream(job, source, learning, beam_arguments, stop, watch)
        log.info("stopped")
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


@contextmanager
def _stopping(gently: bool) -> Iterator[threading.Event]:
    """Let a first Ctrl-C or SIGTERM finish the cycle. A second one stops at once, which loses nothing either."""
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
