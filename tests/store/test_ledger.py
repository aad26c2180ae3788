import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from conro.store.files import ledger
from conro.store.json_lines import AlertLedger
from conro.store.workdir import Workdir
from tests.support import json_lines

batches = st.lists(st.sets(st.integers(0, 60), min_size=1, max_size=10), max_size=10)


@given(batches, st.integers(0, 25), batches)
def test_each_row_is_held_once_whatever_the_batches(before, cut, after):
    with tempfile.TemporaryDirectory() as folder, patch.object(ledger, "FULL_BYTES", 100):
        alerts, expected = AlertLedger(Workdir(Path(folder)), 0), {}
        for version, batch in enumerate([*before, None, *after]):
            if batch is None:
                alerts.drop_from(cut)
                expected = {key: value for key, value in expected.items() if key // 3 < cut}
                continue
            alerts.add([{"time": key // 3, "finding_info": {"uid": str(key)}, "version": version} for key in batch])
            expected |= dict.fromkeys(batch, version)
        held = [(int(row["finding_info"]["uid"]), row["version"]) for row in json_lines(folder, "alerts")]
        assert sorted(held) == sorted(expected.items())


def test_a_full_file_is_not_rewritten_for_later_rows(tmp_path):
    alerts = AlertLedger(Workdir(tmp_path), 0)
    alerts.add([{"time": 1, "finding_info": {"uid": "a"}, "filling": "x" * ledger.FULL_BYTES}])
    alerts.add([{"time": 2, "finding_info": {"uid": "b"}}])
    alerts.add([{"time": 3, "finding_info": {"uid": "c"}}])
    assert [int(path.stem) for path in alerts.files()] == [1, 2]
