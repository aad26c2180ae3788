"""What a run that was killed before its commit leaves behind, and how the next backfill takes that up."""

import numpy as np
import pyarrow as pa

from conro.pipeline.job import Job
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.errors import ConroError
from conro.sessionizer.events import END_OF_TIME, in_millis
from conro.sessionizer.sessions.external_sort import ExternalSort
from conro.sessionizer.sessions.table import events_of
from conro.store.files.notes import read_note, write_note
from conro.store.sessions.history import in_closing_order
from conro.store.sessions.parquet import GATHERED, SCORED, drop_sessions, session_files
from conro.store.state.set_aside import SetAside, discard_until
from conro.store.workdir import UNFINISHED_BACKFILL, Workdir

SET_ASIDE = "state/uncommitted"


def refuse_if_unfinished(workdir: Workdir) -> None:
    if note := read_note(workdir / UNFINISHED_BACKFILL):
        raise ConroError(f"a backfill of {note['archive']} into {workdir.root} did not finish; run it again first")


def begin_writing(job: Job, archive: str, watermark: int, events: ExternalSort) -> int:
    """Mark the backfill as begun, and take the sessions that closed past the committed watermark back out of the store.

    A killed run or a cluster wrote those, so the saved state knows nothing of them. Their events are set aside until
    the backfill has finished, and are added to `events`. Return how many there are.
    """
    workdir = job.workdir
    write_note(workdir / UNFINISHED_BACKFILL, {"archive": archive})
    since = watermark - in_millis(job.rules.longest)

    def is_uncommitted(sessions: pa.Table) -> np.ndarray:
        return millis(sessions["closed"]) >= watermark

    aside = SetAside.new(workdir / SET_ASIDE)
    for sessions in in_closing_order(workdir, since):
        aside.add(events_of(sessions.filter(is_uncommitted(sessions))))
    aside.seal({})
    for kind in SCORED, GATHERED:
        for path in session_files(workdir, kind, since):
            drop_sessions(path, is_uncommitted)

    count = 0
    for sealed in SetAside.sealed_after(workdir / SET_ASIDE, 0):
        for table in sealed.events():
            events.add(table)
            count += len(table)
    return count


def finish_writing(workdir: Workdir) -> None:
    """Call it once the state has been committed."""
    discard_until(workdir / SET_ASIDE, END_OF_TIME)
    (workdir / UNFINISHED_BACKFILL).unlink(missing_ok=True)
