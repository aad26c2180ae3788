"""Stores and publishes a stream's rejects, among them the sound records that came too late for it."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import TooLate
from conro.pipeline.job import Job
from conro.pipeline.results.writing import publish
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import in_millis
from conro.sessionizer.reading.json_records import own_records
from conro.sessionizer.reading.rejects import Reject
from conro.sessionizer.sessions.duplicates import is_known
from conro.store.files.json_lines import json_line
from conro.store.rejects import TOO_LATE, reject_record, store_rejects
from conro.store.sessions.expiry import Expiry
from conro.store.sessions.history import stored_around
from conro.store.state.erased import erased_rows


def write_rejects(job: Job, rejects: list[Reject], too_late: Iterable[TooLate] = ()) -> Account:
    """A record that is too late and is stored already counts as a duplicate, and nothing of it is written."""
    account = Account()
    rejects = list(rejects)
    for block in too_late:
        events = plain(block.events)
        times = millis(events["time"])
        is_stored = is_known(events, stored_around(job.workdir, events, in_millis(job.rules.longest), of_anyone=True))
        is_expired = ~is_stored & _is_expired(job, events)
        is_erased = ~is_stored & ~is_expired & erased_rows(job.workdir, events)
        account.add(
            Account(duplicates=int(is_stored.sum()), expired=int(is_expired.sum()), erased=int(is_erased.sum()))
        )
        rows = np.flatnonzero(~(is_stored | is_expired | is_erased))
        for row, record in zip(rows, own_records(events.take(rows)), strict=True):
            place = block.source, block.partition, int(block.positions[row])
            rejects.append(Reject(*place, reason=TOO_LATE, record="", time=int(times[row]), event=record))
    store_rejects(job.workdir, rejects)
    # The topic says which records were rejected. It does not get their events, since no retention reaches it.
    publish(job, "rejects", ((None, json_line(reject_record(reject, with_event=False))) for reject in rejects))
    account.rejected = len(rejects)
    return account


def _is_expired(job: Job, events: pa.Table) -> np.ndarray:
    expiry = Expiry.read(job.workdir)
    return (millis(events["time"]) < expiry.before) & ~np.isin(events["user"].to_numpy(), expiry.spared)
