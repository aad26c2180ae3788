import json
import os
import subprocess
import sys

import pytest

from conro.sessionizer.errors import ConroError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.reading import json_records
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.reading.worker_pool import elsewhere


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


def test_a_worker_is_kept_and_one_that_dies_is_an_error():
    assert elsewhere(os.getpid) == elsewhere(os.getpid) != os.getpid()
    with pytest.raises(ConroError, match="ended with status 3"):
        elsewhere(os._exit, 3)
    assert elsewhere(abs, -1) == 1


def test_a_worker_ends_with_a_parent_that_is_killed():
    program = (
        f"import os, {elsewhere.__module__} as e; print(e.elsewhere(abs, -1), flush=True); os.kill(os.getpid(), 9)"
    )
    # The worker shares its parent's stderr, so this returns only once both have gone.
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (ran.returncode, ran.stdout, ran.stderr) == (-9, b"1\n", b"")
