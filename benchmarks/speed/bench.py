"""What the rows share."""

import subprocess
import sys
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.timing import CONRO, Command


@dataclass
class Bench:
    cert: Path  # a folder of gzipped logs, with their answers/
    scaled: list[Path]
    baseline: Path | None
    folder: Path
    rounds: int
    ocsf: Path | None = None  # a file of OCSF records in order of time, one a line
    size: float = 1
    quix_python: str = sys.executable  # Quix Streams pins older libraries, so it may have an environment of its own.
    samples: Path | None = None  # a folder of vendors' logs

    def sized(self, count: int) -> int:
        return max(round(count * self.size), 1)

    @cached_property
    def trained(self) -> Path:
        """A workdir with a model, and the archive's sessions."""
        workdir = self.folder / "trained"
        if not (workdir / "sessions").exists():
            run(*CONRO, "train", self.cert, "--workdir", workdir, "--labels", self.cert / "answers")
            run(*CONRO, "backfill", self.cert, "--workdir", workdir)
        return workdir

    @cached_property
    def trained_on_ocsf(self) -> Path:
        """A workdir with a model of the OCSF records' own organisation, since another's alerts far too often."""
        workdir = self.folder / "trained-on-ocsf"
        if not (workdir / "models/registry.json").exists():
            run(*CONRO, "train", self.ocsf, "--workdir", workdir)
        return workdir

    @cached_property
    def demo(self) -> Path:
        if not (workdir := self.folder / "demo").exists():
            run(*CONRO, "demo", "--workdir", workdir)
        return workdir

    def fresh(self) -> Path:
        return self.folder / "runs" / uuid.uuid4().hex

    def scoring(self, *arguments: object, model: Path | None = None) -> Command:
        """conro with these arguments, into a new workdir each time."""
        command, *rest = arguments
        return lambda: [*CONRO, command, "--workdir", self.fresh(), "--model", model or self.trained, *rest]


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def module(name: str, *arguments: object, python: str = sys.executable) -> Command:
    return lambda: [python, "-m", f"benchmarks.speed.{name}", *arguments]
