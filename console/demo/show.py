"""`conro demo`: watches the made-up company, and says how well that went."""

import shutil
import tempfile
from pathlib import Path

from conro.console.commands.backfill import backfill
from conro.console.commands.stream import stream
from conro.console.commands.tail import describe
from conro.console.commands.train import train
from conro.console.demo.modern.company import DAYS, PEOPLE, make_company
from conro.console.demo.modern.folder import SETTINGS, write_company
from conro.console.demo.modern.incidents import INCIDENTS
from conro.console.demo.modern.outcome import Outcome, judge
from conro.console.demo.modern.places import LIVE_DAYS
from conro.console.preparation import Setup
from conro.console.settings import Settings
from conro.console.terminal import note, say
from conro.sessionizer.errors import InputError
from conro.store.alerts.log import all_alerts
from conro.store.alerts.revisions import Finding
from conro.store.workdir import Workdir

_FALSE_ALERTS_SHOWN = 3


def show(location: str | None) -> None:
    if location is None:
        with tempfile.TemporaryDirectory(prefix="conro-demo-") as folder:
            _run(Path(folder))
        say("`conro demo --workdir DIR` keeps the logs, the model and the alerts.")
        return
    root = Workdir.at(location).root
    if not isinstance(root, Path) or any(root.glob("*")):
        raise InputError(
            f"{location} is not empty; the demo needs a new folder, so that made-up people never join real ones"
        )
    _run(root)
    say(f"The logs are in {location}/demo, where labels.csv and lookalikes.csv tell what really happened.")
    say(f"Next: conro serve --workdir {location}")
    say(f"      conro tail --workdir {location} --no-follow --json")
    say(f"      conro evaluate --workdir {location} --labels {location}/demo/labels.csv")


def _run(root: Path) -> None:
    # The settings are built directly, so that no CONRO_* variable sends made-up alerts to a real team.
    setup = Setup(Workdir(root), Settings.model_construct(**SETTINGS))
    setup.job()
    note(f"Making up {DAYS} days of logs for {PEOPLE} people who do not exist.")
    company = make_company()
    folder = root / "demo"
    write_company(company, folder)
    shutil.copy(folder / "watchlist.csv", root)

    say(f"1. Train on the first {DAYS - LIVE_DAYS} days, with no labels.")
    train(setup, str(folder / "history"), None, None, "default", seed=0)
    say("", "2. Backfill those days, so that everyone has a past.")
    backfill(setup, str(folder / "history"), None, False, [])
    say("", f"3. Stream the other {LIVE_DAYS}, which hold {len(INCIDENTS)} incidents and many innocent look-alikes.")
    stream(setup, folder / "live", str(root), until_caught_up=True)
    _report(judge(company, all_alerts(setup.workdir).values()))


def _report(outcome: Outcome) -> None:
    say("", "4. What happened, each with its highest alert.", "")
    for incident in INCIDENTS:
        alerts = outcome.incidents[incident.name]
        say(f"{'Caught' if alerts else 'MISSED'}: {incident.name}. {incident.story}")
        say(*(describe(max(alerts, key=_score)) if alerts else [""]))
    false_alerts = [(alert, cause) for cause, alerts in outcome.false_alerts.items() for alert in alerts]
    false_alerts.sort(key=lambda pair: _score(pair[0]), reverse=True)
    for alert, cause in false_alerts[:_FALSE_ALERTS_SHOWN]:
        say(f"FALSE ALERT: {cause}.", *describe(alert))
    say(*outcome.in_words(), "")


def _score(alert: Finding) -> float:
    return alert["unmapped"]["score"]
