"""A workdir as the page and the commands see it: its people, sessions, alerts and cases."""

import threading
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow.compute as pc

from conro.console.desk.alerts import Alerts
from conro.console.desk.cases import CASE_GAP, Case, cases_of
from conro.console.desk.errors import NotFound
from conro.console.desk.watchlist import Problem, Watchlist, load_watchlist
from conro.console.preparation import Setup, parser_of
from conro.sessionizer.errors import ConroError
from conro.sessionizer.events import DAY
from conro.store.alerts.standing import Alert, Triage
from conro.store.files.locations import Changes, locate
from conro.store.sessions.index import Brief, Index
from conro.store.state.directory import DIRECTORY, known_directory
from conro.store.triage.cases import case_entries
from conro.store.triage.holds import holds
from conro.store.triage.pseudonyms import Pseudonyms
from conro.store.triage.suppressions import suppressions
from conro.store.triage.verdicts import Verdicts, decisions

#: A person who is in no directory and has no case is known by their sessions of the last so many stored days.
RECENT_DAYS = 120
#: What is usual for a person and their team is taken from so many days.
HABIT_DAYS = 28


class Desk:
    """All requests share one. Verdicts, suppressions and notes count at once, and the rest after a `refresh`."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.workdir = setup.workdir
        self.parser = setup.parser
        self.zone = ZoneInfo(setup.settings.timezone)
        self.index = Index(setup.workdir)
        self.alerts = Alerts(setup.workdir)
        self.refresh_fault = ""  # why the last refresh failed, if it did
        self._directory_file = Changes(self.workdir / "state", Path(DIRECTORY).name, lambda _: None)
        self._load_watchlist = lru_cache(1)(self._read_watchlist)
        self._users_by_handle: dict[str, str] = {}
        self._known_recent_users: list[str] = []
        self._recent_users_made_from: object = None
        self._grouping = threading.Lock()
        self._cases: list[Case] = []
        self._cases_made_from: object = None

    def refresh(self) -> None:
        self.index.refresh()
        self.alerts.refresh()
        if self._directory_file.look():
            self.parser = parser_of(self.setup.settings, known_directory(self.workdir))
            self._load_watchlist.cache_clear()
            self._users_by_handle = {}  # Somebody may have been erased.

    def warm_up(self) -> None:
        """Read the recent days ahead of the first page that needs them."""
        self.users()
        if span := self.index.span:
            self.index.totals([], span[1] - (HABIT_DAYS + 7) * DAY, span[1])

    def verdicts(self) -> Verdicts:
        return Verdicts(decisions(self.workdir))

    def watchlist(self) -> Watchlist:
        location = self.setup.watchlist()
        if not location:
            return Watchlist()
        status = locate(location).stat() if locate(location).exists() else None
        return self._load_watchlist(location, (status.st_mtime, status.st_size) if status else None)

    def watchlist_problems(self) -> list[Problem]:
        """Add to the file's problems the names that, where there is no directory, no recent session has."""
        watchlist = self.watchlist()
        if self.parser.names.directory.people or not watchlist.leavers or not self.index.span:
            return watchlist.problems
        known = self.users()
        since = self.index.span[1] - RECENT_DAYS * DAY
        return watchlist.problems + [
            Problem(watchlist.places[user], f"nobody of that name has had a session in {RECENT_DAYS} days", user)
            for user, leaver in watchlist.leavers.items()
            if user not in known and leaver.watched_until > since
        ]

    def cases(self, user: str | None = None) -> list[Case]:
        """Return all the cases or one person's, the most pressing first."""
        with self._grouping:
            given = decisions(self.workdir)
            rules = suppressions(self.workdir)
            entries = case_entries(self.workdir)
            leavers = self.watchlist().leavers
            made_from = self.alerts.version, given, rules, entries, leavers
            if made_from != self._cases_made_from:
                self._cases = cases_of(self.alerts.latest.values(), Triage(given, rules), given, entries, leavers)
                self._cases_made_from = made_from
            return [case for case in self._cases if user in (None, case.user)]

    def case(self, case_id: str) -> Case:
        cases = self.cases()
        found = next((case for case in cases if case.id == case_id.upper()), None)
        found = found or next((case for case in cases if case_id.upper() in case.ids), None)
        if not found:
            raise NotFound("there is no such case")
        return found

    def case_near(self, user: str, time: int) -> Case | None:
        """Return the case that a verdict or a note on that time would join."""
        near = [case for case in self.cases(user) if case.start - CASE_GAP <= time <= case.end + CASE_GAP]
        return min(near, key=lambda case: max(case.start - time, time - case.end), default=None)

    def case_of(self, start_of_id: str) -> tuple[Case, Alert]:
        alert_id = self.alerts.resolve(start_of_id)
        for case in self.cases(self.alerts.latest[alert_id]["unmapped"]["user"]):
            for alert in case.alerts:
                if alert.id == alert_id:
                    return case, alert
        raise NotFound("that alert was merged into one that is no longer stored")

    def session(self, key: str) -> Brief:
        """Find a session by the key that `session_key` gives."""
        start, _, session_id = key.partition("-")
        if start.isdecimal() and len(start) <= len(str(10**13)):
            for brief in self.index.having("session_id", session_id, int(start), int(start)):
                return brief
        raise NotFound("there is no such session; it may have expired, or have been cut again by late events")

    def about(self, user: str) -> dict[str, str]:
        return self.parser.names.directory.people.get(user, {})

    def users(self) -> set[str]:
        """Return everyone who is in the directory, has a case or a hold, or has had a session lately."""
        with_cases = (case.user for case in self.cases())
        return {*self.parser.names.directory.people, *with_cases, *holds(self.workdir), *self._recent_users()}

    def users_named(self, text: str, in_all_days: bool = False) -> list[str]:
        """Return the people with that account, alias or full name. `in_all_days` also finds a long-gone account."""
        account = self.parser.names.user(text)
        if account and (account in self.users() or (in_all_days and self.index.having("user", account))):
            return [account]
        words = _words_of(text)
        people = self.parser.names.directory.people
        return [user for user, row in people.items() if words and _words_of(row.get("name", "")) == words]

    @cached_property
    def pseudonyms(self) -> Pseudonyms:
        return Pseudonyms(self.workdir)

    def handle(self, user: str) -> str:
        """Return what stands for a person in addresses and forms, which must not give their name away."""
        handle = self.pseudonyms.handle(user)
        self._users_by_handle[handle] = user
        return handle

    def user_of(self, handle: str) -> str:
        user = self._users_by_handle.get(handle) or {self.handle(user): user for user in self.users()}.get(handle)
        if not user:
            raise NotFound("there is no such person; look them up under People")
        return user

    def when(self, time: int, form: str = "%a %Y-%m-%d %H:%M") -> str:
        """Spell a time in the organisation's own zone."""
        return datetime.fromtimestamp(time / 1000, self.zone).strftime(form)

    def end_of_day(self, time: int) -> int:
        day = self.when(time, "%F")
        return self.parser.calendar.span(day, day)[1]

    def _recent_users(self) -> list[str]:
        span = self.index.span
        if not span:
            return []
        users = self.index.between(span[1] - RECENT_DAYS * DAY, span[1])["user"]
        if self._recent_users_made_from != (span, len(users)):
            self._known_recent_users = pc.unique(users).to_pylist()
            self._recent_users_made_from = span, len(users)
        return self._known_recent_users

    def _read_watchlist(self, location: str, _version: object) -> Watchlist:
        try:
            return load_watchlist(location, self.parser)
        except (ConroError, OSError) as error:
            return Watchlist(problems=[Problem(location, "it cannot be read, so nobody is watched", str(error))])


def session_key(session_id: str, start: int) -> str:
    """Name a session together with its start, which says in which day's files it lies."""
    return f"{start}-{session_id}"


def _words_of(name: str) -> list[str]:
    """Make "Doe, Jane" and "jane doe" alike."""
    return sorted(name.casefold().replace(",", " ").split())
