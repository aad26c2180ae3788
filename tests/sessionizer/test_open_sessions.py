from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

from conro.sessionizer.events import HOUR, no_events
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.open_sessions import OpenSessions
from conro.sessionizer.sessions.table import sessionize
from tests.support import MONDAY, events

RULES = SessionRules(timedelta(hours=6), timedelta(hours=9), timedelta(hours=3), most_events=12)
ACTS = ["visit"] * 12 + ["visit pc=", "visit pc=B", "logon", "logon logon_ids=1", "logoff", "logoff logon_ids=2"]


@pytest.mark.parametrize("seed", range(8))
def test_each_session_closes_in_the_same_cycle_as_if_all_were_looked_at(seed):
    random, lazy, state, duplicates = np.random.default_rng(seed), OpenSessions(RULES), no_events(), 0
    for hour in range(60):
        batch = pa.concat_tables(
            events(f"{hour + random.integers(4)}:{random.integers(2) * 30} {random.choice(ACTS)}", user=f"U{user}")
            for user in random.geometric(0.25, random.integers(1, 12))
        )
        step = sessionize(state, batch, watermark := MONDAY + (hour + 1) * HOUR, RULES)
        for name in ("user", "pc", "target") * (seed % 2):  # as a backfill's come
            batch = batch.set_column(batch.column_names.index(name), name, batch[name].dictionary_encode())
        sessions, found = lazy.advance(batch, watermark, in_full=hour == 59)
        assert sessions.sort_by("session_id").equals(step.sessions.sort_by("session_id"))
        state, duplicates = step.state, duplicates + step.duplicates - found
    assert (len(lazy), lazy.count, duplicates) == (len(state), len(step.open), 0)
