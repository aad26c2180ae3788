"""`conro search`"""

import sys
from zoneinfo import ZoneInfo

import polars as pl

from conro.console.desk.events import RECORD_FIELDS, Event
from conro.console.naming import calendar_of, directory_of, names_of, person
from conro.console.plurals import counted
from conro.console.settings import load_settings
from conro.console.terminal import note, say
from conro.console.workdirs import existing_workdir
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.errors import InputError, as_input_error
from conro.sessionizer.events import END_OF_TIME, Outcome, Unit
from conro.store.sessions.search import Query, containing, search
from conro.store.state.directory import known_directory
from conro.store.triage.audit import Act, audit, now

_LINES_AT_ONCE = 10_000
#: JSON lets these stand in a string, but a terminal or a reader of lines would act on them.
_UNSAFE_IN_JSON = [chr(code) for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))]


def search_events(
    location: str, text: str, name: str | None, start: str | None, end: str | None, as_json: bool, by: str
) -> None:
    workdir = existing_workdir(location)
    settings = load_settings(None, workdir.settings())  # A whole Setup would load the parser, which is slow.
    calendar = calendar_of(settings)
    with as_input_error():
        since = calendar.moment(start) if start else 0
        until = calendar.span(end, end)[1] if end else END_OF_TIME
    if until < since:
        raise InputError(f"it ends ({end}) before it starts ({start})")
    user = person(names_of(settings, directory_of(settings, known_directory(workdir))), name) if name else ""
    query = Query(containing(text), since, until, [user] if user else None)
    detail = f"{text} ({start or 'the first day'} to {end or 'the last day'})"
    audit(workdir, Act(now(), by, "search", user, detail))
    count = 0
    people: set[str] = set()
    for found in search(workdir, query):
        count += len(found)
        people.update(found["user"].unique())
        for events in found.iter_slices(_LINES_AT_ONCE):
            if as_json:
                sys.stdout.write(_as_json_lines(events))
            else:
                say(*_as_lines(events, ZoneInfo(settings.timezone)))
    note(f"{counted(count, 'event')} of {counted(len(people), 'person', 'people')}")


def _as_json_lines(events: pl.DataFrame) -> str:
    names = {
        "action": dict(enumerate(ACTION_NAMES)),
        "unit": {unit.value: unit.name.lower() for unit in Unit},
        "outcome": {outcome.value: outcome.name.lower() for outcome in Outcome},
    }
    named = events.with_columns(pl.col(field).replace_strict(words) for field, words in names.items())
    lines = pl.Series([named.select("time", "user", "pc", "session_id", "action", *RECORD_FIELDS).write_ndjson()])
    return lines.str.replace_many(_UNSAFE_IN_JSON, [f"\\u{ord(one):04x}" for one in _UNSAFE_IN_JSON]).item()


def _as_lines(events: pl.DataFrame, zone: ZoneInfo) -> list[str]:
    moments = pl.from_epoch("time", "ms").dt.replace_time_zone("UTC").dt.convert_time_zone(zone.key)
    lines = []
    for row in events.with_columns(when=moments.dt.strftime("%Y-%m-%d %H:%M:%S%z")).iter_rows(named=True):
        event = Event.of(row)
        lines.append(f"{row['when']}  {row['user']}  {row['pc'] or '-'}  {event.in_words(event.detail)}")
    return lines
