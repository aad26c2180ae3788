"""The commands with which analysts look at alerts and decide on them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from conro.console.cli.options import (
    AlertId,
    AsJson,
    By,
    Config,
    Workdir,
    actor,
)
from conro.sessionizer.errors import InputError


class Decided(StrEnum):
    malicious = "malicious"
    benign = "benign"
    compromised = "compromised"
    unknown = "unknown"


def label(
    verdict: Annotated[Decided, Argument(case_sensitive=False)],
    workdir: Workdir,
    alert: Annotated[str | None, Argument(metavar="[ALERT]", help="An alert's id, or the start of it.")] = None,
    user: Annotated[str | None, Option(help="Instead of an alert: a user, with --from and --to.")] = None,
    start: Annotated[str | None, Option("--from", metavar="DATE")] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE", help="A date alone takes in that whole day.")] = None,
    pc: Annotated[str, Option(help="Only the sessions on this host.")] = "",
    by: By = None,
    why: Annotated[str, Option(help="The reason.")] = "",
    as_report: Annotated[bool, Option("--as-report", help="Offer the reason to ReportIT as a known case.")] = False,
    yes: Annotated[bool, Option("--yes", help="Apply a range without asking.")] = False,
) -> None:
    """Record a verdict on an alert, or on a user's sessions in a range of time."""
    from conro.console.commands import label

    if as_report and not (why and verdict == Decided.malicious):
        raise InputError("--as-report goes with a malicious verdict and its --why")
    if alert and not (user or start or end):
        label.label_alert(workdir, alert, verdict, actor(by), why, as_report)
    elif user and start and end and not alert:
        label.label_range(workdir, user, pc, start, end, verdict, actor(by), why, as_report, yes)
    else:
        raise InputError("name an alert, or else give all of --user, --from and --to")


def serve(
    workdir: Workdir,
    port: Annotated[int, Option(min=0, max=65535, help="0 for any that is free.")] = 8470,
    host: Annotated[
        str | None, Option(help="By default 127.0.0.1. Any other needs sign-in, and TLS or a proxy.")
    ] = None,
    tls_cert: Annotated[str | None, Option(metavar="FILE", help="The server's certificate chain, in PEM.")] = None,
    tls_key: Annotated[str | None, Option(metavar="FILE", help="Its private key, in PEM.")] = None,
    behind_proxy: Annotated[bool, Option("--behind-proxy", help="A proxy in front of it provides TLS.")] = False,
    mask: Annotated[bool, Option("--mask", help="Show pseudonyms until a name is revealed.")] = False,
    watchlist: Annotated[str | None, Option(metavar="FILE", help="A CSV with user,notice_given,last_day.")] = None,
    by: By = None,
    config: Config = None,
) -> None:
    """Open the triage page: the queue, the cases, the people and the search."""
    from conro.console.desk.server import serve
    from conro.console.preparation import Setup

    setup = Setup.existing(
        workdir,
        config,
        mask_names=mask or None,
        watchlist=watchlist,
        desk_host=host,
        desk_tls_cert=tls_cert,
        desk_tls_key=tls_key,
        desk_behind_proxy=behind_proxy or None,
    )
    serve(setup, port, actor(by))


def search(
    text: Annotated[str, Argument(metavar="TEXT", help="Part of a site, file, folder, drive or address, in any case.")],
    workdir: Workdir,
    user: Annotated[str | None, Option(help="Only this person's events.")] = None,
    start: Annotated[str | None, Option("--from", metavar="DATE")] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE", help="A date alone takes in that whole day.")] = None,
    as_json: AsJson = False,
    by: By = None,
) -> None:
    """List the stored events that hold a text, one a line, the earliest first."""
    from conro.console.commands.search import search_events

    search_events(workdir, text, user, start, end, as_json, actor(by))


def explain(alert: AlertId, workdir: Workdir, config: Config = None) -> None:
    """Tell an alert's story: the reasons, the host and the timeline."""
    from conro.console.commands.explain import explain
    from conro.console.preparation import Setup

    explain(Setup.existing(workdir, config), alert)


def export(
    workdir: Workdir,
    user: Annotated[str, Option()],
    start: Annotated[str, Option("--from", metavar="DATE")],
    end: Annotated[str, Option("--to", metavar="DATE", help="A date alone takes in that whole day.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    by: By = None,
    config: Config = None,
) -> None:
    """Write one person's sessions as evidence: a chronology, the events and a manifest."""
    from conro.console.commands.export import export
    from conro.console.preparation import Setup

    export(Setup.existing(workdir, config), user, start, end, out, actor(by))


def hold(
    workdir: Workdir,
    user: Annotated[str | None, Argument(metavar="[USER]")] = None,
    release: Annotated[bool, Option("--release", help="End the hold.")] = False,
    why: Annotated[str, Option(help="The reason.")] = "",
    by: By = None,
) -> None:
    """Exempt a person from the retention, or list those who are."""
    from conro.console.commands.rules import hold
    from conro.console.preparation import Setup

    hold(Setup.existing(workdir), user, release, actor(by), why)


def suppress(
    workdir: Workdir,
    alert: Annotated[str | None, Argument(metavar="[ALERT]", help="An alert's id, or the start of it.")] = None,
    until: Annotated[str | None, Option(metavar="DATE")] = None,
    why: Annotated[str, Option(help="The known cause.")] = "",
    lift: Annotated[str | None, Option(metavar="ID", help="End this suppression instead.")] = None,
    by: By = None,
) -> None:
    """Keep alerts like this one out of the queue and the topic, or list what is kept out."""
    from conro.console.commands.rules import suppress
    from conro.console.preparation import Setup

    suppress(Setup.existing(workdir), alert, until, why, lift, actor(by))


def audit(
    workdir: Workdir,
    expect: Annotated[str, Option(metavar="HASH", help="The last hash of an earlier check, which must be there.")] = "",
    as_json: Annotated[bool, Option("--json", help="Also print every entry, with its person's name.")] = False,
) -> None:
    """Check that no entry of the audit log has been changed or removed."""
    from conro.console.commands.audit import check_audit

    check_audit(workdir, expect, as_json)


COMMANDS = [label, serve, search, explain, export, hold, suppress, audit]
