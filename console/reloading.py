"""While a stream runs, passes changes of the rules and of the watchlist on to the workdir, where it reads them."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from conro.console.preparation import Setup
from conro.console.settings import load_settings
from conro.sessionizer.errors import ConroError

POLL_SECONDS = 2.0

log = logging.getLogger(__name__)


@contextmanager
def reloading(setup: Setup) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_follow, args=(setup, _versions(setup), stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _follow(setup: Setup, known: list[int], stop: threading.Event) -> None:
    while not stop.wait(POLL_SECONDS):
        try:
            if (versions := _versions(setup)) != known:
                known = versions
                rules = load_settings(setup.config, setup.workdir.settings()).rules
                replace(setup, settings=setup.settings.model_copy(update={"rules": rules})).share_rules_and_watchlist()
        except (ConroError, OSError) as error:
            log.warning("the rules and the watchlist stay as they were: %s", error)


def _versions(setup: Setup) -> list[int]:
    """Return when the settings' file and the watchlist were last changed, where they are on a disk."""
    paths = (Path(location) for location in (setup.config, setup.watchlist()) if location)
    return [path.stat().st_mtime_ns for path in paths if path.exists()]
