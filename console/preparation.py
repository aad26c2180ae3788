"""From a workdir and its settings to the job that the pipeline takes."""

import getpass
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from conro.console.desk.watchlist import read_watchlist
from conro.console.naming import calendar_of, directory_of, names_of, person
from conro.console.settings import FIXED, Settings, load_settings
from conro.console.settings.rules import read_rules
from conro.console.terminal import note, say
from conro.console.workdirs import open_workdir
from conro.pipeline.account import Account
from conro.pipeline.job import Job, Learning
from conro.sessionizer.dates import Calendar
from conro.sessionizer.files.unpacking import is_tar
from conro.sessionizer.identity.directory import Directory, find_directory
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.parser import Parser
from conro.sessionizer.reading.privacy import DroppedSites
from conro.sessionizer.sessions.cutting import SessionRules
from conro.store.files.locations import locate
from conro.store.models.bundles import add_model, choose_model
from conro.store.state.directory import DIRECTORY, known_directory, remember_directory, remember_leavers
from conro.store.triage.rules import Rule, store_rules
from conro.store.workdir import Workdir


def parser_of(settings: Settings, known: Directory) -> Parser:
    names, dropped = names_of(settings, directory_of(settings, known)), DroppedSites(tuple(settings.drop_sites))
    return Parser(calendar_of(settings), names, settings.formats(), dropped)


def archive_of(settings: Settings, parser: Parser, location: str) -> Archive:
    return Archive(location, parser, has_directory=bool(settings.directory))


def remark_on_mappings(archive: Archive) -> None:
    for log, shipped in archive.shipped_instead.items():
        note(f"conro knows the records of logs.{log} as {shipped}, and may read more of them without that setting")


def remark_on(archive: Archive) -> None:
    remark_on_mappings(archive)
    if archive.missing_logs:
        note(f"{archive.location} has no {' or '.join(archive.missing_logs)} log; going by the others")
    if unread := archive.unread:
        others = f" and {len(unread) - 1} more" if len(unread) > 1 else ""
        note(f"not read, being of no known log: {unread[0]}{others}; see `conro check`")
    if all(archive.assumes_month_first.values()):
        note("no date shows whether the day or the month comes first; CERT's order was taken, unless you set day_first")


@dataclass(frozen=True)
class Setup:
    workdir: Workdir
    settings: Settings
    config: Path | None = None  # the file that the settings came from

    @classmethod
    def of(cls, location: str, config: Path | None = None, **flags: Any) -> "Setup":
        workdir = open_workdir(location)
        return cls(workdir, load_settings(config, workdir.settings(), **flags), config)

    @classmethod
    def existing(cls, location: str, config: Path | None = None, **flags: Any) -> "Setup":
        Workdir.existing(location)
        return cls.of(location, config, **flags)

    @property
    def calendar(self) -> Calendar:
        return calendar_of(self.settings)

    @cached_property
    def parser(self) -> Parser:
        return parser_of(self.settings, known_directory(self.workdir))

    def person(self, name: str) -> str:
        return person(self.parser.names, name)

    def archive(self, location: str) -> Archive:
        return archive_of(self.settings, self.parser, location)

    def labels(self, location: str, archive: str | None = None) -> Labels:
        """Read labels, resolving their names as those of the archive's logs will be."""
        parser = self.parser
        if archive and not self.settings.directory and not is_tar(archive):
            parser = parser.knowing(find_directory(archive))
        return read_labels(location, self.calendar, parser.names)

    def learning(self, lockstep: bool = False) -> Learning:
        s = self.settings
        return Learning(
            s.refit_every, lockstep, s.refit_timeout, s.alert_budget, s.first_fit_sessions, s.first_fit_days
        )

    def job(self) -> Job:
        """Make the workdir if there is none, record the settings in it, and return the job."""
        self.rules()  # A wrong rule is refused before anything is written.
        self.workdir.prepare(self.settings.to_record(), FIXED)
        if self.settings.directory:
            remember_directory(self.workdir, self.parser.names.directory)
        self.share_rules_and_watchlist()
        return self.unprepared_job()

    def share_rules_and_watchlist(self) -> None:
        """Copy them to the workdir, where every worker reads them."""
        rules = self.rules()
        if location := self.watchlist():
            leavers = read_watchlist(location, self.parser)
            remember_leavers(self.workdir, {user: (one.notice_given, one.last_day) for user, one in leavers.items()})
        for change in store_rules(self.workdir, rules, getpass.getuser()) if rules is not None else ():
            note(change)

    def rules(self) -> list[Rule] | None:
        """Return the rules of the settings, or None if those have no table of rules."""
        return None if self.settings.rules is None else read_rules(self.settings.rules, self.config)

    def watchlist(self) -> str | None:
        """Return the location of the watchlist: the setting's, or else the workdir's own watchlist.csv."""
        own = self.workdir / "watchlist.csv"
        return self.settings.watchlist or (str(own) if own.exists() else None)

    def unprepared_job(self) -> Job:
        settings = self.settings
        rules = SessionRules(settings.idle_timeout, settings.longest_session, settings.implicit_timeout)
        organisation = settings.organisation()
        names = names_of(settings, Directory())
        return Job(
            self.workdir,
            "",
            settings.shards,
            rules,
            organisation,
            settings.retention,
            settings.alert_retention,
            names=names,
        )

    def scoring_job(self, model: str | None) -> Job:
        bundle = choose_model(self.workdir, model)
        job = replace(self.job(), model=bundle.name)
        add_model(self.workdir, bundle)  # a stored session names its model, so the model stays beside it
        if model and not known_directory(self.workdir):
            self._take_directory_of(model)
        return job

    def _take_directory_of(self, model: str) -> None:
        """A model's threshold was set with its workdir's teams known, so a workdir with none takes its directory."""
        root = locate(model)
        if (root / DIRECTORY).exists():
            remember_directory(self.workdir, known_directory(Workdir(root)))
            vars(self).pop("parser", None)  # It must be made again, with those names.
            note(f"this workdir had no directory of people, so it takes that of {model}")

    def close_account(self, account: Account, archive: Archive | None = None) -> None:
        if archive:
            remark_on(archive)
        if account.inferred:
            note(f"{account.inferred:,} events named no user, and went to whoever was logged on there")
        if account.rescored_people:
            note(
                f"{account.late:,} events joined time that had been scored, so the sessions of "
                f"{account.rescored_people:,} people were scored again from there on"
            )
        if account.expired:
            note(f"{account.expired:,} events are older than what the retention keeps; a new workdir can take them")
        if account.ambiguous:
            note(f"{account.ambiguous:,} events are stored under their host, where several people were logged on")
        if account.unclaimed:
            note(f"{account.unclaimed:,} events are stored under their host, which was locked or had nobody logged on")
        if account.rejected:
            note(f"the rejected records are in {self.workdir / 'rejects'}, each with its place and reason")
        say(str(account))
        if not account.balanced:
            note("the account does not add up: a cluster counts again what it repeats after a fault")
