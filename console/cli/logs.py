"""The commands that read logs without scoring them."""

from typing import Annotated

from typer import Argument, Option

from conro.console.cli.options import Archive, AsJson, Brokers, Config, Timezone


def check(
    file: Annotated[str, Argument(metavar="FILE", help="A log, or a folder or a tar archive of them.")],
    kind: Annotated[
        str | None, Option("--as", metavar="LOG", help="Read it as this log, or as labels or a directory.")
    ] = None,
    workdir: Annotated[str | None, Option(metavar="DIR", help="Use what this workdir remembers.")] = None,
    as_json: AsJson = False,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Show how a file will be read, and what would be ignored or rejected."""
    from conro.console.commands.check import check
    from conro.console.settings import load_settings
    from conro.sessionizer.identity.directory import Directory
    from conro.store.state.directory import known_directory
    from conro.store.workdir import Workdir

    its = Workdir.existing(workdir) if workdir else None
    settings = load_settings(config, its.settings() if its else {}, timezone=timezone)
    check(settings, known_directory(its) if its else Directory(), file, kind, as_json)


def replay(
    archive: Archive,
    brokers: Brokers = None,
    speed: Annotated[float | None, Option(min=1e-3, help="Seconds of log time a second. By default, no limit.")] = None,
    partitions: Annotated[int, Option(min=1, help="For each topic that has to be made.")] = 1,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Send an archive to the raw topics, merged by time."""
    from conro.console.commands.replay import replay
    from conro.console.settings import load_settings

    replay(load_settings(config, brokers=brokers, timezone=timezone), archive, speed, partitions)


COMMANDS = [check, replay]
