"""`conro stream`"""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conro.console.preparation import Setup
from conro.console.terminal import note, say, showing_progress
from conro.pipeline.account import Account
from conro.pipeline.job import Patience
from conro.pipeline.reader import Reader
from conro.pipeline.source import Source
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import InputError

#: A run that rejects most of at least this many records has failed.
ENOUGH_REJECTS = 100


def stream(
    setup: Setup,
    follow: Path | None,
    model: str | None,
    until_caught_up: bool,
    skip_lost: bool = False,
    beam_arguments: Sequence[str] = (),
) -> None:
    settings = setup.settings
    kafka = None if follow else settings.kafka()
    job, patience = (
        replace(setup.scoring_job(model), kafka=kafka),
        Patience(settings.allowed_lateness, settings.quiet_after),
    )
    source = Source(
        follow.absolute() if follow else settings.kafka(), setup.parser, patience, until_caught_up, skip_lost
    )
    from conro.pipeline import stream as pipeline  # Beam loads only once the arguments have proved good
    from conro.pipeline.runners import is_embedded

    lacking: list[str] = []
    with showing_progress() as progress, _stopping(gently=is_embedded(beam_arguments)) as stop:

        def watch(account: Account, reader: Reader) -> None:
            if (missing := reader.feed.missing()) != lacking:
                lacking[:] = missing
                note(
                    f"there is no {', '.join(missing)} yet; going on without" if missing else "all five logs are there"
                )
            reached = f"up to {spell(reader.place.watermark)}" if reader.place.watermark else "waiting"
            progress(
                f"{reached}, {account.sessions:,} sessions, {account.alerts:,} alerts; records", account.read, None
            )

        account = pipeline.stream(job, source, beam_arguments, stop, watch)
    if account.open_sessions:
        note(f"{account.open_sessions:,} sessions are still open, and saved for the next run")
    setup.close_account(account)
    say(f"{account.alerts:,} alerts")
    if until_caught_up and account.rejected >= max(ENOUGH_REJECTS, account.read / 2):
        raise InputError(f"most of the records were rejected; the reasons are in {setup.workdir / 'rejects'}")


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
