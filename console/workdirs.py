"""Opens a workdir for a command, having first migrated it if an earlier release wrote it."""

from pathlib import Path

from conro.console.terminal import note, showing_progress
from conro.store.workdir import Workdir


def open_workdir(location: str | Path) -> Workdir:
    """Open a workdir that may not exist yet."""
    workdir = Workdir.at(location)
    if workdir.is_of_format_1():
        _migrate(workdir)
    return workdir


def existing_workdir(location: str | Path) -> Workdir:
    Workdir.existing(location)
    return open_workdir(location)


def _migrate(workdir: Workdir) -> None:
    from conro.console.preparation import Setup  # These are slow to load, and most commands do without them.
    from conro.console.settings import Settings
    from conro.pipeline.learning.refit import refit
    from conro.pipeline.repair.migration import migrate
    from conro.store.files.locations import put
    from conro.store.models.refits import REFIT_REQUEST
    from conro.store.models.registry import Registry
    from conro.store.sessions.parquet import latest_closing_times

    note(f"{workdir.root} was written by an earlier release; converting it, which is done only once")
    setup = Setup(workdir, Settings(**workdir.settings()))
    job = setup.unprepared_job()
    with showing_progress() as progress:
        migrate(job, setup.parser, progress)
        latest = latest_closing_times(workdir, 1)
        if latest and Registry.read(workdir).current:
            put(workdir / REFIT_REQUEST, b"")  # If this refit is killed, the next stream makes up for it.
            note(f"refitting the model for this release: {refit(job, setup.learning(), latest[0] + 1, progress)}")
            (workdir / REFIT_REQUEST).unlink(missing_ok=True)
