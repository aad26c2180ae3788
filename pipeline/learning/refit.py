"""One refit: from the workdir's sessions and verdicts to a judged model, promoted if it passes."""

import time
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder import serialization
from conro.encoder.bundle import Bundle
from conro.encoder.conro.recipe import DEFAULT, PRESETS
from conro.encoder.training import fitting, gate
from conro.encoder.training.sample import COLUMNS, Sample
from conro.pipeline.job import Job, Learning
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.progress import Progress
from conro.store.alerts.standing import taught_windows
from conro.store.files.locations import Location
from conro.store.files.locks import locked
from conro.store.files.notes import write_note
from conro.store.models.bundles import GATE, add_model, model_folder, readable_model
from conro.store.models.pruning import prune_models
from conro.store.models.refits import REFIT_LOCK
from conro.store.models.registry import Registry
from conro.store.sessions.examples import kept_examples
from conro.store.sessions.parquet import GATHERED, LONGEST_SESSION, SCORED, session_files
from conro.store.sessions.session_file import read_sessions
from conro.store.workdir import Workdir

#: Unlabelled sessions are drawn from this long before the refit.
RECENT = 180 * DAY


def refit(job: Job, learning: Learning, until: int, progress: Progress) -> str:
    """Refit on the sessions that closed before `until`, and say what came of it."""
    with locked(job.workdir / REFIT_LOCK, "another refit is running"):
        outcome = _refit(job.workdir, learning, until, progress)
        prune_models(job.workdir)
        return outcome


def _refit(workdir: Workdir, learning: Learning, until: int, progress: Progress) -> str:
    began_with = Registry.read(workdir)
    current: Bundle | None = readable_model(workdir, began_with) if began_with.current else None
    sessions = _sample(workdir, until, current.incidents if current else [])
    fitted_on = (
        serialization.about_of(current)["training"] if current else {"normal": 0, "budget": fitting.DEFAULT_BUDGET}
    )
    # A day of streaming must not displace a model of months.
    if len(sessions) < (needed := max(learning.first_fit_sessions, fitted_on["normal"])):
        return f"too little to refit on: {len(sessions):,} of {needed:,} sessions"

    recipe = PRESETS[current.about["recipe"]["preset"]] if current else DEFAULT
    budget = learning.budget or fitted_on["budget"]
    trained = fitting.train(sessions, recipe, budget, 0, progress, withheld=gate.in_reference(sessions))
    candidate = serialization.pack(trained.with_reports(serialization.retriever_of(current) if current else None))
    add_model(workdir, candidate)
    # The gate judges the model as it was stored.
    stored = serialization.unpack(Bundle.read(model_folder(workdir, candidate.name)))
    if current:
        judgement = gate.judge(stored, serialization.unpack(current), sessions, budget, current.seen, current.incidents)
    else:
        judgement = gate.judge(stored, None, sessions, budget)

    with Registry.changing(workdir) as registry:
        if registry.pinned or registry.current != began_with.current:
            why = "the current model is pinned" if registry.pinned else "another model was promoted meanwhile"
            judgement = replace(judgement, refusal=judgement.refusal or why)
        write_note(model_folder(workdir, candidate.name) / GATE, asdict(judgement) | {"at": int(time.time() * 1000)})
        if judgement.refusal:
            return f"model {candidate.name} was not promoted: {judgement.refusal}"
        registry.promote(candidate.name, "refit" if current else "first fit")
    return f"model {candidate.name} was promoted"


def verdict_labels(workdir: Workdir) -> Labels:
    return Labels(str(workdir / "labels"), taught_windows(workdir), [])


def _sample(workdir: Workdir, until: int, incidents: list[str]) -> pa.Table:
    """Draw every labelled session however old, those once known to be malicious, and a bounded share of recent ones."""
    labels = verdict_labels(workdir)
    sample = Sample()
    kept: dict[str, int] = {}
    for table in kept_examples(workdir):
        fresh = table.filter([id_ not in kept for id_ in table["session_id"].to_pylist()])
        kept |= zip(fresh["session_id"].to_pylist(), fresh["verdict"].to_pylist(), strict=True)
        labelled = labels.apply(fresh.select(COLUMNS))
        verdicts = np.where(labelled["verdict"].to_numpy(), labelled["verdict"], fresh["verdict"])
        sample.add(labelled.drop_columns("verdict").append_column("verdict", pa.array(verdicts)))
    for table in _stored(workdir, labels, until, incidents):
        sample.add(table.filter(pc.invert(pc.is_in(table["session_id"], pa.array(kept.keys(), pa.string())))))
    return sample.table


def _files_to_draw_from(workdir: Workdir, labels: Labels, until: int) -> list[Location]:
    """List the files of the recent days, and of the older days that a verdict touches."""
    since = until - RECENT - LONGEST_SESSION
    recent = session_files(workdir, SCORED, since, until)
    if not recent or not Registry.read(workdir).current:  # Otherwise a stream is scoring and removing these.
        recent += session_files(workdir, GATHERED)
    spans = {(window.start, min(window.end, since)) for window in labels.windows if 0 < window.start < since}
    older = {path for start, end in spans for path in session_files(workdir, SCORED, start - LONGEST_SESSION, end)}
    return sorted(older.union(recent), key=str)


def _stored(workdir: Workdir, labels: Labels, until: int, incidents: list[str]) -> Iterator[pa.Table]:
    for path in _files_to_draw_from(workdir, labels, until):
        brief = labels.apply(read_sessions(path, ["session_id", "user", "pc", "start", "end", "closed"]))
        closed, once_bad = millis(brief["closed"]), pc.is_in(brief["session_id"], pa.array(incidents, pa.string()))
        wanted = (closed < until) & (
            (closed >= until - RECENT) | (brief["verdict"].to_numpy() > 0) | once_bad.to_numpy()
        )
        if wanted.any():  # The file may have grown since, so its rows are chosen by their ids.
            table = read_sessions(path, [*COLUMNS, "alert"])
            yield labels.apply(
                table.filter(pc.is_in(table["session_id"], brief["session_id"].filter(wanted).combine_chunks()))
            )
