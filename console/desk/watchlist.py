"""Reads the watchlist of people who are leaving. A wrong row is reported, and the other rows still count."""

from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa

from conro.console.terminal import note
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.sessionizer.files.small_tables import read_rows, read_text
from conro.sessionizer.files.unpacking import walk
from conro.sessionizer.reading.parser import Parser

#: Data mostly leaves in the weeks before someone gives notice, and until their access has ended.
DAYS_BEFORE = 30
DAYS_AFTER_LAST_DAY = 7
DAYS_AFTER_NOTICE_ALONE = 90
_DATES = ("notice_given", "last_day")
_MOST_TITLE_LINES = 50

Rows = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Leaver:
    notice_given: int | None
    last_day: int | None

    @property
    def watched_until(self) -> int:
        if self.last_day:
            return self.last_day + (DAYS_AFTER_LAST_DAY + 1) * DAY  # The last day itself counts too.
        return (self.notice_given or 0) + DAYS_AFTER_NOTICE_ALONE * DAY

    def is_watched_at(self, time: int) -> bool:
        return (self.notice_given or self.last_day or 0) - DAYS_BEFORE * DAY <= time < self.watched_until


@dataclass(frozen=True)
class Problem:
    place: str
    fault: str  # It quotes nothing from the file, so it can be shown while names are masked.
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.fault}" + (f" ({self.detail})" if self.detail else "")


@dataclass
class Watchlist:
    leavers: dict[str, Leaver] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # each leaver's row
    problems: list[Problem] = field(default_factory=list)


def read_watchlist(location: str, parser: Parser) -> dict[str, Leaver]:
    """Return the leavers by user, and warn of each wrong row."""
    watchlist = load_watchlist(location, parser)
    for problem in watchlist.problems:
        note(f"warning: {problem}")
    return watchlist.leavers


def load_watchlist(location: str, parser: Parser) -> Watchlist:
    """Read the file. Only one that cannot be read at all raises an error."""
    watchlist = Watchlist()
    for name, stream in walk(location, location.endswith):
        rows = _rows(name, read_text(name, stream), watchlist.problems)
        dates = pa.array([row.get(column, "") for row in rows.values() for column in _DATES], pa.string())
        calendar = parser.calendar.settled_by(dates)
        for place, row in rows.items():
            if problem := _enter(watchlist, place, row, parser, calendar):
                watchlist.problems.append(problem)
    return watchlist


def _enter(watchlist: Watchlist, place: str, row: dict[str, str], parser: Parser, calendar: Calendar) -> Problem | None:
    try:
        notice, last = (calendar.moment(row[column]) if row.get(column) else None for column in _DATES)
    except ValueError as error:
        return Problem(place, "a date cannot be read, so the row is left out", str(error))
    user = parser.names.user(row["user"])
    if not user or not (notice or last):
        return Problem(place, "it needs a person's account and one date or both, so it is left out")
    if notice and last and last + DAY <= notice:
        return Problem(place, "the last day comes before the notice, so the row is left out", user)
    earlier_place = watchlist.places.get(user)
    watchlist.leavers[user] = Leaver(notice, last)
    watchlist.places[user] = place
    if earlier_place:
        return Problem(place, f"it replaces {earlier_place.rpartition(', ')[2]}, which names the same person", user)
    people = parser.names.directory.people
    if people and user not in people:
        return Problem(place, "the directory has nobody of that name", user)
    return None


def _rows(name: str, text: str, problems: list[Problem]) -> Rows:
    """Read the rows at once or, if one is malformed, each alone under the header."""
    try:
        return _table(name, text)
    except InputError:
        lines = text.split("\n")
        header_lines = _lines_to_header(name, lines)
        if not header_lines:
            raise
    rows: Rows = {}
    for number in range(header_lines, len(lines)):
        try:
            blanks = [""] * (number - header_lines)  # They keep the row's line number.
            rows |= _table(name, "\n".join([*lines[:header_lines], *blanks, lines[number]]))
        except InputError:
            problems.append(Problem(f"{name}, line {number + 1}", "it does not fit the header, so it is left out"))
    return rows


def _lines_to_header(name: str, lines: list[str]) -> int:
    for count in range(1, _MOST_TITLE_LINES):
        with suppress(InputError):
            _table(name, "\n".join(lines[:count]) + "\n")
            return count
    return 0


def _table(name: str, text: str) -> Rows:
    rows = read_rows(name, text, ("user", *_DATES), ("user",))
    if rows is None:
        raise InputError(f"{name}: no header; a watchlist has the columns user,{','.join(_DATES)}")
    return rows
