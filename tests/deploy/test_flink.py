"""Runs on_flink.py as `make flink` runs a command: beside a real cluster, in a namespace that has only loopback."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_on_a_real_flink(monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)  # `deploy` is imported from the working directory.
    cases = Path(__file__).with_name("on_flink.py")
    command = [sys.executable, "-m", "deploy.local_flink", sys.executable, "-m", "pytest", "-x", "-q", str(cases)]
    ran = subprocess.run(command, cwd=cases.parents[2], capture_output=True, text=True, timeout=1200)
    assert ran.returncode == 0, ran.stdout[-6000:] + ran.stderr[-2000:]
