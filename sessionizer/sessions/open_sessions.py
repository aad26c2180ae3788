"""The events of open sessions, kept so that a cycle costs what it brings and closes, and not what stays open."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import AT_SCREEN, Action, is_among
from conro.sessionizer.columnar.columns import Column, millis
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import END_OF_TIME, in_millis, no_events
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.table import sessionize

#: These actions may close a session at once, or bring its closing forward.
_TURNING = (*AT_SCREEN, Action.SIGN_IN)


@dataclass
class _Run:
    events: pa.Table
    users: np.ndarray  # each event's user by number, or 0 once it has been taken out


class OpenSessions:
    """`sessionize` gets only the users whose sessions may have closed. The result is the same as for all users."""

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

    def take_users(self, users: Collection[str]) -> pa.Table:
        """Remove these users' events, and return them."""
        return self._take(self._marks(users))

    def events_of(self, users: Collection[str]) -> pa.Table:
        wanted = self._marks(users)
        return pa.concat_tables(
            [no_events(), *(run.events.take(np.flatnonzero(wanted[run.users])) for run in self._runs)]
        )

    def advance(
        self, events: pa.Table, watermark: int, in_full: bool = False, close_open: bool = False
    ) -> tuple[pa.Table, int]:
        """Return the sessions that close, and the number of duplicates found. With `in_full`, all are found now."""
        if in_full or close_open or len(events) >= len(self):
            state, fresh = self.events, events
            self._forget()
        else:
            self._add(plain(events))
            state, fresh = self._take((self._due < watermark) | (self._sizes >= self._rules.most_events)), no_events()
        step = sessionize(state, fresh, watermark, self._rules, close_open)
        users = self._keep(step.state)
        times = millis(step.state["time"])
        # An event that is still to come may open a session that the next logon or logoff closes.
        turning = is_among(step.state["action"].to_numpy(), _TURNING) & (times >= watermark)
        np.minimum.at(self._due, users[turning], times[turning])
        owners = self._numbers(step.open["user"])
        np.minimum.at(self._due, owners, step.open["closed"].to_numpy())
        np.add.at(self._open, owners, 1)
        return step.sessions, step.duplicates

    def _marks(self, users: Collection[str]) -> np.ndarray:
        marks = np.zeros(len(self._due), bool)
        marks[[self._number_of[user] for user in users if user in self._number_of]] = True
        return marks

    def _forget(self) -> None:
        self._runs: list[_Run] = []
        self._number_of: dict[str, int] = {}
        # These are by user: the earliest time at which a session may close, and how many events and sessions are open.
        self._due = np.full(1, END_OF_TIME)
        self._sizes = np.zeros(1, np.int64)
        self._open = np.zeros(1, np.int64)

    def _add(self, events: pa.Table) -> None:
        users = self._keep(events)
        at_once = is_among(events["action"].to_numpy(), _TURNING) | (self._open[users] == 0)
        np.minimum.at(self._due, users, np.where(at_once, -1, millis(events["time"]) + self._patience))

    def _keep(self, events: pa.Table) -> np.ndarray:
        users = self._numbers(events["user"])
        self._sizes += np.bincount(users, minlength=len(self._sizes))
        if len(events):
            self._runs.append(_Run(events.combine_chunks(), users.copy()))
        while len(self._runs) > 1 and len(self._runs[-2].users) <= 2 * len(self._runs[-1].users) < 1 << 17:
            both = _joined(self._runs[-2:])  # Merging runs of like size keeps them few.
            self._runs[-2:] = [_Run(both.events.combine_chunks(), both.users)]
        return users

    def _take(self, wanted: np.ndarray) -> pa.Table:
        taken = [no_events()]
        kept = []
        for run in self._runs:
            if len(rows := np.flatnonzero(wanted[run.users])):
                taken.append(run.events.take(rows))
                run.users[rows] = 0
            if left := np.count_nonzero(run.users):
                kept.append(run if 2 * left > len(run.users) else _joined([run]))
        self._runs = kept
        self._due[wanted] = END_OF_TIME
        self._sizes[wanted] = 0
        self._open[wanted] = 0
        return pa.concat_tables(taken)

    def _numbers(self, users: Column) -> np.ndarray:
        codes, names = numbered(users)
        known = self._number_of
        numbers = np.array([known.setdefault(name, len(known) + 1) for name in names.to_pylist()], np.int32)
        if more := len(known) + 1 - len(self._due):
            self._due = np.append(self._due, np.full(more, END_OF_TIME))
            self._sizes, self._open = (np.append(its, np.zeros(more, np.int64)) for its in (self._sizes, self._open))
        return numbers[codes]


def _joined(runs: list[_Run]) -> _Run:
    """Join runs into one, leaving out the events that have been taken."""
    tables = [run.events if run.users.all() else run.events.filter(run.users > 0) for run in runs]
    users = np.concatenate([np.zeros(0, np.int32), *(run.users[run.users > 0] for run in runs)])
    return _Run(pa.concat_tables(tables or [no_events()]), users)
