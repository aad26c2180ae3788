"""Which model scores which stretch of log time.

A scorer claims its time before it scores, and a promotion applies only from the first time that nobody has claimed.
So a session gets the same model however often a crash has it scored again.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from conro.store.files.locks import locked
from conro.store.files.notes import read_as, write_note
from conro.store.workdir import Workdir

_FILE = "models/registry.json"


@dataclass(frozen=True)
class Promotion:
    model: str
    since: int  # it scores the sessions that close from this log time on
    at: int  # on the wall clock
    why: str


@dataclass
class Registry:
    promotions: list[Promotion] = field(default_factory=list)
    pinned: bool = False  # if so, refits are kept but not promoted
    claimed: int = 0

    @property
    def current(self) -> str | None:
        return self.promotions[-1].model if self.promotions else None

    def promote(self, model: str, why: str) -> None:
        if model != self.current:
            self.promotions.append(
                Promotion(model, self.claimed if self.promotions else 0, int(time.time() * 1000), why)
            )

    @classmethod
    def read(cls, workdir: Workdir) -> "Registry":
        def build(promotions: list[dict[str, Any]], pinned: bool, claimed: int) -> "Registry":
            return cls([Promotion(**one) for one in promotions], pinned, claimed)

        return read_as(workdir / _FILE, build) or cls()

    @classmethod
    def claiming(cls, workdir: Workdir, time: int) -> "Registry":
        """Once this returns, no promotion can apply to `time` or before. It claims by the minute."""
        if time >= (registry := cls.read(workdir)).claimed:
            with cls.changing(workdir) as registry:
                registry.claimed = max(registry.claimed, (time // 60_000 + 1) * 60_000)
        return registry

    @classmethod
    @contextmanager
    def changing(cls, workdir: Workdir) -> Iterator["Registry"]:
        """One change at a time, saved whole or not at all."""
        with locked(workdir / "models/.lock"):
            registry = cls.read(workdir)
            before = asdict(registry)
            yield registry
            if asdict(registry) != before:
                write_note(workdir / _FILE, asdict(registry))
