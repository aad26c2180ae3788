"""`conro evaluate` compares a workdir's scores and alerts with labels."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.console.commands.curves import draw_curves
from conro.console.preparation import Setup
from conro.console.terminal import note, say, say_table
from conro.encoder import metrics
from conro.encoder.bundle import Bundle
from conro.encoder.metrics import Figures
from conro.sessionizer.columnar.columns import as_rows, millis
from conro.sessionizer.errors import InputError, as_input_error
from conro.sessionizer.events import END_OF_TIME, TIME
from conro.sessionizer.labels.matching import Labels, Verdict
from conro.store.alerts.log import alert_files
from conro.store.alerts.revisions import id_of
from conro.store.files.json_lines import read_json_lines
from conro.store.models.bundles import model_folder
from conro.store.sessions.parquet import stored_sessions
from conro.store.workdir import Workdir

_COLUMNS = ["session_id", "user", "pc", "start", "end", "closed", "score", "alert", "model"]


def evaluate(
    setup: Setup, labels_at: str, as_json: bool, curves: Path | None, since: str | None = None, until: str | None = None
) -> None:
    labels = setup.labels(labels_at)
    with as_input_error("--from and --to"):
        first, last = setup.calendar.span(since or "1971-01-01", until or "2999-01-01")
    sessions = labelled_sessions(setup.workdir, labels)
    note(labels.account())
    sessions = sessions.filter((millis(sessions["start"]) >= first) & (millis(sessions["start"]) <= last))
    if not len(sessions):
        raise InputError("no scored session began between --from and --to")
    models = sorted(pc.unique(sessions["model"]).to_pylist())
    bundles = [Bundle.read(model_folder(setup.workdir, name)) for name in models]
    seen = pa.array([id_ for bundle in bundles for id_ in bundle.seen], pa.string())
    if not since:
        sessions = _after_training(sessions, bundles)
    sessions = sessions.append_column("alerted_at", _alert_times(setup.workdir, sessions))

    everything = metrics.judged(sessions, keep_doubtful=True)
    overall = metrics.measure(everything)
    scenarios = metrics.by_scenario(everything)
    without_doubt = metrics.measure(metrics.judged(sessions))
    known = everything["verdict"].filter(pc.is_in(everything["session_id"], seen)).to_numpy()
    trained_on = {"sessions": len(known), "malicious": int((known == Verdict.MALICIOUS).sum())}
    if len(known):
        note(
            f"the model was trained on {len(known):,} of these sessions, {trained_on['malicious']:,} of them labelled "
            "malicious, so the figures flatter it; train with --until, or on other people, for a fair test"
        )
    drawing = curves or setup.workdir / "curves.svg"
    draw_curves({"all sessions": (metrics.curves(everything), overall)}, drawing)
    note(f"the precision-recall and alert-budget curves are in {drawing}")
    if as_json:
        extra = {
            "scenarios": {name: asdict(figures) for name, figures in scenarios.items()},
            "without_doubtful": asdict(without_doubt),
            "trained_on": trained_on,
            "models": models,
        }
        say(json.dumps(asdict(overall) | extra))
        return
    columns = {"all": overall, **{f"scenario {name}": figures for name, figures in scenarios.items()}}
    cells = [_cells(figures) for figures in (*columns.values(), without_doubt)]
    say_table([["", *columns, "all but doubtful"], *([name, *(column[name] for column in cells)] for name in cells[0])])
    say("Doubtful: an insider's unlabelled sessions, from 14 days before the incident to 7 after.")


def labelled_sessions(workdir: Workdir, labels: Labels) -> pa.Table:
    """Return the scored sessions with their verdicts, and with the time of the first malicious act in each."""
    event_ids = ["events", "timeline.list.element.id", "timeline.list.element.time"] if labels.answers else []
    tables = []
    for table in stored_sessions(workdir, [*_COLUMNS, *event_ids]):
        labelled = labels.apply(table)
        first_acts = _first_acts(labelled, labels)
        tables.append(labelled.select([*_COLUMNS, "verdict", "scenario"]).append_column("first_act", first_acts))
    if not tables:
        raise InputError(f"{workdir.root} holds no scored session: run `conro backfill` or `conro stream` first")
    return pa.concat_tables(tables)


def _first_acts(sessions: pa.Table, labels: Labels) -> pa.Array:
    """A malicious session's first act is its first labelled event, or the start of the first window on it."""
    times = millis(sessions["start"]).copy()
    for row in np.flatnonzero(sessions["verdict"].to_numpy() == Verdict.MALICIOUS):
        (session,) = as_rows(sessions.select(["user", "start", "end"])[row : row + 1])
        start, end = session["start"], session["end"]
        acts = [
            window.start
            for window in labels.windows
            if window.verdict == Verdict.MALICIOUS and window.user.upper() == session["user"].upper()
            if window.start <= end and window.end >= start
        ]
        if labels.answers:
            ids = set(sessions["timeline"][row].values.field("id").to_pylist())
            acts += [answer.time for answer in labels.answers if start <= answer.time <= end and answer.id in ids]
        times[row] = max(min(acts, default=start), start)
    return pa.array(times, TIME)


def _after_training(sessions: pa.Table, bundles: list[Bundle]) -> pa.Table:
    """Leave out the sessions that a model scored within the time that it was trained on, if it saw any of these."""
    is_past = np.zeros(len(sessions), bool)
    for bundle in bundles:
        if pc.any(pc.is_in(sessions["session_id"], pa.array(bundle.seen, pa.string()))).as_py():
            its = pc.equal(sessions["model"], bundle.name).to_numpy()
            is_past |= its & (millis(sessions["closed"]) <= bundle.about["training"]["until"])
    is_malicious = sessions["verdict"].to_numpy() == Verdict.MALICIOUS
    if not is_past.any() or not (is_malicious & ~is_past).any():  # With no incident left, there is nothing to judge.
        return sessions
    note(f"{is_past.sum():,} sessions of the training period are left out; give --from to judge them too")
    return sessions.filter(~is_past)


def _alert_times(workdir: Workdir, sessions: pa.Table) -> pa.Array:
    """Return when each session's alert was first raised, in log time. That can be before the session closed."""
    raised: dict[str, int] = {}
    alert_of = {}
    for finding in (finding for path in alert_files(workdir) for finding in read_json_lines(path)):
        raised[id_of(finding)] = min(raised.get(id_of(finding), END_OF_TIME), finding["time"])
        alert_of[finding["unmapped"]["user"], finding["unmapped"]["pc"], finding["start_time"]] = id_of(finding)
    times = millis(sessions["closed"]).copy()
    rows = np.flatnonzero(sessions["alert"].to_numpy())
    for row, session in zip(rows, as_rows(sessions.select(["user", "pc", "start"]).take(rows)), strict=True):
        if id_ := alert_of.get((session["user"], session["pc"], session["start"])):
            times[row] = raised[id_]
    return pa.array(times, TIME)


def _cells(figures: Figures) -> dict[str, str]:
    def number(value: float | None, digits: int = 2) -> str:
        return "-" if value is None else f"{value:,.{digits}f}"

    recalls = figures.recall_at_false_positive_rate
    return {
        "sessions": f"{figures.sessions:,}",
        "malicious": f"{figures.malicious:,}",
        "average precision": number(figures.average_precision),
        "ROC AUC": number(figures.roc_auc),
        **{f"recall at {float(rate):.1%} false positives": number(recall) for rate, recall in recalls.items()},
        "true alerts": f"{figures.true_alerts:,}",
        "false alerts": f"{figures.false_alerts:,}",
        "false alerts per 1,000 sessions": number(figures.false_alerts_per_1000, 1),
        "false alerts per 1,000 person-days": number(figures.false_alerts_per_1000_days, 1),
        "insiders caught": f"{figures.insiders_caught} of {figures.insiders}",
        "hours from first act to alert, median": number(figures.median_hours_to_first_alert, 1),
    }
