"""People who are leaving. Their alerts go up the queue; no score changes."""

from dataclasses import dataclass

import pyarrow as pa

from conro.sessionizer.errors import InputError, as_input_error
from conro.sessionizer.events import DAY
from conro.sessionizer.files.small_tables import read_rows, read_text
from conro.sessionizer.files.unpacking import walk
from conro.sessionizer.reading.parser import Parser

#: Data mostly leaves in the weeks before someone gives notice, and until their access has ended.
DAYS_BEFORE, DAYS_AFTER = 30, 7
_DATES = ("notice_given", "last_day")


@dataclass(frozen=True)
class Leaver:
    notice_given: int | None
    last_day: int | None

    def is_watched_at(self, time: int) -> bool:
        first = self.notice_given or self.last_day or 0
        return first - DAYS_BEFORE * DAY <= time < (self.last_day or first + 90 * DAY) + (DAYS_AFTER + 1) * DAY


def read_watchlist(location: str, parser: Parser) -> dict[str, Leaver]:
    leavers = {}
    for name, stream in walk(location, location.endswith):
        if (rows := read_rows(name, read_text(name, stream), ("user", *_DATES), ("user",))) is None:
            raise InputError(f"{name}: no header; a watchlist has the columns user,{','.join(_DATES)}")
        dates = pa.array([row.get(column, "") for row in rows.values() for column in _DATES], pa.string())
        calendar = parser.calendar.settled_by(dates)
        for place, row in rows.items():
            with as_input_error(place):
                notice, last = (calendar.moment(row[column]) if row.get(column) else None for column in _DATES)
            if not (user := parser.names.user(row["user"])) or not (notice or last):
                raise InputError(f"{place}: a row needs a user, and one date or both")
            leavers[user] = Leaver(notice, last)
    return leavers
