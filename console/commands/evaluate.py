"""`conro evaluate`"""

import json
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from conro.console.commands.curves import draw_curves
from conro.console.preparation import Setup
from conro.console.terminal import note, say, say_table
from conro.encoder import metrics
from conro.encoder.bundle import Bundle
from conro.encoder.metrics import Figures
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels.matching import Labels, Verdict
from conro.store.models.bundles import model_folder
from conro.store.sessions.parquet import stored_sessions
from conro.store.workdir import Workdir

_COLUMNS = ["session_id", "user", "pc", "start", "end", "score", "alert", "model"]


def evaluate(setup: Setup, labels_at: str, as_json: bool, curves: Path | None) -> None:
    labels = setup.labels(labels_at)
    sessions = labelled_sessions(setup.workdir, labels)
    note(labels.account())
    everything, clear = metrics.judged(sessions, keep_doubtful=True), metrics.judged(sessions)
    overall, scenarios, without_doubt = (
        metrics.measure(everything),
        metrics.by_scenario(everything),
        metrics.measure(clear),
    )

    models = sorted(pc.unique(sessions["model"]).to_pylist())
    seen = [id_ for name in models for id_ in Bundle.read(model_folder(setup.workdir, name)).seen]
    known = everything["verdict"].filter(pc.is_in(everything["session_id"], pa.array(seen, pa.string()))).to_numpy()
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
    needed = [
        *_COLUMNS,
        *(["events", "timeline.list.element.id", "timeline.list.element.time"] if labels.answers else []),
    ]
    tables = [
        labels.apply(table).select([*_COLUMNS, "verdict", "scenario"]) for table in stored_sessions(workdir, needed)
    ]
    if not tables:
        raise InputError(f"{workdir.root} holds no scored session: run `conro backfill` or `conro stream` first")
    return pa.concat_tables(tables)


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
        "insiders caught": f"{figures.insiders_caught} of {figures.insiders}",
        "hours to first alert, median": number(figures.median_hours_to_first_alert, 1),
    }
