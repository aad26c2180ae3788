"""Measures detection on the demo's made-up company, with no labels and the default settings.

For each seed and size, it trains on the history, backfills all the logs, and judges the alerts of the last six weeks.
An incident is caught if a session that overlaps one of its acts alerts. Every other alert is false. It also
gives the time from each incident's first act to its alert, with early alerts and without.
"""

import argparse
import subprocess
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.delays import Delay, delays_in, in_words
from benchmarks.timing import CONRO
from conro.console.demo.modern.company import DAYS, PEOPLE, Company, make_company
from conro.console.demo.modern.folder import write_company
from conro.console.demo.modern.outcome import Outcome, judge
from conro.console.terminal import say, say_table
from conro.store.alerts.log import all_alerts
from conro.store.workdir import Workdir


def measure(company: Company, folder: Path) -> Outcome:
    write_company(company, folder)
    workdir = folder / "workdir"
    steps = [
        ["train", folder / "history"],
        ["backfill", folder / "history"],
        ["backfill", folder / "live", "--close-open"],
    ]
    for step in steps:
        command = [*CONRO, *step, "--workdir", workdir, "--config", folder / "conro.toml"]
        ran = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        if ran.returncode:
            raise SystemExit(ran.stderr)
    return judge(company, all_alerts(Workdir(workdir)).values())


def summarise(outcomes: dict[str, Outcome]) -> None:
    """Print each run's alerts by episode, and then the figures of all the runs together."""
    runs = list(outcomes.values())
    rows = [["alerts on incidents", *outcomes]]
    rows += [[name, *(str(len(run.incidents[name])) for run in runs)] for name in runs[0].incidents]
    rows += [["false alerts", *outcomes]]
    rows += [[name, *(str(len(run.false_alerts[name])) for run in runs)] for name in runs[0].false_alerts]
    say_table(rows)
    caught = sum(len(run.caught) for run in runs)
    incidents = sum(len(run.incidents) for run in runs)
    rate = 1000 * sum(run.false_count for run in runs) / sum(run.person_days for run in runs)
    say("", f"In all: {caught} of {incidents} incidents caught, at {rate:.1f} false alerts per 1,000 person-days.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="the demo's own is 0")
    parser.add_argument("--people", type=int, nargs="+", default=[PEOPLE])
    parser.add_argument("--days", type=int, default=DAYS, help="more days make a longer history")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to keep the logs and workdirs")
    given = parser.parse_args()
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} exists already")
    outcomes = {}
    delays: list[Delay] = []
    for people, seed in product(dict.fromkeys(given.people), dict.fromkeys(given.seeds)):
        try:
            company = make_company(people, given.days, seed)
        except ValueError as error:
            parser.error(str(error))
        with tempfile.TemporaryDirectory() as scratch:
            folder = (given.keep or Path(scratch)) / f"people-{people}-seed-{seed}"
            outcome = measure(company, folder)
            delays += delays_in(str(folder / "workdir"), str(folder / "labels.csv"))
        say(f"{people} people, {given.days} days, seed {seed}", *(f"  {line}" for line in outcome.in_words()), "")
        outcomes[f"{people}/{seed}"] = outcome
    summarise(outcomes)
    say(*in_words(delays).splitlines())


if __name__ == "__main__":
    main()
