"""Removes stored sessions once they are older than the setting `retention`."""

import pyarrow as pa

from conro.encoder.sample import COLUMNS
from conro.pipeline.job import Job
from conro.pipeline.refit import verdict_labels
from conro.sessionizer.columns import millis
from conro.sessionizer.events import DAY, in_millis
from conro.store.examples import keep_examples
from conro.store.sessions import SessionLedger


def expire(job: Job, ledger: SessionLedger, stored: pa.Table) -> None:
    """By whole days of log time, counted back from the sessions just stored. Labelled ones stay, for refits."""
    if not job.retention:
        return
    # The median, so that one session with a wrong date removes nothing.
    limit = (int(sorted(millis(stored["closed"]))[(len(stored) - 1) // 2]) - in_millis(job.retention)) // DAY * DAY
    if old := ledger.files_before(limit):
        labels = verdict_labels(job.workdir)
        for path in old:
            sessions = ledger.load(path, COLUMNS)
            keep_examples(job.workdir, labels.apply(sessions.filter(millis(sessions["closed"]) < limit)))
        ledger.drop_before(limit)
