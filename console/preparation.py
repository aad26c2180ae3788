"""From a workdir and its settings to the job that the pipeline takes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conro.console.settings import FIXED, Settings, load_settings
from conro.console.terminal import note, say
from conro.pipeline.account import Account
from conro.pipeline.job import Job, Learning
from conro.sessionizer.archive import Archive
from conro.sessionizer.dates import Calendar
from conro.sessionizer.facts import Organisation
from conro.sessionizer.parser import Parser
from conro.sessionizer.sessions import SessionRules
from conro.store.addresses import known_addresses
from conro.store.models import add_model, choose_model
from conro.store.workdir import Workdir


@dataclass(frozen=True)
class Setup:
    workdir: Workdir
    settings: Settings

    @classmethod
    def of(cls, location: str, config: Path | None = None, **flags: Any) -> "Setup":
        workdir = Workdir.at(location)
        return cls(workdir, load_settings(config, workdir.settings(), **flags))

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.settings.timezone, self.settings.day_first)

    @property
    def parser(self) -> Parser:
        return Parser(self.calendar, known_addresses(self.workdir))

    def learning(self, lockstep: bool = False) -> Learning:
        s = self.settings
        return Learning(
            s.refit_every, lockstep, s.refit_timeout, s.alert_budget, s.first_fit_sessions, s.first_fit_days
        )

    def job(self) -> Job:
        """Makes the workdir if there is none."""
        settings = self.settings
        self.workdir.prepare(settings.to_record(), FIXED)
        rules = SessionRules(settings.idle_timeout, settings.longest_session)
        organisation = Organisation(self.calendar, tuple(settings.mail_domains))
        return Job(
            self.workdir, shards=settings.shards, rules=rules, organisation=organisation, retention=settings.retention
        )

    def scoring_job(self, model: str | None) -> Job:
        bundle = choose_model(self.workdir, model)
        job = replace(self.job(), model=bundle.name)
        add_model(self.workdir, bundle)  # a stored session names its model, so the model stays beside it
        return job

    def close_account(self, account: Account, archive: Archive | None = None) -> None:
        if archive and archive.missing_logs:
            note(f"{archive.location} has no {' or '.join(archive.missing_logs)} log; going by the others")
        if account.rejected:
            note(f"the rejected records are in {self.workdir / 'rejects'}, each with its place and reason")
        say(str(account))
        if not account.balanced:
            note("the account does not add up: a cluster counts again what it repeats after a fault")
