"""Whatever the order in which events arrive, the stream's states end with the sessions of a backfill."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.results.scoring import Scored
from conro.pipeline.results.writing import write_results
from conro.pipeline.state.organisation import OrganisationState, by_user
from conro.pipeline.state.rescoring import add_late_events
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import HOUR, with_fields
from conro.sessionizer.sessions.table import events_of
from conro.store.sessions.history import in_closing_order
from conro.store.state.checkpoint import Checkpoint, Journal
from conro.store.workdir import Workdir
from tests.support import MONDAY, events

HOURS, END = 60, MONDAY + 200 * HOUR
ACTS = ["logon", "logoff", "visit", "visit pc=", "send pc=", "logon pc=B", "logoff pc=B", "visit user=U2 pc=C"]
#: An event is an hour, what was done, and by how many hours it is late.
ARRIVALS = st.tuples(st.integers(0, HOURS), st.sampled_from(ACTS), st.sampled_from([0, 0, 1, 5, 30]))


def sessions_after(arrivals, step_hours):
    """Feed the events in cycles, restoring every state from its journal before each one."""
    with tempfile.TemporaryDirectory() as folder:
        job, account = Job(Workdir(Path(folder)), shards=2), Account(read=len(arrivals))
        journals = [Journal(Checkpoint(job.workdir), key) for key in range(3)]
        for hour in range(0, 200, step_hours):
            organisation = OrganisationState(job, journals[2].read())
            due = [(at, act) for at, act, delay in arrivals if hour <= at + delay < hour + step_hours]
            if not due and hour + step_hours < 200 and hour > 2 * HOURS:
                continue
            table = events(*(f"{at}:{ACTS.index(act) if act in ACTS else 30} {act}" for at, act in due))
            table = with_fields(table, added=np.where(millis(table["time"]) < organisation.watermark, 1 + hour, 0))
            batch = Batch(table, 0, min(MONDAY + (hour + step_hours) * HOUR, END), final=True)
            passed, counted = organisation.advance(batch, journals[2])
            account.add(counted)
            for number, theirs in by_user(Batch(passed, 0, batch.watermark, final=True), job.shards):
                advance_shard(job, number, theirs, journals[number], account)
        assert account.balanced, account
        assert account.held == 0
        return sorted(
            (row["session_id"], row["end"], events_of(chunk[k : k + 1])["id"].to_pylist())
            for chunk in in_closing_order(job.workdir)
            for k, row in enumerate(chunk.select(["session_id", "end"]).to_pylist())
        )


def advance_shard(job, number, batch, journal, account):
    shard = Shard(job, journal.read())
    is_late = shard.reaches_closed_sessions(batch.table)

    def store(sessions, counted):
        account.add(counted)
        account.add(write_results(job, number, Scored(sessions, [])))

    for advance in add_late_events(job, number, shard, batch.table.filter(is_late), journal):
        store(*advance)
    store(*shard.advance(Batch(batch.table.filter(~is_late), 0, batch.watermark, final=True), journal))


@settings(max_examples=15)
@given(st.lists(ARRIVALS, min_size=1, max_size=25, unique_by=lambda arrival: arrival[:2]))
@example([(8, "logon", 5), (9, "connect user=", 0), (12, "logoff", 0)])  # The drive waits for its logon.
@example([(8, "logon", 40), (9, "connect user=", 0), (12, "logoff", 40)])  # By then its host's session is stored.
@example([(8, "logon", 0), (9, "connect user=", 40), (12, "logoff", 0)])  # The logon is recalled for it.
def test_any_order_of_arrival_gives_the_sessions_of_a_backfill(arrivals):
    on_time = [(at, act, 0) for at, act, _ in arrivals]
    assert sessions_after(arrivals, step_hours=10 if len(arrivals) > 3 else 2) == sessions_after(on_time, 200)
