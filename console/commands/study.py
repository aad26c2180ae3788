"""`conro study` trains and tests on a CERT release under the protocol, and writes the tables."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from conro.console.commands.curves import draw_curves
from conro.console.commands.train import moment
from conro.console.desk.rendering import spreadsheet
from conro.console.preparation import Setup, remark_on
from conro.console.settings import Settings
from conro.console.terminal import note, plain, say, showing_progress
from conro.encoder import metrics
from conro.encoder.conro.recipe import PRESETS
from conro.encoder.training import protocol
from conro.pipeline.backfill.history import whole_histories
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.labels.thinning import Thinning
from conro.sessionizer.progress import Progress
from conro.store.files.locations import private_folder, put
from conro.store.workdir import Workdir

#: With no more insiders than this, an average says less than each one's rank.
HANDFUL = 10
VARIED, RELEASED = "volume varied", "as released"
_KEPT = ["user", "start", "closed", "end", "score", "alert", "verdict", "scenario"]

Runs = dict[tuple[str, str], list[pa.Table]]  # by data and preset, a table for each seed


@dataclass(frozen=True)
class Design:
    by_time: bool
    until: str | None
    known: int
    presets: Sequence[str]
    seeds: int


def study(settings: Settings, location: str, labels_at: str, out: Path, design: Design) -> None:
    runs: Runs = {}
    with (
        tempfile.TemporaryDirectory(prefix=".scratch-", dir=private_folder(out.absolute())) as scratch,
        showing_progress() as progress,
    ):
        setup = Setup(Workdir.at(scratch), settings)
        labels, archive = setup.labels(labels_at, location), setup.archive(location)
        until = moment(design.until, setup.calendar, "--until") if design.until else None
        thinning = Thinning([answer.id for answer in labels.answers])
        versions = {VARIED: thinning, RELEASED: None} if labels.answers else {RELEASED: None}
        histories = whole_histories(setup.job(), archive, labels, progress, list(versions.values()))
        for data, sessions in zip(versions, map(protocol.arranged, histories), strict=True):
            matched, attacks = labels.account(), sessions.filter(sessions["verdict"].to_numpy() == Verdict.MALICIOUS)
            if not len(attacks):
                raise InputError(f"{labels_at}: no session is labelled malicious, so there is nothing to find")
            until = until or (int(np.median(millis(attacks["closed"]))) if design.by_time else None)
            scenarios = sorted(set(attacks["scenario"].to_pylist()))
            told = {name: len(range(k, design.known, len(scenarios))) for k, name in enumerate(scenarios)}
            for preset in design.presets:
                trial, says = (
                    protocol.Trial(told, PRESETS[preset], until=until),
                    partial(_say, progress, f"{data}, {preset}"),
                )
                scored = (protocol.run(sessions, trial, seed, says) for seed in range(design.seeds))
                runs[data, preset] = [table.filter(table["counted"]).select(_KEPT) for table in scored]
    remark_on(archive)
    note(f"{matched}; {archive.rejected:,} of {archive.records:,} records were unreadable")
    _write(out.absolute(), runs, _method(design, until, next(iter(runs.values()))[0]))


def _say(progress: Progress, run: str, task: str, done: float, total: float | None) -> None:
    progress(f"{run}: {task}", done, total)


def _method(design: Design, until: int | None, tested: pa.Table) -> str:
    figures = metrics.measure(tested)
    if not 0 < figures.malicious < figures.sessions:
        raise InputError("the tested sessions are all of one kind; split at another time, or by user")
    split = f"trained before {spell(until)} and tested after" if until else f"{protocol.FOLDS} folds of users, pooled"
    return (
        f"{figures.sessions:,} sessions, {figures.malicious:,} of them malicious, of {figures.insiders} insiders: "
        f"chance is an average precision of {figures.malicious / figures.sessions:.4f}. Split: {split}. "
        f"Training is told of up to {design.known} malicious sessions, the same number of each scenario. "
        f"Each user's first {protocol.WARM_UP_SESSIONS} sessions and an insider's unlabelled ones around the incident "
        f"are left out. Means of {design.seeds} seed{'s' * (design.seeds > 1)}."
    )


def _write(out: Path, runs: Runs, method: str) -> None:
    is_few = metrics.measure(next(iter(runs.values()))[0]).insiders <= HANDFUL
    header, *rows = _ranks(runs) if is_few else _figures(runs)
    lines = [" | ".join(["", *map(_cell, row), ""]).strip() for row in (header, *rows)]
    warning = (
        f"Quote the rows marked {VARIED}. In CERT's data as released, the daily counts of visits and mails give the "
        "labels away, so a detector that reads them scores far above what it would anywhere else."
    )
    text = [
        method,
        "",
        lines[0],
        "|---" * len(header) + "|",
        *lines[1:],
        "",
        *[warning] * any(VARIED in key for key in runs),
    ]
    put(out / "study.md", "\n".join([*text, "", "![The first seed's curves](curves.svg)", ""]).encode())
    put(out / "study.csv", spreadsheet([header, *rows]))
    drawn = {", ".join(key): (metrics.curves(first), metrics.measure(first)) for key, (first, *_) in runs.items()}
    draw_curves(drawn, out / "curves.svg")
    say(*text)
    note(f"study.md, study.csv and curves.svg are in {out}")


def _figures(runs: Runs) -> list[list[object]]:
    def named(scored: pa.Table) -> dict[str, float | None]:
        all_, recalls = metrics.measure(scored), metrics.by_scenario(scored)
        return {
            "average precision": all_.average_precision,
            "ROC AUC": all_.roc_auc,
            **{f"recall at {float(rate):.1%}": recall for rate, recall in all_.recall_at_false_positive_rate.items()},
            **{f"at 1.0%, scenario {name}": its.recall_at_false_positive_rate["0.01"] for name, its in recalls.items()},
            "insiders caught": all_.insiders_caught,
            "false alerts per 1,000": all_.false_alerts_per_1000,
        }

    found = {key: [named(scored) for scored in seeds] for key, seeds in runs.items()}
    columns = list(next(iter(found.values()))[0])
    means = {
        key: np.array([[one.get(name) for name in columns] for one in its], float).mean(0) for key, its in found.items()
    }
    return [["data", "preset", *columns], *([*key, *row.round(3).tolist()] for key, row in means.items())]


def _ranks(runs: Runs) -> list[list[object]]:
    rows: list[list[object]] = [["data", "preset", "insider", "rank among ordinary sessions", "rank among people"]]
    for key, seeds in runs.items():
        found = [metrics.ranks(scored) for scored in seeds]
        rows += [[*key, user, *np.mean([one[user] for one in found], 0).round(1).tolist()] for user in found[0]]
    return rows


def _cell(value: object) -> str:
    """Text from a log stays text in Markdown too."""
    return (
        f"{value:g}"
        if isinstance(value, float)
        else "".join("\\" * (c in "\\`*_[]<>|&!:@") + c for c in plain(str(value)))
    )
