"""Looks up stored sessions by person, host or id. It reads a day's files only when that day is asked for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import ActionClass, is_among, of_class
from conro.sessionizer.columnar.columns import whole
from conro.sessionizer.events import DAY, END_OF_TIME
from conro.store.files.days import day_folder, day_folders, start_of
from conro.store.files.locations import Location
from conro.store.sessions.day_cache import DayCache
from conro.store.sessions.parquet import LONGEST_SESSION, SCORED
from conro.store.sessions.session_file import read_chosen, read_sessions
from conro.store.workdir import Workdir

#: Each of the two caches holds up to this many rows, of about 100 bytes or fewer.
MOST_CACHED_ROWS = 2_000_000
_READING_THREADS = 4
_TOTALLED_ACTIONS = of_class(ActionClass.TAKE, ActionClass.SEND_OUT, ActionClass.DESTROY, ActionClass.GRANT)


class Brief(NamedTuple):
    """A stored session without its events."""

    session_id: str
    user: str
    pc: str
    start: int
    end: int
    closed: int
    events: int
    score: float
    rarity: float
    alert: bool
    alert_id: str  # It is the session's own id unless the session has been cut again, and empty if there is no alert.
    file: str  # the name of its file, in the folder of the day on which it began


_BRIEFS = pa.schema(
    {
        "session_id": pa.string(),
        "user": pa.string(),
        "pc": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "closed": pa.int64(),
        "events": pa.int64(),
        "score": pa.float64(),
        "rarity": pa.float64(),
        "alert": pa.bool_(),
        "alert_id": pa.string(),
        "file": pa.dictionary(pa.int32(), pa.string()),
    }
)
_TOTALS = pa.schema(
    {
        "user": pa.string(),
        "day": pa.int64(),
        "action": pa.uint8(),
        "unit": pa.uint8(),
        "events": pa.int64(),
        "amount": pa.int64(),
    }
)


def event_columns(*fields: str) -> list[str]:
    """Name some fields of the timeline as Parquet does, so that the others are not unpacked."""
    return [f"timeline.list.element.{field}" for field in fields]


class Index:
    """Threads may read it while it is refreshed."""

    def __init__(self, workdir: Workdir) -> None:
        self._root = workdir / SCORED
        self._briefs = DayCache(_briefs_of, _BRIEFS, MOST_CACHED_ROWS)
        self._totals = DayCache(_totals_of, _TOTALS, MOST_CACHED_ROWS)
        self._folders: dict[int, Location] = {}
        self._list_days()

    def refresh(self) -> None:
        self._list_days()
        self._briefs.refresh()
        self._totals.refresh()

    def refresh_day(self, time: int) -> None:
        """Look again at the one day on which `time` falls."""
        folder = day_folder(self._root, time)
        if len(self._briefs.rows([folder], is_fresh=True)):
            self._folders = dict(sorted((self._folders | {start_of(folder): folder}).items()))

    @property
    def span(self) -> tuple[int, int] | None:
        """The start of the first day and the end of the last day on which a stored session began."""
        days = self._folders
        return (min(days), max(days) + DAY - 1) if days else None

    def between(self, since: int, until: int) -> pa.Table:
        """Return the briefs of all the days on which a session that reaches into the range can have begun."""
        return self._briefs.rows(self._folders_between(since - LONGEST_SESSION, until))

    def having(self, column: str, value: str, since: int = 0, until: int = END_OF_TIME) -> list[Brief]:
        """Return the sessions of that id, user or host that overlap the range, the earliest first."""
        table = self.between(since, until)
        rows = table.filter(pc.equal(table[column], value))
        rows = rows.filter((rows["end"].to_numpy() >= since) & (rows["start"].to_numpy() <= until))
        briefs = map(Brief, *rows.to_pydict().values())
        return sorted(briefs, key=lambda brief: (brief.start, brief.pc))

    def totals(self, users: Collection[str], since: int, until: int) -> pa.Table:
        """Sum up what these people took, sent out, destroyed or granted, by action and by the sessions' first day."""
        table = self._totals.rows(self._folders_between(since, until))
        return table.filter(pc.is_in(table["user"], pa.array(list(users), pa.string())))

    def read(self, sessions: Sequence[Brief], columns: Sequence[str]) -> dict[str, pa.Table]:
        """Read more columns of the sessions, as a table of one row for each id. One that has gone is left out."""
        wanted: dict[Location, list[str]] = defaultdict(list)
        for session in sessions:
            wanted[day_folder(self._root, session.start) / session.file].append(session.session_id)

        def rows_of(path: Location) -> dict[str, pa.Table]:
            try:
                table = read_chosen(path, "session_id", wanted[path], ["session_id", *columns])
            except FileNotFoundError:
                return {}
            return {id_: table[row : row + 1] for row, id_ in enumerate(table["session_id"].to_pylist())}

        with ThreadPoolExecutor(_READING_THREADS) as pool:
            return {id_: row for rows in pool.map(rows_of, wanted) for id_, row in rows.items()}

    def _list_days(self) -> None:
        self._folders = {start_of(folder): folder for folder in day_folders(self._root)}

    def _folders_between(self, since: int, until: int) -> list[Location]:
        return [folder for day, folder in self._folders.items() if since - DAY < day <= until]


def _briefs_of(path: Location) -> pa.Table:
    table = read_sessions(path, list(Brief._fields[:-1]))
    names = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [path.name])
    return table.append_column("file", names).cast(_BRIEFS)


def _totals_of(path: Location) -> pa.Table:
    sessions = read_sessions(path, ["user", *event_columns("action", "unit", "amount")])
    timeline = whole(sessions["timeline"])
    events = pa.Table.from_struct_array(timeline.flatten())
    rows = np.flatnonzero(is_among(events["action"].to_numpy(), _TOTALLED_ACTIONS))
    users = sessions["user"].take(pc.list_parent_indices(timeline).take(rows))
    groups = events.take(rows).append_column("user", users).group_by(["user", "action", "unit"], use_threads=False)
    totals = groups.aggregate([([], "count_all"), ("amount", "sum")])
    totals = totals.rename_columns({"count_all": "events", "amount_sum": "amount"})
    days = pa.repeat(start_of(path.parent), len(totals))
    return totals.append_column("day", days).select(_TOTALS.names).cast(_TOTALS)
