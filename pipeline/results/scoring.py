"""Scores described sessions with the model of their time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from conro.encoder.bundle import Bundle
from conro.encoder.scoring.detector import Detector
from conro.encoder.serialization import unpack
from conro.pipeline.elements import Rows
from conro.pipeline.job import Job
from conro.pipeline.results.alerting import raise_alerts
from conro.sessionizer.columnar.columns import millis
from conro.store.alerts.revisions import Finding
from conro.store.files.locations import Location
from conro.store.models.bundles import first_readable, model_folder
from conro.store.models.registry import Promotion, Registry
from conro.store.sessions.parquet import GATHERED, session_files, shard_of_file
from conro.store.sessions.session_file import read_sessions


@dataclass(frozen=True)
class Scored(Rows):
    """Sessions, and the revisions of alerts that they give."""

    findings: list[Finding]
    #: If the sessions waited for a first model, this is their file, which is removed once they are stored.
    gathered: Location | None = None


@lru_cache(maxsize=4)
def load_detector(folder: Location) -> tuple[str, Detector]:
    """Load a model once for each process, however many DoFns that runs."""
    return folder.name, unpack(Bundle.read(folder))


@cache
def use_one_blas_thread() -> None:
    """The shards already share out the cores, and BLAS's idle threads spin."""
    threadpool_limits(1, "blas")


def score_sessions(job: Job, shard: int, sessions: pa.Table) -> Iterator[Scored]:
    """Score these sessions, and any of the shard's that waited for a first model. With no model, they pass unscored."""
    closed = millis(sessions["closed"]) if len(sessions) else np.zeros(0, np.int64)
    promotions = promotions_until(job, int(closed.max(initial=-1)))
    if not promotions:
        if len(sessions):
            yield Scored(sessions, [])
        return
    for path in session_files(job.workdir, GATHERED):
        if shard_of_file(path) % job.shards == shard:
            yield Scored(*_score(job, read_sessions(path), promotions, 0), gathered=path)
    turns = np.searchsorted([promotion.since for promotion in promotions], closed, "right") - 1
    for turn in np.unique(turns):
        theirs = sessions if (turns == turn).all() else sessions.filter(turns == turn)
        yield Scored(*_score(job, theirs, promotions, turn))


def score_open_sessions(job: Job, sessions: pa.Table) -> Scored:
    """Return the early alerts of sessions that are still open, with no rows to store."""
    findings: list[Finding] = []
    if len(sessions) and (promotions := promotions_until(job, -1)):
        _, findings = _score(job, sessions, promotions, len(promotions) - 1, is_ongoing=True)
    return Scored(pa.table({}), findings)


def promotions_until(job: Job, time: int) -> list[Promotion]:
    """Return the models that have been in use. After this call, no other can come to apply to `time` or before."""
    if job.model:
        return [Promotion(job.model, 0, 0, "")]
    return Registry.claiming(job.workdir, time).promotions


def detector_of(job: Job, promotions: list[Promotion], turn: int) -> tuple[str, Detector]:
    """Load the model of one promotion or, if it is damaged or has been pruned, the nearest that is left."""
    latest_last = [*reversed(promotions[turn + 1 :]), *promotions[: turn + 1]]
    return first_readable(latest_last, lambda name: load_detector(model_folder(job.workdir, name)))


def _score(
    job: Job, sessions: pa.Table, promotions: list[Promotion], turn: int, is_ongoing: bool = False
) -> tuple[pa.Table, list[Finding]]:
    name, detector = detector_of(job, promotions, turn)
    scored = detector.score(sessions).append_column("model", pa.repeat(name, len(sessions)))
    return raise_alerts(job, detector, scored, is_ongoing)
