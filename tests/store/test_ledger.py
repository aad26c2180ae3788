import tempfile
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.reading.rejects import Reject
from conro.store.files import ledger
from conro.store.rejects import reject_files, store_rejects
from conro.store.sessions.parquet import session_files, store_sessions, stored_sessions
from conro.store.workdir import Workdir
from tests.support import at, events, json_lines, sessionize_all


@given(st.lists(st.sets(st.integers(0, 60), min_size=1, max_size=10), max_size=10))
def test_each_row_is_held_once_whatever_the_batches(batches):
    with tempfile.TemporaryDirectory() as folder, patch.object(ledger, "FULL_BYTES", 200):
        expected = {}
        for version, batch in enumerate(batches):
            store_rejects(Workdir(Path(folder)), [Reject("a.csv", None, line, str(version), "x") for line in batch])
            expected |= dict.fromkeys(batch, str(version))
        held = [(row["line"], row["reason"]) for row in json_lines(folder, "rejects")]
        assert sorted(held) == sorted(expected.items())


def test_a_full_file_is_not_rewritten_for_later_rows(tmp_path):
    for line, reason in (1, "x" * ledger.FULL_BYTES), (2, ""), (3, ""):
        store_rejects(Workdir(tmp_path), [Reject("a.csv", None, line, reason, "x")])
    assert [int(path.stem) for path in reject_files(Workdir(tmp_path))] == [1, 2]


def test_sessions_are_stored_by_the_day_on_which_they_began(tmp_path):
    workdir = Workdir(tmp_path)
    nights = [events("23:00 logon", day=day) for day in range(3)]
    store_sessions(workdir, 0, sessionize_all(*nights))
    assert [path.parent.name for path in session_files(workdir)] == ["2024-01-01", "2024-01-02", "2024-01-03"]
    assert len(session_files(workdir, since=at("12:00", 1), until=at("13:00", 1))) == 1


def test_a_session_that_is_cut_again_replaces_the_one_that_it_overlaps(tmp_path):
    # 08:00    09:00    17:00
    #          visit ── logoff    as it was first stored
    # logon ── visit ── logoff    as a repeat cuts it, with the logon that came meanwhile
    workdir, elsewhere = Workdir(tmp_path), events("09:30 logon pc=B", "17:00 logoff pc=B")
    store_sessions(workdir, 0, sessionize_all(events("09:00 visit", "12:00 visit", "15:00 logoff"), elsewhere))
    store_sessions(workdir, 0, sessionize_all(events("08:00 logon", "09:00 visit", "12:00 visit", "15:00 logoff")))
    stored = pa.concat_tables(stored_sessions(workdir, ["pc", "events"])).sort_by("pc")
    assert stored.to_pydict() == {"pc": ["A", "B"], "events": [4, 2]}
