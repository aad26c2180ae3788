import json
import os
import subprocess
import sys

import pytest

from conro.sessionizer.errors import ConroError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading import json_records
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.reading.worker_pool import run_in_worker


def test_records_read_the_same_in_another_process(monkeypatch):
    logon = {"class_uid": 3002, "activity_id": 1, "time": 1736146801000, "user": {"name": "a"}}
    plain = {"id": "1", "date": "2025-01-06 08:00:00", "user": "b", "pc": "c", "activity": "Logoff"}
    records = [b"", b'{"torn', *(json.dumps(one).encode() for one in (logon, {"class_uid": 1}, plain, {"id": 1}))]
    block = Block("logon", "topic", Lines.of_records(records, range(len(records))))
    here = Parser().parse(block)
    monkeypatch.setattr(json_records, "MANY_RECORDS", 1)
    there = Parser().parse(block)
    assert (len(there.events), len(there.rejects), there.ignored) == (2, 2, 2)
    assert (there.events, there.rejects, there.rules) == (here.events, here.rejects, here.rules)


def test_a_worker_that_dies_is_an_error_and_is_replaced():
    assert run_in_worker(os.getpid) != os.getpid()
    with pytest.raises(ConroError, match="ended unexpectedly"):
        run_in_worker(os._exit, 3)
    assert run_in_worker(abs, -1) == 1


def test_a_worker_imports_nothing_from_the_current_folder_and_ends_with_a_killed_parent(tmp_path):
    (tmp_path / "multiprocessing.py").write_text("raise SystemExit")
    program = (
        f"import os; from {run_in_worker.__module__} import run_in_worker;"
        "print(run_in_worker(abs, -1), flush=True); os.kill(os.getpid(), 9)"
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONSAFEPATH"}
    # The worker shares its parent's output, so this returns only once both have gone.
    command = [sys.executable, "-P", "-c", program]
    ran = subprocess.run(command, capture_output=True, timeout=60, cwd=tmp_path, env=environment)
    assert (ran.returncode, ran.stdout) == (-9, b"1\n")
