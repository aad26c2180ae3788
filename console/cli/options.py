"""The arguments and options that several commands share."""

import getpass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Archive = Annotated[str, Argument(metavar="ARCHIVE", help="A folder or a tar archive of logs, plain or compressed.")]
Workdir = Annotated[str, Option(metavar="DIR", help="The folder for models, sessions, alerts and state.")]
Brokers = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's brokers, with commas between them.")]
Model = Annotated[
    str | None, Option(help="A model's folder, or another workdir. By default, this one's current model.")
]
Config = Annotated[Path | None, Option(envvar="CONRO_CONFIG", metavar="FILE", help="A TOML file of settings.")]
Timezone = Annotated[
    str | None, Option(help="The zone of dates that name none, such as Europe/Berlin. By default UTC.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
BeamOptions = Annotated[list[str] | None, Argument(metavar="[-- BEAM OPTIONS]", help="Such as --runner=FlinkRunner.")]
By = Annotated[str | None, Option(help="Who is acting, for the audit log. By default, your login name.")]
AlertId = Annotated[str, Argument(metavar="ALERT", help="An alert's id, or the start of it.")]
LABELS_HELP = "CERT's answers, or a CSV with user,start,end,verdict."


def actor(by: str | None) -> str:
    """Return the name to put in the audit log: the value of --by, or else the login name."""
    return by or getpass.getuser()
