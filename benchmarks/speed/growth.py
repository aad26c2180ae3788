"""What a write, a refit and the page's start cost as a workdir ages."""

import shutil
import time
from pathlib import Path

from benchmarks.speed.bench import Bench, run
from benchmarks.speed.pages import serving
from benchmarks.speed.workforce import Workforce
from benchmarks.timing import CONRO, compare
from conro.sessionizer.events import DAY, HOUR
from conro.store.files.notes import read_note
from conro.store.health import HEARTBEAT

PEOPLE = 100
VISITS = 10
#: A refit draws on the last 180 days, so its cost can grow until then.
AGES = {"three months": 91, "six months": 182, "three years": 1096}


def growth(bench: Bench) -> None:
    folder = bench.fresh()
    workdir = folder / "w"
    today = int(time.time() * 1000) // DAY * DAY
    workforce = Workforce(bench.sized(PEOPLE), today - (max(AGES.values()) + 3) * DAY + 8 * HOUR, VISITS)
    lived = 0
    for age, days in AGES.items():
        workforce.write(folder / age, range(lived, days))
        if not lived:
            run(*CONRO, "train", folder / age, "--workdir", workdir)
        run(*CONRO, "backfill", folder / age, "--workdir", workdir)
        lived = days
        workforce.write(folder / f"the day after {age}", range(days, days + 1))
        _measure(bench, f"{workforce.people} people after {age}", workdir, folder / f"the day after {age}")
    shutil.rmtree(folder)


def _measure(bench: Bench, title: str, workdir: Path, next_day: Path) -> None:
    def copy(name: str) -> Path:
        shutil.rmtree(workdir.with_name(name), ignore_errors=True)
        return shutil.copytree(workdir, workdir.with_name(name))

    following = "--model", workdir, "--follow", next_day, "--until-caught-up"
    contenders = {
        "a stream of the next day": lambda: [*CONRO, "stream", "--workdir", copy("streamed"), *following],
        "a refit": lambda: [*CONRO, "models", "refit", "--workdir", copy("refitted")],
    }
    compare(title, contenders, bench.rounds, warm=False)
    sessions = read_note(workdir.with_name("streamed") / HEARTBEAT)["account"]["sessions"]
    models = len(list(workdir.with_name("refitted").glob("models/*/"))) - len(list(workdir.glob("models/*/")))
    print(f"  the stream wrote {sessions} sessions, and the refit {models} model")
    with serving(workdir, []) as (_, seconds, _):
        print(f"  the page's queue is there after {seconds:.1f} s", flush=True)
