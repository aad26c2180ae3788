"""What the directory and the watchlist say of a person: their team, and when they move or leave."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from conro.sessionizer.dates import Calendar
from conro.sessionizer.events import DAY, END_OF_TIME
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.subjects import key_of

#: Fewer people than this are no sample of what is usual.
SMALLEST_TEAM = 4
#: A leaver with only one known date is watched for this long before their last day, or after their notice.
DAYS_BEFORE_LAST, DAYS_AFTER_NOTICE = 30, 90


class Leaving(NamedTuple):
    watched_from: int = END_OF_TIME
    watched_until: int = END_OF_TIME
    gone_from: int = END_OF_TIME  # the end of the last day


def teams_of(organisation: Organisation) -> dict[str, tuple[int, int]]:
    """Return, for each user whose department is large enough, its key and the time since which they belong to it."""
    departments = {
        user: (row.get("department") or row.get("team", "")).strip().lower()
        for user, row in organisation.people.items()
    }
    sizes = Counter(departments.values())
    return {
        user: (key_of(f"department {department}"), _date(organisation, user, "moved") or 0)
        for user, department in departments.items()
        if department and sizes[department] >= SMALLEST_TEAM
    }


def leaving_of(user: str, organisation: Organisation) -> Leaving:
    notice, last_day = organisation.leavers.get(user, (None, None))
    last_day = last_day or _date(organisation, user, "left")
    if last_day and last_day < (_date(organisation, user, "joined") or 0):  # They have been hired again.
        return Leaving()
    if last_day:
        return Leaving(notice or last_day - DAYS_BEFORE_LAST * DAY, END_OF_TIME, last_day + DAY)
    return Leaving(notice, notice + DAYS_AFTER_NOTICE * DAY) if notice else Leaving()


def _date(organisation: Organisation, user: str, column: str) -> int | None:
    text = organisation.people.get(user, {}).get(column)
    return _moment(text, organisation.calendar) if text else None


@lru_cache(maxsize=1 << 14)
def _moment(text: str, calendar: Calendar) -> int:
    return calendar.moment(text)
