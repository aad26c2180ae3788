"""The scoring step: described sessions in, scored sessions and their findings out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from conro.encoder.bundle import Bundle
from conro.encoder.detector import Detector
from conro.encoder.explanation import explain
from conro.encoder.packing import unpack
from conro.pipeline.elements import Rows
from conro.pipeline.job import Job
from conro.store.findings import findings_of
from conro.store.models import model_folder


@dataclass(frozen=True)
class Scored(Rows):
    findings: list[dict[str, Any]]


@lru_cache(maxsize=4)
def load_detector(folder: Path) -> Detector:
    """Once for each process, however many DoFns it runs."""
    return unpack(Bundle.read(folder))


class Score(beam.DoFn):
    def __init__(self, job: Job) -> None:
        self.job = job

    def process(self, element: tuple[int, Rows]) -> Iterator[tuple[int, Scored]]:
        number, rows = element
        detector = load_detector(model_folder(self.job.workdir, self.job.model))
        scored = detector.score(rows.table).append_column("model", pa.repeat(self.job.model, len(rows.table)))
        alerted, findings = scored.take(np.flatnonzero(scored["alert"])), []
        if len(alerted):
            findings = findings_of(
                alerted, explain(detector.scorer, alerted, self.job.organisation), detector.threshold
            )
        yield number, Scored(scored, findings)
