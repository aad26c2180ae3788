"""Decides when a shard's open sessions are scored, so that an alert need not wait for the logoff."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import Action, is_among
from conro.sessionizer.columnar.numbering import numbered

#: A round that takes no longer than this is repeated with every batch.
CHEAP_SECONDS = 0.02
#: Otherwise the next one waits this many times as long as it took. Four shards then use under a third of one core.
REST_FACTOR = 10
MOST_REST_SECONDS = 30
#: These actions are most of all events, and seldom decide an alert. Their users are scored in every fourth round.
ROUTINE = (Action.VISIT, Action.RECEIVE, Action.LOCK)
ROUNDS_FOR_ROUTINE = 4
#: A batch this large is of a backlog, whose open sessions are about to close anyway. The rest is then the longest.
BACKLOG_EVENTS = 15_000


class PreviewSchedule:
    """It remembers whose open sessions have grown. It decides when an alert is raised, and never whether."""

    def __init__(self) -> None:
        self._urgent: set[str] = set()
        self._routine: set[str] = set()
        self._rounds = 0
        self._rest_until = 0.0
        self._last_round = time.monotonic()

    def note(self, events: pa.Table) -> None:
        codes, users = numbered(events["user"])
        is_routine = is_among(events["action"].to_numpy(), ROUTINE)
        self._routine.update(users.take(np.flatnonzero(np.bincount(codes[is_routine]))).to_pylist())
        self._urgent.update(users.take(np.flatnonzero(np.bincount(codes[~is_routine]))).to_pylist())

    def take_due(self, events: int, is_last: bool) -> set[str]:
        """Return the users whose open sessions should be scored now, after a batch of so many events."""
        rest_until = self._last_round + MOST_REST_SECONDS if events >= BACKLOG_EVENTS else self._rest_until
        if time.monotonic() < rest_until and not is_last:
            return set()
        self._last_round = time.monotonic()
        self._rounds += 1
        due, self._urgent = self._urgent, set()
        if is_last or not self._rest_until or self._rounds % ROUNDS_FOR_ROUTINE == 0:
            due, self._routine = due | self._routine, set()
        return due

    @contextmanager
    def timing(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        took = time.monotonic() - began
        rest = min(REST_FACTOR * took, MOST_REST_SECONDS)
        self._rest_until = time.monotonic() + rest if took > CHEAP_SECONDS else 0.0
