"""Every stored session in brief and every alert, in memory. It follows a workdir that a stream is writing."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.events import END_OF_TIME, TIME
from conro.store.alerts.following import alert_changes
from conro.store.alerts.revisions import Finding, latest_revisions
from conro.store.files.locations import Changes, Location
from conro.store.sessions.parquet import SCORED, SESSION_FILES
from conro.store.sessions.session_file import read_chosen, read_sessions
from conro.store.workdir import Workdir


class Brief(NamedTuple):
    session_id: str
    user: str
    pc: str
    start: int
    end: int
    events: int
    rarity: float
    alert: bool
    alert_id: str  # It is the session's own id unless the session has been cut again, and empty if there is no alert.
    file: int


_TYPES = [*[pa.string()] * 3, *[pa.int64()] * 3, pa.float64(), pa.bool_(), pa.string(), pa.int32()]
_SCHEMA = pa.schema(zip(Brief._fields, _TYPES, strict=True))


class Index:
    """Threads may read it while it is refreshed."""

    def __init__(self, workdir: Workdir) -> None:
        self._session_files = Changes(workdir / SCORED, f"*/{SESSION_FILES}", self._brief)
        self._alert_files = alert_changes(workdir)
        self._paths: dict[Location, int] = {}
        self._findings: dict[Location, list[Finding]] = {}
        self._table = _SCHEMA.empty_table()
        self.alerts: dict[str, Finding] = {}  # each one's last revision by its id, the earliest first
        self._refreshing = threading.Lock()
        self.refresh()

    def refresh(self) -> None:
        with self._refreshing:
            self._refresh()

    def _refresh(self) -> None:
        alerts, sessions = self._alert_files.look(), self._session_files.look()
        if sessions:
            stale = pc.is_in(
                self._table["file"], pa.array([self._paths.get(path, -1) for path in sessions], pa.int32())
            )
            kept = self._table.filter(pc.invert(stale))
            self._table = pa.concat_tables([kept, *filter(None, sessions.values())]).combine_chunks()
        if alerts:
            self._findings |= {path: findings or [] for path, findings in alerts.items()}
            self.alerts = latest_revisions(one for its in self._findings.values() for one in its)

    def __len__(self) -> int:
        return len(self._table)

    def having(self, column: str, value: str, since: int = 0, until: int = END_OF_TIME) -> list[Brief]:
        """The sessions of that id, user or host that overlap the range, the earliest first."""
        table = self._table
        rows = table.filter(pc.equal(table[column], value))
        rows = rows.filter((rows["end"].to_numpy() >= since) & (rows["start"].to_numpy() <= until))
        return list(map(Brief, *rows.sort_by([("start", "ascending"), ("pc", "ascending")]).to_pydict().values()))

    def names(self, column: str) -> set[str]:
        return set(pc.unique(self._table[column]).to_pylist())

    def whole(self, sessions: Sequence[Brief], columns: Sequence[str]) -> dict[str, dict[str, Any]]:
        """More of them, by id, with times in milliseconds. One that has just been removed is left out."""
        paths, wanted, found = list(self._paths), defaultdict(list), dict[str, dict[str, Any]]()
        for session in sessions:
            wanted[session.file].append(session.session_id)
        for file, ids in wanted.items():
            with suppress(FileNotFoundError):
                rows = read_chosen(paths[file], "session_id", ids, ["session_id", *columns])
                found |= {row["session_id"]: row for row in rows.cast(pa.schema(map(_plain, rows.schema))).to_pylist()}
        return found

    def _brief(self, path: Location) -> pa.Table:
        table, number = read_sessions(path, list(Brief._fields[:-1])), self._paths.setdefault(path, len(self._paths))
        return table.append_column("file", pa.repeat(number, len(table))).cast(_SCHEMA)


def _plain(field: pa.Field) -> pa.Field:
    if field.name == "timeline":
        return field.with_type(pa.list_(pa.struct(map(_plain, field.type.value_type))))
    return field.with_type(pa.int64()) if field.type == TIME else field
