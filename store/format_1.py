"""Reads the files of stored format 1 that later formats lay out differently."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import from_bytes, owners
from conro.sessionizer.events import columns_of, events_from, no_events
from conro.sessionizer.sessions.table import SESSIONS, timeline_of, with_events
from conro.store.files.json_lines import read_json_lines
from conro.store.files.locations import Location, listing
from conro.store.files.notes import read_note
from conro.store.sessions.session_file import read_sessions
from conro.store.workdir import CHECKPOINT, Workdir

#: What a model made of a session. Sessions that waited for a first model have none of these.
SCORES = pa.schema(
    {
        "score": pa.float64(),
        "rarity": pa.float64(),
        "alert": pa.bool_(),
        "unknown_events": pa.int32(),
        "model": pa.string(),
    }
)
#: A backfill that was killed left here the events of the sessions that it had removed.
REWOUND = "state/rewound"
_ENTRY_HEADER_BYTES = 32


def shard_files(workdir: Workdir, folder: str, suffix: str) -> list[Location]:
    """List sessions or alerts, which had a folder for each shard."""
    return listing(workdir / folder, f"[0-9][0-9][0-9]/[0-9]*{suffix}")


def alerts(workdir: Workdir) -> Iterator[tuple[int, dict[str, Any]]]:
    """Give each alert with its shard."""
    for path in shard_files(workdir, "alerts", ".jsonl"):
        yield from ((int(path.parent.name), finding) for finding in read_json_lines(path))


def sessions(path: Location) -> pa.Table:
    """Read a file's sessions with today's events and their SCORES, which may be null."""
    stored = read_sessions(path)
    timeline, bounds = timeline_of(stored)
    columns = columns_of(pa.Table.from_struct_array(timeline))
    who = stored.select(["user", "pc"]).take(owners(bounds))
    columns |= {"user": who["user"], "pc": pc.if_else(columns["hostless"], "", who["pc"])}
    converted = with_events(stored.select(SESSIONS.names), events(pa.table(columns)))
    for field in SCORES:
        values = stored[field.name] if field.name in stored.column_names else pa.nulls(len(stored))
        converted = converted.append_column(field, values.cast(field.type))
    return converted


def events(old: pa.Table) -> pa.Table:
    """Convert events whose `size` was text, and whose `sender` also held logon ids."""
    is_logon = pc.less_equal(old["action"], int(Action.LOGOFF))
    is_number = pc.match_substring_regex(old["size"], r"^[0-9]{1,15}(\.[0-9]*)?$")
    converted = {
        "sender": pc.if_else(is_logon, "", old["sender"]),
        "logon_ids": pc.if_else(is_logon, old["sender"], ""),
        "amount": pc.floor(pc.if_else(is_number, old["size"], "0").cast(pa.float64())).cast(pa.int64()),
    }
    return events_from(columns_of(old) | converted)


def journals(workdir: Workdir) -> tuple[dict[str, Any], list[pa.Table], dict[str, bytes]]:
    """Return the reader's position, the events of each journal, and the profiles. The last journal is the logons'.

    An entry was four numbers of eight bytes (its format, its place in the order, the watermark and the size of its
    events), and then a table of events and a table of profiles.
    """
    index = read_note(workdir / CHECKPOINT)
    tables, profiles = [], dict[str, bytes]()
    for _, spans in sorted(index.get("journals", {}).items(), key=lambda item: int(item[0])):
        parts = [no_events()]
        for name, start, end in spans:
            entry = (workdir / f"state/journal/{name}").read_bytes()[start:end]
            split = _ENTRY_HEADER_BYTES + int.from_bytes(entry[_ENTRY_HEADER_BYTES - 8 : _ENTRY_HEADER_BYTES])
            parts.append(events(from_bytes(entry[_ENTRY_HEADER_BYTES:split])))
            profiles.update(zip(*from_bytes(entry[split:]).to_pydict().values(), strict=True))
        tables.append(pa.concat_tables(parts))
    return index.get("place", {}), tables, profiles


def rewound_events(workdir: Workdir) -> Iterator[pa.Table]:
    if (workdir / REWOUND / "since").exists():
        yield from (events(from_bytes(path.read_bytes())) for path in listing(workdir / REWOUND, "*.arrow"))
