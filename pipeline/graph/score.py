"""The scoring step: described sessions in, scored sessions and their findings out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from conro.encoder.bundle import Bundle
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.explanation import explain
from conro.encoder.serialization import unpack
from conro.pipeline.elements import Rows
from conro.pipeline.job import Job
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.profiles.context import Context
from conro.store.alerts.findings import findings_of
from conro.store.files.locations import Location
from conro.store.models.bundles import first_readable, model_folder
from conro.store.models.registry import Promotion, Registry
from conro.store.sessions.parquet import GATHERED, SessionLedger


@dataclass(frozen=True)
class Scored(Rows):
    findings: list[dict[str, Any]]
    gathered: Location | None = (
        None  # the file in which these waited for a first model, to be removed once they are stored
    )


@lru_cache(maxsize=4)
def load_detector(folder: Location) -> tuple[str, Detector]:
    """Once for each process, however many DoFns it runs."""
    return folder.name, unpack(Bundle.read(folder))


@cache
def use_one_blas_thread() -> None:
    """The shards share the cores out already, and BLAS's idle threads spin."""
    import scipy.linalg  # noqa: F401  # its BLAS is numba's, and must be loaded to be limited

    threadpool_limits(1, "blas")


@dataclass(eq=False)
class Score(beam.DoFn):
    """Sessions for which there is no model yet pass through unscored."""

    job: Job

    def setup(self) -> None:
        use_one_blas_thread()

    def process(self, element: tuple[int, Rows]) -> Iterator[tuple[int, Scored]]:
        number, rows = element
        promotions = self._promotions(rows.table)
        waiting = SessionLedger(self.job.workdir, number, GATHERED)
        for path in waiting.files() if promotions else ():
            yield number, Scored(*self._score(waiting.load(path), promotions[:1]), path)
        if len(rows.table) and not promotions:
            yield number, Scored(rows.table, [])
        elif len(rows.table):
            turns = np.searchsorted([one.since for one in promotions], millis(rows.table["closed"]), "right")
            for turn in np.unique(turns):
                sessions = rows.table if (turns == turn).all() else rows.table.filter(turns == turn)
                yield number, Scored(*self._score(sessions, promotions[:turn]))

    def _promotions(self, sessions: pa.Table) -> list[Promotion]:
        if self.job.model:
            return [Promotion(self.job.model, 0, 0, "")]
        return Registry.claiming(self.job.workdir, int(millis(sessions["closed"]).max(initial=-1))).promotions

    def _score(self, sessions: pa.Table, promotions: list[Promotion]) -> tuple[pa.Table, list[dict[str, Any]]]:
        name, detector = first_readable(promotions, lambda name: load_detector(model_folder(self.job.workdir, name)))
        scored = detector.score(sessions).append_column("model", pa.repeat(name, len(sessions)))
        if not len(alerted := scored.take(np.flatnonzero(scored["alert"]))):
            return scored, []
        reasons, retriever = explain(detector.scorer, alerted, self.job.organisation), detector.retriever
        cases = retriever.similar_cases(Context.of(alerted).days) if retriever else [None] * len(alerted)
        return scored, findings_of(alerted, reasons, cases, detector.threshold)
