"""Finds text in the stored events, with a Polars query over each day's Parquet files."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY, END_OF_TIME, EVENTS
from conro.store.files.days import start_of
from conro.store.files.json_lines import DamagedFile
from conro.store.files.locations import Location
from conro.store.sessions.parquet import GATHERED, LONGEST_SESSION, SCORED, session_files
from conro.store.workdir import Workdir

MOST_CHARACTERS = 2000
#: The text is looked for in these fields of an event.
SEARCHED = ("target", "resource", "destination", "sender", "attachments", "address")
#: A found event has these fields, after its session's `session_id`, `user`, `pc` and `start`.
EVENT_FIELDS = ("time", "action", *SEARCHED, "country", "amount", "unit", "outcome", "inferred", "source", "id")
_SESSION_FIELDS = {
    "session_id": pa.string(),
    "user": pa.string(),
    "pc": pa.string(),
    "start": EVENTS.field("time").type,
}
_OTHER_EVENT_FIELDS = pl.ScanCastOptions(extra_struct_fields="ignore", missing_struct_fields="insert")


@dataclass(frozen=True)
class Query:
    condition: pl.Expr  # on the searched fields, the action and the user
    since: int = 0
    until: int = END_OF_TIME
    users: Collection[str] | None = None


def containing(text: str) -> pl.Expr:
    """Match the events that have the text in a searched field, in any letter case. No character is special."""
    text = text.strip()
    if not text:
        raise InputError("give some text to search for, such as a site, a file's name or an address")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a search takes up to {MOST_CHARACTERS:,} characters")
    return pl.any_horizontal(pl.col(SEARCHED).str.contains(f"(?i){pl.escape_regex(text)}"))


def search(workdir: Workdir, query: Query, fields: Sequence[str] = EVENT_FIELDS) -> Iterator[pl.DataFrame]:
    """Yield the matching events in order of time, about a day at once. Times are in milliseconds."""
    files_of_day: dict[int, list[Location]] = defaultdict(list)
    for kind in SCORED, GATHERED:
        for path in session_files(workdir, kind, query.since - LONGEST_SESSION, query.until):
            files_of_day[start_of(path.parent)].append(path)
    pending: list[pl.DataFrame] = []
    for day, paths in sorted(files_of_day.items()):
        pending += _matches(paths, query, fields)
        if pending:
            # A session can run past midnight, so its later events wait for the next day's.
            found = pl.concat(pending).sort("time", "user", maintain_order=True)
            yield found.filter(pl.col("time") < day + DAY)
            pending = [found.filter(pl.col("time") >= day + DAY)]
    yield from pending


def _matches(paths: list[Location], query: Query, fields: Sequence[str]) -> list[pl.DataFrame]:
    contents = []
    for path in paths:  # A stream replaces and removes files, so each is read in one go.
        with suppress(FileNotFoundError):
            contents.append(path.read_bytes())
    if not contents:
        return []
    event = pa.struct([EVENTS.field(name) for name in dict.fromkeys([*fields, "action", *SEARCHED])])
    schema = pl.Schema(pa.schema(_SESSION_FIELDS | {"end": _SESSION_FIELDS["start"], "timeline": pa.list_(event)}))
    sessions = pl.scan_parquet(contents, schema=schema, extra_columns="ignore", cast_options=_OTHER_EVENT_FIELDS)
    sessions = sessions.filter(pl.col("end").cast(pl.Int64) >= query.since)
    if query.users is not None:
        sessions = sessions.filter(pl.col("user").is_in(list(query.users)))
    events = sessions.explode("timeline").unnest("timeline").filter(query.condition)
    events = events.select(*_SESSION_FIELDS, *fields).with_columns(pl.col("start", "time").cast(pl.Int64))
    try:
        return [events.filter(pl.col("time").is_between(query.since, query.until)).collect()]
    except pl.exceptions.ComputeError as error:
        raise DamagedFile.at(paths[0].parent, f"a file is damaged ({str(error).splitlines()[0]})") from error
