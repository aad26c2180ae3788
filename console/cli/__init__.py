"""The `conro` command. Each subcommand imports its own work, so that `--help` and `tail` start at once."""

import io
import logging
import os
import sys

import typer

from conro.console.cli import administration, alerts, logs, modelling, scoring, triage
from conro.console.terminal import note
from conro.console.tuning import tune
from conro.sessionizer.errors import ConroError

app = typer.Typer(
    help="Finds insider threats in logon, e-mail, HTTP, device and file logs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for group in logs, modelling, scoring, alerts, triage, administration:
    for command in group.COMMANDS:
        app.command()(command)


def main() -> None:
    tune()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the locale cannot spell must not end the output.
        sys.stdout.reconfigure(errors="backslashreplace")
    debug = bool(os.environ.get("CONRO_DEBUG"))
    if debug:
        logging.basicConfig(level=logging.INFO)
    else:  # Beam and the Kafka clients log, with a traceback, every failure that they then raise.
        logging.basicConfig(level=logging.CRITICAL + 1, handlers=[logging.NullHandler()])
        logging.disable(logging.CRITICAL)
    try:
        app(prog_name="conro")
    except (ConroError, OSError) as error:
        status = error.exit_status if isinstance(error, ConroError) else 1
        if debug and status:
            raise
        note(f"error: {error}" if status else str(error))
        sys.exit(status)
