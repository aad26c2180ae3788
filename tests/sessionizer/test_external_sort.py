import tempfile
from pathlib import Path

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.events import TIME
from conro.sessionizer.sessions.external_sort import ExternalSort

ROWS = pa.schema({"time": TIME, "user": pa.string(), "target": pa.string()})
ROW = st.tuples(st.integers(1, 50), st.sampled_from("abc"), st.sampled_from(["", "é"]) | st.text(max_size=40))


@given(st.lists(st.lists(ROW, min_size=1), max_size=4))
def test_every_row_comes_back_once_whether_or_not_its_texts_repeat(blocks):
    with tempfile.TemporaryDirectory() as folder:
        sort = ExternalSort(ROWS, Path(folder))
        for block in blocks:
            sort.add(pa.table(list(map(list, zip(*block, strict=True))), schema=ROWS))
        assert not any(Path(folder).iterdir())  # So a kill leaves nothing behind.
        slices = [plain(part.rows) for part in sort.slices(1)]
        found = [row for its in slices for row in zip(its["time"].cast("int64"), *its.columns[1:], strict=True)]
        assert sorted(tuple(cell.as_py() for cell in row) for row in found) == sorted(sum(blocks, []))  # noqa: RUF017
