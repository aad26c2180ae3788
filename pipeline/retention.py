"""Removes stored sessions once they are older than the setting `retention`, unless their user is on hold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.training.sample import COLUMNS
from conro.pipeline.job import Job
from conro.pipeline.learning.refit import verdict_labels
from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.events import DAY, in_millis
from conro.store.files.locations import Location
from conro.store.sessions.examples import keep_examples
from conro.store.sessions.parquet import SessionLedger
from conro.store.triage.holds import holds

#: For each ledger, the limit and the holds with which it was last swept.
_swept: dict[Location, tuple[int, list[str]]] = {}


def expire(job: Job, ledger: SessionLedger, stored: pa.Table) -> None:
    """By whole days of log time, counted back from the sessions just stored. Labelled ones stay, for refits."""
    if not job.retention:
        return
    # The median, so that one session with a wrong date removes nothing.
    limit = (int(sorted(millis(stored["closed"]))[(len(stored) - 1) // 2]) - in_millis(job.retention)) // DAY * DAY
    held = sorted(holds(job.workdir))

    def is_due(sessions: pa.Table) -> np.ndarray:
        return (millis(sessions["closed"]) < limit) & ~marked(pc.is_in(sessions["user"], pa.array(held, pa.string())))

    if _swept.get(ledger.folder) == (limit, held) and not is_due(stored).any():
        return
    if old := [path for path in ledger.files_before(limit) if is_due(ledger.load(path, ["closed", "user"])).any()]:
        labels = verdict_labels(job.workdir)
        for path in old:
            sessions = ledger.load(path, COLUMNS)
            keep_examples(job.workdir, labels.apply(sessions.filter(is_due(sessions))))
            ledger.drop(path, is_due)
    _swept[ledger.folder] = limit, held
