"""A workdir as an analyst sees it."""

from datetime import datetime
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo

from conro.console.desk.cases import Case, cases_of
from conro.console.desk.watchlist import Leaver, read_watchlist
from conro.console.preparation import Setup, parser_of
from conro.sessionizer.errors import InputError
from conro.store.alerts.standing import Alert, Triage
from conro.store.files.locations import Changes
from conro.store.sessions.index import Index
from conro.store.state.directory import DIRECTORY, known_directory
from conro.store.triage.verdicts import Verdicts, decisions


class Desk:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.workdir, self.index = setup, setup.workdir, Index(setup.workdir)
        self.zone, self.parser = ZoneInfo(setup.settings.timezone), setup.parser
        self._directory_file = Changes(
            self.workdir / "state", Path(DIRECTORY).name, lambda _: known_directory(self.workdir)
        )
        self._leavers = lru_cache(1)(lambda location, _version: read_watchlist(location, self.parser))

    def refresh(self) -> None:
        self.index.refresh()
        for directory in filter(None, self._directory_file.look().values()):
            self.parser = parser_of(self.setup.settings, directory)

    def verdicts(self) -> Verdicts:
        return Verdicts(decisions(self.workdir))

    def leavers(self) -> dict[str, Leaver]:
        if not (location := self.setup.watchlist()):
            return {}
        return self._leavers(location, Path(location).stat().st_mtime_ns if Path(location).exists() else None)

    def cases(self, user: str | None = None) -> list[Case]:
        """As of this moment: a verdict counts at once."""
        findings = (one for one in self.index.alerts.values() if user in (None, one["unmapped"]["user"]))
        return cases_of(findings, Triage.of(self.workdir), self.leavers())

    def case_of(self, alert_id: str) -> tuple[Case, Alert]:
        if not (finding := self.index.alerts.get(alert_id)):
            raise InputError("there is no such alert")
        while "merged_into" in finding["unmapped"]:
            finding = self.index.alerts[alert_id := finding["unmapped"]["merged_into"]]
        cases = self.cases(finding["unmapped"]["user"])
        return next((case, alert) for case in cases for alert in case.alerts if alert.id == alert_id)

    def about(self, user: str) -> dict[str, str]:
        return self.parser.names.directory.people.get(user, {})

    def when(self, time: int, form: str = "%a %Y-%m-%d %H:%M") -> str:
        """In the organisation's own zone."""
        return datetime.fromtimestamp(time / 1000, self.zone).strftime(form)
