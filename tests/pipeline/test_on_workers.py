"""A backfill's parsing as a cluster does it, on the embedded runner."""

import shutil

import pyarrow as pa
import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from conro.pipeline.backfill.intake import read_sorted
from conro.pipeline.backfill.on_workers import read_on_workers
from conro.pipeline.job import Job
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.errors import InputError
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Parser
from conro.store.rejects import reject_files
from conro.store.state.directory import known_directory
from conro.store.workdir import Workdir

OPTIONS = PipelineOptions(["--runner=FnApiRunner"])


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    (folder / "directory.csv").write_text("user,aliases\nU1,ann\n")
    for day in range(13, 19):
        rows = [f"{day}{hour},01/{day}/2025 {hour}:00:00,ann,PC,Logon" for hour in range(10, 14)]
        (folder / f"logon-{day}.csv").write_text("\n".join(["id,date,user,pc,activity", *rows, "x,never,ann,PC,Logon"]))
    return folder


@pytest.mark.parametrize("packed", [False, True])
def test_the_workers_find_what_the_driver_would(logs, tmp_path, packed):
    location = shutil.make_archive(tmp_path / "logs", "gztar", logs) if packed else str(logs)

    def outcome(name, read, last):
        workdir, archive = Workdir(tmp_path / name), Archive(location, Parser())
        events, account = read(Job(workdir), archive, last)
        table = pa.concat_tables(plain(part.rows) for part in events.slices(1000)).sort_by("time")
        found = archive.end, archive.missing_logs, sorted(archive.files_read)
        return table, account, found, known_directory(workdir), len(reject_files(workdir))

    on_workers = outcome("a", read_on_workers, OPTIONS)
    assert on_workers == outcome("b", read_sorted, lambda records: None)
    assert on_workers[0]["user"].to_pylist() == ["U1"] * 24
    assert not list((tmp_path / "a").glob("state/handover/*"))


def test_a_refusal_reaches_the_driver(logs, tmp_path):
    (logs / "logon-19.csv").write_text("id,date,user,pc,activity\nx,never,ann,PC,Logon\n")
    with pytest.raises(InputError, match=r"logon-19\.csv: 1 of 1 records are unreadable"):
        read_on_workers(Job(Workdir(tmp_path / "w")), Archive(str(logs), Parser()), OPTIONS)
