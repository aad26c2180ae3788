"""The commands that pass alerts on."""

from typing import Annotated

from typer import Option

from conro.console.cli.options import AsJson, Brokers, Config
from conro.sessionizer.errors import InputError


def tail(
    brokers: Brokers = None,
    workdir: Annotated[str | None, Option(metavar="DIR", help="Read a workdir's alerts instead.")] = None,
    as_json: AsJson = False,
    from_start: Annotated[bool, Option("--from-start", help="Show the earlier alerts first.")] = False,
    no_follow: Annotated[bool, Option("--no-follow", help="Show the alerts so far, and stop.")] = False,
    config: Config = None,
) -> None:
    """Show alerts as they come."""
    from conro.console.commands.tail import tail

    if workdir and brokers:
        raise InputError("give --brokers or --workdir, not both")
    if workdir:
        from conro.console.workdirs import existing_workdir
        from conro.store.alerts.following import follow_alerts

        arrivals = follow_alerts(existing_workdir(workdir), suppressed_too=False)
    else:
        from conro.console.settings import load_settings
        from conro.pipeline.kafka.alert_topic import follow_topic

        settings = load_settings(config, brokers=brokers)
        if not settings.brokers:
            raise InputError("name a source: --brokers HOST:PORT, or --workdir DIR")
        arrivals = follow_topic(settings.kafka(), from_start or no_follow, must_exist=no_follow)
    tail(arrivals, as_json, show_first=from_start or no_follow, follow=not no_follow)


def deliver(
    workdir: Annotated[str | None, Option(metavar="DIR", help="The workdir whose alerts are sent.")] = None,
    to: Annotated[list[str] | None, Option(metavar="NAME", help="Only this destination. May be repeated.")] = None,
    test: Annotated[bool, Option("--test", help="Send a test alert about nobody, and stop.")] = False,
    history: Annotated[bool, Option("--history", help="Also send the alerts of backfills, and earlier ones.")] = False,
    no_follow: Annotated[bool, Option("--no-follow", help="Send what is waiting, and stop.")] = False,
    config: Config = None,
) -> None:
    """Send alerts to a SIEM, syslog, chat or mail. `conro stream` does this by itself."""
    from conro.console.commands.deliver import deliver, send_test_alert
    from conro.console.settings import load_settings
    from conro.console.workdirs import existing_workdir

    settings = load_settings(config)
    if test:
        send_test_alert(settings, to or [])
    elif workdir:
        deliver(existing_workdir(workdir), settings, to or [], follow=not no_follow, history=history)
    else:
        raise InputError("give --workdir DIR, or --test")


COMMANDS = [tail, deliver]
