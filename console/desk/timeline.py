"""Sums up stored sessions as a timeline. No event that matters is dropped: many alike become one row."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl
import pyarrow as pa

from conro.console.desk.desk import Desk
from conro.console.desk.events import EVENT_FIELDS, Event, nouns_of, quantity
from conro.console.desk.reasons import Reason, cited_events
from conro.console.desk.structure import HOST_OF_URL, site_of
from conro.console.plurals import counted
from conro.sessionizer.actions import WEB, Action, ActionClass, of_class
from conro.sessionizer.events import Outcome
from conro.sessionizer.profiles.describe import unusual_events
from conro.store.sessions.index import Brief, event_columns
from conro.store.triage.verdicts import Decision

_ROUTINE = of_class(ActionClass.READ, ActionClass.WRITE)
#: A summary stresses the ways out. Everyone mails, downloads and deletes, so those count only where they are unusual.
_WAYS_OUT = [action for action in of_class(ActionClass.SEND_OUT) if action != Action.SEND]
_MOVING = of_class(ActionClass.TAKE, ActionClass.SEND_OUT, ActionClass.DESTROY)
#: These only frame a session, so its summary leaves them out unless they failed.
_FRAMING = (Action.LOGON, Action.LOGOFF, Action.LOCK, Action.UNLOCK, Action.DISCONNECT)
_FEWEST_FOLDED = 4


@dataclass(frozen=True)
class Row:
    """An event, or the first of several that are alike."""

    event: Event
    is_marked: bool = False  # It is behind a reason, new for this person, or more than usual.
    count: int = 1
    until: int = 0
    amount: int = 0


@dataclass(frozen=True)
class Total:
    words: str
    moves_data: bool


@dataclass
class Session:
    brief: Brief
    decisions: list[Decision]
    totals: list[Total] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)  # none if its events were not read
    routine_sites: list[str] = field(default_factory=list)  # of the events that have no row, the least visited first

    @property
    def moved_data(self) -> bool:
        return any(total.moves_data for total in self.totals)


def read_events(desk: Desk, briefs: Sequence[Brief]) -> pl.DataFrame | None:
    """Read the sessions' events, each with its `session_id` and whether it `is_marked` as unusual."""
    tables = []
    for session_id, row in desk.index.read(briefs, ["tokens", *event_columns(*EVENT_FIELDS)]).items():
        events = pa.Table.from_struct_array(row["timeline"][0].values)
        events = events.append_column("is_marked", [unusual_events(row)])
        tables.append(events.append_column("session_id", pa.repeat(session_id, len(events))))
    return pl.DataFrame(pa.concat_tables(tables)).with_columns(pl.col("time").cast(pl.Int64)) if tables else None


def with_sites(events: pl.DataFrame) -> pl.DataFrame:
    """Add the `site` of each event on the web. It is empty for the others, and for internal hosts."""
    hosts = events.select(pl.when(pl.col("action").is_in(WEB)).then(pl.col("target").str.extract(HOST_OF_URL)))
    distinct = hosts.to_series().drop_nulls().unique().to_list()
    sites = hosts.to_series().replace_strict(distinct, list(map(site_of, distinct)), default="", return_dtype=pl.String)
    return events.with_columns(site=sites.fill_null(""))


def timeline_of(desk: Desk, most_rows: dict[Brief, int], reasons: Sequence[Reason]) -> list[Session]:
    """Sum up each session in about so many rows, with the events behind `reasons` marked. With 0, it is not read."""
    verdicts = desk.verdicts()
    sessions = {
        one.session_id: Session(one, verdicts.on([one.session_id, one.alert_id], one.user, one.pc, one.start, one.end))
        for one in most_rows
    }
    events = read_events(desk, [brief for brief, rows in most_rows.items() if rows])
    if events is None:
        return list(sessions.values())
    events = _with_evidence(with_sites(events), reasons)
    for session_id, total in _totals(events):
        sessions[session_id].totals.append(total)
    is_routine = pl.col("action").is_in(_ROUTINE) & ~pl.col("is_marked") & (pl.col("outcome") == Outcome.SUCCESS)
    visits = events.filter(is_routine, pl.col("site") != "").group_by("session_id", "site").len().sort("len", "site")
    for session_id, site, _ in visits.iter_rows():
        sessions[session_id].routine_sites.append(site)
    limits = {brief.session_id: rows for brief, rows in most_rows.items()}
    for row in _folded(events.filter(~is_routine), limits).iter_rows(named=True):
        shown = Row(Event.of(row), row["is_marked"], row["count"], row["until"], row["total"])
        sessions[row["session_id"]].rows.append(shown)
    return list(sessions.values())


def _with_evidence(events: pl.DataFrame, reasons: Sequence[Reason]) -> pl.DataFrame:
    """Mark the events that a reason quotes, and those on a site that it names."""
    words = {word.strip(".,;:()") for reason in reasons for word in reason["text"].lower().split()}
    named = [site for site in events["site"].unique() if site and any(site_of(word) == site for word in words)]
    quoted = [f"{event.time} {event.action} {event.id}" for event in cited_events(reasons)]
    is_quoted = pl.concat_str("time", "action", "id", separator=" ").is_in(pl.Series(quoted, dtype=pl.String).implode())
    is_named = pl.col("site").is_in(pl.Series(named, dtype=pl.String).implode())
    events = events.with_columns(is_quoted=is_quoted, is_named=is_named)
    return events.with_columns(is_marked=pl.any_horizontal("is_marked", "is_quoted", "is_named"))


def _totals(events: pl.DataFrame) -> list[tuple[str, Total]]:
    """Count each session's events by action, those that move data first."""
    has_failed = pl.col("outcome") == Outcome.FAILURE
    groups = events.filter(~pl.col("action").is_in(_FRAMING) | has_failed).group_by("session_id", "action", "unit")
    sums = groups.agg(pl.len(), pl.sum("amount"), has_failed.sum(), pl.col("is_marked").any())
    totals = []
    for session_id, action, unit, count, amount, failed, is_marked in sums.sort(
        "len", "action", descending=True
    ).rows():
        remarks = [quantity(amount, unit) if amount else "", f"{failed:,} failed" if failed else ""]
        said = ", ".join(filter(None, remarks))
        words = counted(count, *nouns_of(action)) + (f" ({said})" if said else "")
        totals.append((session_id, Total(words, action in _WAYS_OUT or (action in _MOVING and is_marked))))
    return sorted(totals, key=lambda pair: not pair[1].moves_data)


def _folded(events: pl.DataFrame, limits: dict[str, int]) -> pl.DataFrame:
    """Fold the events of the sessions that have too many: first by action and place, and then by action alone.

    An event that a reason quotes keeps its own row, and a site that a reason names keeps its own group.
    """
    folder = pl.col("target").str.replace(r"[^/\\]*$", "")
    place = pl.when(pl.col("site") != "").then("site").otherwise(pl.concat_str(folder, "resource", "destination"))
    rows = events.with_row_index().with_columns(count=pl.lit(1, pl.Int64), until="time", total="amount", place=place)
    limit = pl.col("session_id").replace_strict(limits, return_dtype=pl.Int64)
    group = ["session_id", "action", "unit", "outcome", "is_marked", "is_quoted", "alike"]
    for alike, fewest in (pl.col("place"), _FEWEST_FOLDED), (pl.when("is_named").then("place"), 2):
        if rows.select((pl.len().over("session_id") <= limit).all()).item():
            break
        folds = (pl.len().over("session_id") > limit) & (pl.len().over(group) >= fewest) & ~pl.col("is_quoted")
        leader = pl.when(folds).then(pl.col("index").min().over(group)).otherwise("index")
        rows = rows.with_columns(alike=alike).with_columns(leader=leader)
        rows = rows.with_columns(pl.col("count", "total").sum().over("leader"), pl.col("until").max().over("leader"))
        rows = rows.filter(pl.col("index") == pl.col("leader"))
    return rows
