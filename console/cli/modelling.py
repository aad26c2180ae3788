"""The commands that fit, test and choose models."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from conro.console.cli.options import (
    LABELS_HELP,
    Archive,
    AsJson,
    By,
    Config,
    Timezone,
    Workdir,
    actor,
)


class Preset(StrEnum):
    default = "default"
    paper = "paper"


class Split(StrEnum):
    user = "user"
    time = "time"


class ModelAction(StrEnum):
    list = "list"
    promote = "promote"
    pin = "pin"
    unpin = "unpin"
    rollback = "rollback"
    refit = "refit"


def train(
    archive: Archive,
    workdir: Workdir,
    labels: Annotated[str | None, Option(metavar="PATH", help=LABELS_HELP)] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="Use only sessions that closed before this.")] = None,
    preset: Annotated[Preset, Option(help="paper is ConRo exactly as published.")] = Preset.default,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed and data give the same model.")] = 0,
    alert_budget: Annotated[float | None, Option(help="The share of ordinary sessions that may alert: 0.001.")] = None,
    reportit: Annotated[bool, Option("--reportit", help="Give alerts the report of a similar known case.")] = False,
    reports: Annotated[
        str | None, Option(metavar="FILE", help="Your own reports, in a CSV with scenario,text.")
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Fit a model on an archive, and make it the workdir's current one."""
    from conro.console.commands.train import train
    from conro.console.preparation import Setup

    setup = Setup.of(workdir, config, timezone=timezone, alert_budget=alert_budget)
    train(setup, archive, labels, until, preset, seed, reportit, reports)


def evaluate(
    workdir: Workdir,
    labels: Annotated[str, Option(metavar="PATH", help=LABELS_HELP)],
    since: Annotated[
        str | None, Option("--from", metavar="DATE", help="The first day to judge. By default, training's end.")
    ] = None,
    until: Annotated[str | None, Option("--to", metavar="DATE", help="The last day to judge.")] = None,
    as_json: AsJson = False,
    curves: Annotated[
        Path | None, Option(metavar="FILE", help="Where to draw. By default, curves.svg in the workdir.")
    ] = None,
    config: Config = None,
) -> None:
    """Compare the workdir's scores and alerts with labels."""
    from conro.console.commands.evaluate import evaluate
    from conro.console.preparation import Setup

    evaluate(Setup.of(workdir, config), labels, as_json, curves, since, until)


def study(
    archive: Archive,
    labels: Annotated[str, Option(metavar="PATH", help=LABELS_HELP)],
    out: Annotated[Path, Option(metavar="DIR", help="For the tables and the curves.")],
    split: Annotated[Split, Option(help="Test on other users, or on a later time.")] = Split.user,
    until: Annotated[
        str | None, Option(metavar="DATE", help="Where to split by time. By default, mid-attacks.")
    ] = None,
    known: Annotated[int, Option(min=0, help="How many malicious sessions training is told of.")] = 30,
    preset: Annotated[list[Preset] | None, Option(help="Only this one. By default, both.")] = None,
    seeds: Annotated[int, Option(min=1, max=100)] = 1,
    config: Config = None,
) -> None:
    """Train and test on a CERT release under a fair protocol, and write the table."""
    from conro.console.commands.study import Design, study
    from conro.console.settings import load_settings

    design = Design(split == Split.time or bool(until), until, known, list(preset or Preset), seeds)
    study(load_settings(config), archive, labels, out, design)


def models(
    workdir: Workdir,
    action: Annotated[ModelAction, Argument()] = ModelAction.list,
    name: Annotated[
        str | None, Argument(metavar="[MODEL]", help="To promote or pin: a name, a folder or a workdir.")
    ] = None,
    as_json: AsJson = False,
    by: By = None,
    config: Config = None,
) -> None:
    """List the models; or promote, pin, unpin, roll back or refit."""
    from conro.console.commands.models import run

    run(workdir, action, name, as_json, config, actor(by))


COMMANDS = [train, evaluate, study, models]
