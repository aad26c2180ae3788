"""The events of open sessions, kept so that a cycle costs what it brings and closes, and not what stays open."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import Column, millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME, in_millis, no_events
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.table import sessionize


@dataclass
class _Run:
    events: pa.Table
    users: np.ndarray  # each event's user by number, or 0 once it has been taken out


class OpenSessions:
    """`sessionize` is given only the users of whom a session may have closed. The result is the same as for all."""

    def __init__(self, rules: SessionRules) -> None:
        self._rules = rules
        self._patience = in_millis(min(rules.idle_timeout, rules.implicit_timeout, rules.longest))
        self._forget()

    def __len__(self) -> int:
        return int(self._sizes.sum())

    @property
    def count(self) -> int:
        return int(self._open.sum())

    @property
    def nbytes(self) -> int:
        return sum(run.events.nbytes * np.count_nonzero(run.users) // len(run.users) for run in self._runs)

    @property
    def events(self) -> pa.Table:
        return _joined(self._runs).events

    def advance(
        self, events: pa.Table, watermark: int, in_full: bool = False, close_open: bool = False
    ) -> tuple[pa.Table, int]:
        """The sessions that close, and how many duplicates were found. `in_full` leaves none of those for later."""
        if in_full or close_open or len(events) >= len(self):
            state, fresh = self.events, events
            self._forget()
        else:
            self._add(plain(events))
            state, fresh = self._take((self._due < watermark) | (self._sizes >= self._rules.most_events)), no_events()
        step = sessionize(state, fresh, watermark, self._rules, close_open)
        users, times = self._keep(step.state), millis(step.state["time"])
        # An event that is still to come may open a session that the next logon or logoff closes.
        turning = (step.state["action"].to_numpy() <= Action.LOGOFF) & (times >= watermark)
        np.minimum.at(self._due, users[turning], times[turning])
        np.minimum.at(self._due, owners := self._numbers(step.open["user"]), step.open["closed"].to_numpy())
        np.add.at(self._open, owners, 1)
        return step.sessions, step.duplicates

    def _forget(self) -> None:
        self._runs: list[_Run] = []
        self._number_of: dict[str, int] = {}
        # For each user: the earliest time at which a session may close, their events, and their open sessions.
        self._due, self._sizes, self._open = np.full(1, END_OF_TIME), np.zeros(1, np.int64), np.zeros(1, np.int64)

    def _add(self, events: pa.Table) -> None:
        users = self._keep(events)
        at_once = (events["action"].to_numpy() <= Action.LOGOFF) | (self._open[users] == 0)
        np.minimum.at(self._due, users, np.where(at_once, -1, millis(events["time"]) + self._patience))

    def _keep(self, events: pa.Table) -> np.ndarray:
        users = self._numbers(events["user"])
        self._sizes += np.bincount(users, minlength=len(self._sizes))
        if len(events):
            self._runs.append(_Run(events.combine_chunks(), users.copy()))
        while len(self._runs) > 1 and len(self._runs[-2].users) <= 2 * len(self._runs[-1].users) < 1 << 17:
            both = _joined(self._runs[-2:])  # so that there are few
            self._runs[-2:] = [_Run(both.events.combine_chunks(), both.users)]
        return users

    def _take(self, wanted: np.ndarray) -> pa.Table:
        taken, kept = [no_events()], []
        for run in self._runs:
            if len(rows := np.flatnonzero(wanted[run.users])):
                taken.append(run.events.take(rows))
                run.users[rows] = 0
            if left := np.count_nonzero(run.users):
                kept.append(run if 2 * left > len(run.users) else _joined([run]))
        self._runs, self._due[wanted], self._sizes[wanted], self._open[wanted] = kept, END_OF_TIME, 0, 0
        return pa.concat_tables(taken)

    def _numbers(self, users: Column) -> np.ndarray:
        (codes, names), known = numbered(users), self._number_of
        numbers = np.array([known.setdefault(name, len(known) + 1) for name in names.to_pylist()], np.int32)
        if more := len(known) + 1 - len(self._due):
            self._due = np.append(self._due, np.full(more, END_OF_TIME))
            self._sizes, self._open = (np.append(its, np.zeros(more, np.int64)) for its in (self._sizes, self._open))
        return numbers[codes]


def _joined(runs: list[_Run]) -> _Run:
    """Without what has been taken out."""
    tables = [run.events if run.users.all() else run.events.filter(run.users > 0) for run in runs]
    users = np.concatenate([np.zeros(0, np.int32), *(run.users[run.users > 0] for run in runs)])
    return _Run(pa.concat_tables(tables or [no_events()]), users)
