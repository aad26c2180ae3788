"""`conro demo`"""

import tempfile
from datetime import datetime, time, timedelta
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from conro.console.commands.backfill import backfill
from conro.console.commands.evaluate import labelled_sessions
from conro.console.commands.stream import stream
from conro.console.commands.tail import describe
from conro.console.commands.train import train
from conro.console.demo.exports import write_directory
from conro.console.demo.organisation import FIRST_DAY, PLOTS, STOLEN, hire, live, write_lines, write_logs
from conro.console.preparation import Setup
from conro.console.settings import Settings
from conro.console.terminal import note, say
from conro.encoder import metrics
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import TIME
from conro.sessionizer.labels.files import read_labels
from conro.store.alerts.log import all_alerts
from conro.store.workdir import Workdir

PEOPLE, DAYS, KNOWN_DAYS = 40, 210, 150


def show(location: str | None) -> None:
    if location is None:
        with tempfile.TemporaryDirectory(prefix="conro-demo-") as folder:
            _run(Path(folder))
        say("`conro demo --workdir DIR` keeps the logs, the model and the alerts.")
        return
    if not isinstance(root := Workdir.at(location).root, Path) or any(root.glob("*")):
        raise InputError(
            f"{location} is not empty; the demo needs a new folder, so that made-up people never join real ones"
        )
    _run(root)
    say(f"Next: conro serve --workdir {location}")
    say(f"      conro tail --workdir {location} --no-follow --json")
    say(f"      conro evaluate --workdir {location} --labels {location}/demo/labels.csv")


def _run(root: Path) -> None:
    setup, folder = Setup(Workdir(root), Settings.model_construct()), root / "demo"
    setup.job()
    note(f"Making up {DAYS} days of logs for {PEOPLE} people who do not exist.")
    today = datetime.combine(FIRST_DAY + timedelta(KNOWN_DAYS), time())
    records, labels = live(staff := hire(PEOPLE, seed=0), DAYS, PLOTS)
    write_directory(folder / "history/directory.csv", staff)
    write_lines(root / "watchlist.csv", ["user,notice_given,last_day", "DEMO0008,2025-07-08,2025-08-01"])
    write_logs(folder / "history", (record for record in records if record.time < today))
    write_logs(folder / "live", (record for record in records if record.time >= today))
    write_lines(folder / "labels.csv", labels)
    write_lines(folder / "known.csv", [labels[0], *(line for line in labels[1:] if line.split(",")[1] < str(today))])

    say(f"1. Train on the first {KNOWN_DAYS} days, in which two incidents are known.")
    train(setup, str(folder / "history"), str(folder / "known.csv"), None, "default", seed=0)
    say("", "2. Backfill those days, so that everyone has a past.")
    backfill(setup, str(folder / "history"), None, False, [])
    say("", f"3. Stream the other {DAYS - KNOWN_DAYS}.")
    stream(setup, folder / "live", str(root), until_caught_up=True)
    _report(setup, pa.scalar(today, TIME))


def _report(setup: Setup, today: pa.Scalar) -> None:
    sessions = labelled_sessions(setup.workdir, read_labels(str(setup.workdir / "demo/labels.csv"), setup.calendar))
    sessions = sessions.filter(pa.compute.greater_equal(sessions["end"], today))
    truth = dict(zip(sessions["session_id"].to_pylist(), sessions["scenario"].to_pylist(), strict=True))
    alerts = [alert for id_, alert in all_alerts(setup.workdir).items() if id_ in truth]
    say("", "4. The alerts: each person's highest.", "")
    alerts.sort(key=lambda alert: (alert["unmapped"]["user"], -alert["unmapped"]["score"]))
    for _, theirs in groupby(alerts, lambda alert: alert["unmapped"]["user"]):
        highest, *others = theirs
        plot = truth[highest["finding_info"]["uid"]]
        say(*describe(highest)[:-1], f"  and {len(others)} more; in the made-up story: {plot or 'innocent'}", "")
    figures = metrics.measure(sessions.filter(pa.compute.not_equal(sessions["scenario"], STOLEN)))  # a victim
    say(
        f"{figures.insiders_caught} of {figures.insiders} insiders caught, by {figures.true_alerts} true alerts. "
        f"{figures.false_alerts} false alerts in {figures.sessions - figures.malicious:,} innocent sessions."
    )
