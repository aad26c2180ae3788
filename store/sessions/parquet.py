"""The stored sessions, in a folder for each day on which one began: `sessions/2010-06-30/SHARD-CLOSED.parquet`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY, END_OF_TIME
from conro.store.files.days import day_folder, day_folders, day_folders_between, start_of
from conro.store.files.ledger import Ledger
from conro.store.files.locations import Location, listing, put
from conro.store.sessions.session_file import read_of_users, read_sessions, sessions_file
from conro.store.workdir import Workdir

SCORED = "sessions"
#: These sessions wait for a first model.
GATHERED = "state/gathered"
#: The settings allow no longer session.
LONGEST_SESSION = 7 * DAY
SESSION_FILES = "[0-9]*-[0-9]*.parquet"


class _DayLedger(Ledger):
    """One shard's sessions of one day."""

    suffix = ".parquet"
    position = "closed"

    def load(self, path: Location, columns: list[str] | None = None) -> pa.Table:
        return read_sessions(path, columns)

    def dump(self, rows: pa.Table) -> memoryview:
        return sessions_file(rows)

    def superseded(self, stored: pa.Table, new: pa.Table) -> np.ndarray:
        """A person's sessions on one host never overlap, so a stored one that does is an earlier cut of a new one."""
        spans = ["user", "pc", "start", "end"]
        numbered = stored.select(spans).append_column("row", [np.arange(len(stored))])
        pairs = numbered.join(new.select(spans), ["user", "pc"], join_type="inner", right_suffix="_new")
        overlap = (millis(pairs["start"]) <= millis(pairs["end_new"])) & (
            millis(pairs["start_new"]) <= millis(pairs["end"])
        )
        return np.isin(np.arange(len(stored)), pairs["row"].to_numpy()[overlap])


def store_sessions(workdir: Workdir, shard: int, sessions: pa.Table, kind: str = SCORED) -> None:
    """Add a shard's sessions. Each shard takes one writer at a time."""
    for day, theirs in by_day(sessions).items():
        _DayLedger(day_folder(workdir / kind, day * DAY), f"{shard:03}-").merge(theirs)


def by_day(sessions: pa.Table) -> dict[int, pa.Table]:
    """Divide sessions by the day on which they began. If they are in the order of those days, nothing is copied."""
    days = millis(sessions["start"]) // DAY
    if (np.diff(days) < 0).any():
        order = np.argsort(days, kind="stable")
        sessions, days = sessions.take(order), days[order]
    firsts = np.unique(days, return_index=True)[1].tolist()
    return {int(days[first]): sessions[first:end] for first, end in pairwise([*firsts, len(days)])}


def shard_of_file(path: Location) -> int:
    """Return the shard that writes a file."""
    return int(path.name.partition("-")[0])


def session_files(workdir: Workdir, kind: str = SCORED, since: int = 0, until: int = END_OF_TIME) -> list[Location]:
    """List the files of the days from `since` to `until`, the earliest day first."""
    if since <= 0 and until >= END_OF_TIME:
        return listing(workdir / kind, f"*/{SESSION_FILES}")
    folders = day_folders_between(workdir / kind, since, until)
    return [path for folder in folders for path in listing(folder, SESSION_FILES)]


def stored_sessions(
    workdir: Workdir,
    columns: list[str] | None = None,
    kind: str = SCORED,
    since: int = 0,
    until: int = END_OF_TIME,
    users: Collection[str] | None = None,
) -> Iterator[pa.Table]:
    """Read the sessions that began on the days from `since` to `until`, a file at a time."""
    for path in session_files(workdir, kind, since, until):
        with suppress(FileNotFoundError):  # A running stream has removed it since it was listed.
            yield read_of_users(path, users, columns)


def drop_sessions(path: Location, which: Callable[[pa.Table], np.ndarray]) -> None:
    """Remove the sessions of one file that `which` marks, going by their `user`, `start` and `closed`."""
    dropped = which(read_sessions(path, ["user", "start", "closed"]))
    if dropped.all():
        path.unlink()
    elif dropped.any():
        put(path, sessions_file(read_sessions(path).filter(~dropped)))


def latest_closing_times(workdir: Workdir, count: int) -> list[int]:
    """Return when the last so many scored sessions closed, in ascending order."""
    times: list[int] = []
    days_read = 0
    for folder in reversed(day_folders(workdir / SCORED)):
        for path in listing(folder, SESSION_FILES):
            with suppress(FileNotFoundError):
                times += millis(read_sessions(path, ["closed"])["closed"]).tolist()
        days_read += bool(times)
        if len(times) >= count and days_read > 1:  # A session of the day before may have closed later.
            break
    return sorted(times)[-count:]


def gathered_so_far(workdir: Workdir) -> tuple[int, int]:
    """Count the sessions that wait for a first model, and the days that they span."""
    closed = _gathered_closing_times(workdir)
    return len(closed), _days_spanned(closed)


def ready_for_first_fit(workdir: Workdir, enough: int) -> tuple[int, int]:
    """The same, with those that another workdir's model has scored here. Those are counted only up to `enough`."""
    closed = _gathered_closing_times(workdir) + latest_closing_times(workdir, enough)
    first_day = [start_of(folder) for folder in day_folders(workdir / SCORED)[:1]]
    return len(closed), _days_spanned(closed + first_day)


def _gathered_closing_times(workdir: Workdir) -> list[int]:
    tables = stored_sessions(workdir, ["closed"], GATHERED)
    return [time for table in tables for time in millis(table["closed"]).tolist()]


def _days_spanned(times: list[int]) -> int:
    return (max(times) - min(times)) // DAY if times else 0
