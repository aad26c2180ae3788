"""Compares a refit on an analyst's verdicts with a refit on none, each in a copy of a backfilled workdir.

Before the given date, every alert gets its true verdict, some incidents are reported as misses, and some jobs are
called benign. Both models are then judged on the sessions from that date on.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.backfilled import Backfilled
from conro.console.preparation import Setup
from conro.encoder.serialization import unpack
from conro.pipeline.learning.refit import refit
from conro.sessionizer.columnar.columns import as_rows
from conro.sessionizer.progress import silently
from conro.store.models.bundles import readable_model
from conro.store.models.registry import Registry
from conro.store.triage.verdicts import Decision, record_decision
from conro.store.workdir import Workdir


def give_verdicts(workdir: Workdir, data: Backfilled, judged: np.ndarray) -> None:
    judged = judged & data.is_earlier
    sessions = as_rows(data.sessions.select(["user", "pc", "start", "end"]).filter(judged))
    for session, is_malicious in zip(sessions, data.is_malicious[judged], strict=True):
        record_decision(workdir, Decision("malicious" if is_malicious else "benign", data.since, **session))


def report(workdir: Workdir, data: Backfilled, jobs: dict[str, np.ndarray]) -> None:
    """Print the current model's figures, and the best rank among the later sessions of each incident and job."""
    detector = unpack(readable_model(workdir, Registry.read(workdir)))
    scores = detector.scorer.scores(data.context)
    print(f"  {data.summary(scores, detector.threshold)}")
    for name, marks in (data.incidents | jobs).items():
        if marks[data.is_later].any():
            best = scores[marks & data.is_later].max()
            print(f"  {name}: rank {np.sum(scores[data.is_later] >= best)}, alerts: {best > detector.threshold}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir")
    parser.add_argument("labels", type=Path, help="a CSV file of user,start,end,scenario")
    parser.add_argument("benign", type=Path, help="a CSV file of user,start,end,kind")
    parser.add_argument("since")
    parser.add_argument("--missed", nargs="*", default=[], help="the scenarios that are reported as misses")
    parser.add_argument("--jobs", nargs="*", default=[], help="the kinds that are called benign")
    given = parser.parse_args()
    data = Backfilled(Workdir(Path(given.workdir)), given.labels, given.since)
    jobs = {kind: marks for kind, marks in data.covered(given.benign, "kind").items() if kind in given.jobs}
    reported = [data.sessions["alert"].to_numpy(), *jobs.values(), *(data.incidents[name] for name in given.missed)]
    for name, judged in ("no verdicts", np.zeros(len(data.sessions), bool)), ("verdicts", np.any(reported, axis=0)):
        with TemporaryDirectory() as folder:
            setup = Setup.of(shutil.copytree(given.workdir, f"{folder}/workdir"), None)
            give_verdicts(setup.workdir, data, judged)
            print(f"{name}: {refit(setup.job(), setup.learning(), data.since, silently)}", flush=True)
            report(setup.workdir, data, jobs)


if __name__ == "__main__":
    main()
