"""The commands that score logs, and that report on a run."""

from pathlib import Path
from typing import Annotated

from typer import Option

from conro.console.cli.options import Archive, AsJson, BeamOptions, Brokers, Config, Model, Timezone, Workdir
from conro.sessionizer.errors import InputError


def demo(
    workdir: Annotated[str | None, Option(metavar="DIR", help="Keep it here; by default it is removed.")] = None,
) -> None:
    """Watch a made-up organisation, with no broker."""
    from conro.console.demo.show import show

    show(workdir)


def backfill(
    archive: Archive,
    workdir: Workdir,
    model: Model = None,
    close_open: Annotated[bool, Option("--close-open", help="Also score the sessions still open at the end.")] = False,
    rescore: Annotated[bool, Option("--rescore", help="Score stored sessions again, even with no new event.")] = False,
    timezone: Timezone = None,
    config: Config = None,
    beam: BeamOptions = None,
) -> None:
    """Score an archive into the workdir."""
    from conro.console.commands.backfill import backfill
    from conro.console.preparation import Setup

    backfill(Setup.of(workdir, config, timezone=timezone), archive, model, close_open, beam or [], rescore)


def stream(
    workdir: Workdir,
    brokers: Brokers = None,
    follow: Annotated[
        Path | None, Option(metavar="DIR", help="Read the growing log files of a folder instead.")
    ] = None,
    model: Model = None,
    until_caught_up: Annotated[bool, Option("--until-caught-up", help="Stop once all there is has been read.")] = False,
    skip_lost: Annotated[bool, Option("--skip-lost", help="Go on past records that Kafka no longer has.")] = False,
    lockstep: Annotated[bool, Option("--lockstep", help="Wait for each refit: for experiments on history.")] = False,
    metrics_port: Annotated[int | None, Option(min=1, max=65535, help="Serve Prometheus metrics on 127.0.0.1.")] = None,
    timezone: Timezone = None,
    config: Config = None,
    beam: BeamOptions = None,
) -> None:
    """Score logs as they arrive, from where the workdir stopped."""
    from conro.console.commands.stream import stream
    from conro.console.preparation import Setup

    if follow and brokers:
        raise InputError("give --brokers or --follow, not both")
    setup = Setup.of(workdir, config, timezone=timezone, brokers=brokers)
    if not follow and not setup.settings.brokers:
        raise InputError("name a source: --brokers HOST:PORT, or --follow DIR")
    stream(setup, follow, model, until_caught_up, skip_lost, lockstep, metrics_port, beam or [])


def status(workdir: Workdir, as_json: AsJson = False) -> None:
    """Show how the stream, the model and the scores stand."""
    from conro.console.commands.status import status

    status(workdir, as_json)


def rebuild(workdir: Workdir, config: Config = None) -> None:
    """Repair a workdir whose state or alerts are missing or damaged."""
    from conro.console.commands.rebuild import rebuild
    from conro.console.preparation import Setup

    rebuild(Setup.existing(workdir, config))


COMMANDS = [demo, backfill, stream, status, rebuild]
