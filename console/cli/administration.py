"""The commands with which an administrator sets rules and erases people."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from conro.console.cli.options import By, Config, Workdir, actor
from conro.sessionizer.errors import InputError


class RuleAction(StrEnum):
    list = "list"
    apply = "apply"
    try_ = "try"
    examples = "examples"


def rules(
    action: Annotated[RuleAction, Argument()] = RuleAction.list,
    name: Annotated[str | None, Argument(metavar="[RULE]", help="To try only this one.")] = None,
    workdir: Annotated[str | None, Option(metavar="DIR")] = None,
    start: Annotated[str | None, Option("--from", metavar="DATE")] = None,
    end: Annotated[str | None, Option("--to", metavar="DATE")] = None,
    by: By = None,
    config: Config = None,
) -> None:
    """List your own rules; apply those of the settings, try them on stored sessions, or print examples."""
    from conro.console.commands import own_rules
    from conro.console.preparation import Setup
    from conro.console.settings.rules import EXAMPLES

    if action == RuleAction.examples:
        print(EXAMPLES.read_text("utf-8"), end="")
    elif not workdir:
        raise InputError("give --workdir")
    elif action == RuleAction.try_:
        own_rules.try_rules(Setup.existing(workdir, config), name, start, end)
    elif name or start or end:
        raise InputError("a rule's name, --from and --to go with `conro rules try`")
    elif action == RuleAction.apply:
        own_rules.apply_rules(Setup.existing(workdir, config), actor(by))
    else:
        own_rules.list_rules(Setup.existing(workdir, config))


def erase(
    user: Annotated[str, Argument(metavar="USER")],
    workdir: Workdir,
    why: Annotated[str, Option(help="The reason, for the audit log. It should not name the person.")],
    yes: Annotated[bool, Option("--yes", help="Erase without asking.")] = False,
    by: By = None,
    config: Config = None,
) -> None:
    """Remove all that the workdir holds of one person."""
    from conro.console.commands.erase import erase
    from conro.console.preparation import Setup

    erase(Setup.existing(workdir, config), user, why, actor(by), yes)


COMMANDS = [rules, erase]
