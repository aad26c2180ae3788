"""Random sequences of everything that can be done to a workdir, with the same promises checked after each step."""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from conro.console.demo.insiders import night_theft
from conro.console.demo.organisation import Plot, hire, live, write_logs
from conro.sessionizer.errors import ConroError
from conro.sessionizer.profiles.describe import baseline_days
from conro.store.sessions.expiry import Expiry
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.support import alerts_of, cert_rows, conro, copies, files_with, json_lines, night, profiles_of, stored

MARKER = "PRIVATE-WORDS"
FIRST_DAY, KNOWN_DAYS = datetime(2025, 1, 6), 36
DRIVERS = st.sampled_from(["backfill", "stream"])
#: A run is killed just before its so-manyth write, if it gets that far.
KILLS = st.none() | st.integers(0, 25)


class Killed(ConroError):
    pass


def killing_after(writes):
    """Every file is written under another name and then renamed, so a kill is a rename that never comes."""
    made, replace = count(), Path.replace

    def replace_or_die(path, target):
        if next(made) >= writes:
            raise Killed("killed")
        return replace(path, target)

    return patch.object(Path, "replace", replace_or_die)


def test_no_sequence_of_steps_loses_or_leaks_anything(company, tmp_path):
    records, _ = live(hire(3, seed=2), 110, [Plot(1, 28, night_theft), Plot(1, 45, night_theft)])
    records = [record for number, record in enumerate(records) if record.log != "http" or number % 10 == 0]

    def write_days(folder, first, end):
        start, stop = (FIRST_DAY + timedelta(days=day, hours=12) for day in (first, end))
        write_logs(folder, (record for record in records if start <= record.time < stop))
        return folder

    start = tmp_path / "start"
    conro("backfill", write_days(tmp_path / "known", -1, KNOWN_DAYS), "--workdir", start, "--model", company.reference)
    conro("models", "promote", company.reference, "--workdir", start)

    class Workdirs(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.folder = Path(tempfile.mkdtemp(dir=tmp_path))
            self.workdir = shutil.copytree(start, self.folder / "w")
            self.today, self.numbers = KNOWN_DAYS, count()
            self.variables = {"CONRO_REFIT_EVERY": "0", "CONRO_FIRST_FIT_SESSIONS": "50"}
            self.lines, self.verdicts, self.baselines, self.events = [], [], {}, set()

        def deliver(self, driver, logs, kill):
            """A run that is killed is started again, as its operator would."""
            moment = FIRST_DAY + timedelta(self.today - 1)
            cert_rows(logs, ("http", moment, "DEMO0000", "http://news.example/", MARKER))
            with (logs / "http.csv").open("a") as file:
                file.write(f'"{MARKER}, in a line that cannot be split\n')
            source = ["backfill", logs] if driver == "backfill" else ["stream", "--follow", logs, "--until-caught-up"]
            with patch.dict(os.environ, self.variables), ExitStack() as quickly:
                quickly.enter_context(patch("conro.pipeline.reading.reader.SETTLE_SECONDS", 0))
                if kill is not None:
                    with killing_after(kill), suppress(AssertionError):
                        conro(*source, "--workdir", self.workdir)
                    self.check_alerts_and_verdicts()
                account = conro(*source, "--workdir", self.workdir).out.splitlines()[0]
            assert " = " in account, account

        def new_folder(self):
            return self.folder / str(next(self.numbers))

        @rule(driver=DRIVERS, days=st.integers(1, 6), overlap=st.sampled_from([0, 0, 2, 40]), kill=KILLS)
        def go_on(self, driver, days, overlap, kill):
            logs = write_days(self.new_folder(), self.today - overlap, self.today + days)
            self.today += days
            self.deliver(driver, logs, kill)

        @rule(driver=DRIVERS, days_ago=st.sampled_from([1, 3, 20, 33]), files=st.sampled_from([0, 30]), kill=KILLS)
        def bring_late_events(self, driver, days_ago, files, kill):
            day = FIRST_DAY + timedelta(self.today - days_ago)
            visits = [
                ("http", day + timedelta(hours=2, minutes=k), "DEMO0002", "http://a.example/", "") for k in (7, 8)
            ]
            self.deliver(driver, cert_rows(self.new_folder(), *night(day), *copies(day, files), *visits), kill)

        @rule(which=st.integers(0, 9), verdict=st.sampled_from(["malicious", "benign", "unknown"]))
        def give_a_verdict(self, which, verdict):
            alerts = alerts_of(self.workdir)
            conro("label", verdict, alerts[which % len(alerts)].id, "--workdir", self.workdir)

        @rule(which=st.integers(0, 9))
        def suppress(self, which):
            alerts = alerts_of(self.workdir)
            alert = alerts[which % len(alerts)]
            arguments = "suppress", alert.id, "--workdir", self.workdir, "--until", "2025-12-31", "--why", "known"
            conro(*arguments, status=2 if alert.is_malicious else 0)

        @precondition(lambda self: "CONRO_RETENTION" not in self.variables)
        @rule()
        def set_a_retention(self):
            self.variables["CONRO_RETENTION"] = "14d"

        @rule()
        def refit(self):
            with patch.dict(os.environ, self.variables):
                conro("models", "refit", "--workdir", self.workdir)

        @invariant()
        def check_alerts_and_verdicts(self):
            lines, verdicts = json_lines(self.workdir, "alerts"), decisions(Workdir(self.workdir))
            assert all(line in lines for line in self.lines)
            assert all(verdict in verdicts for verdict in self.verdicts)
            assert not any(alert.is_malicious and alert.suppression for alert in alerts_of(self.workdir))
            self.lines, self.verdicts = lines, verdicts

        @invariant()
        def check_baselines(self):
            baselines = {user: baseline_days(profile) for user, profile in profiles_of(self.workdir).items()}
            assert all(baselines[user] >= days for user, days in self.baselines.items())
            self.baselines = baselines

        @invariant()
        def check_that_each_event_is_stored_once_until_it_expires(self):
            sessions = stored(self.workdir, "timeline", "closed").to_pylist()
            found = [(row["user"], event["time"], event["id"]) for row in sessions for event in row["timeline"]]
            assert len(found) == len(set(found))
            expired_before = Expiry.read(Workdir(self.workdir)).before / 1000
            still_open = (FIRST_DAY + timedelta(self.today - 2)).date()  # A late event can open a session again.
            gone = self.events - set(found)
            assert not [one for one in gone if expired_before <= one[1].timestamp() and one[1].date() < still_open]
            self.events |= set(found)

        @invariant()
        def check_that_no_content_is_kept(self):
            assert files_with(self.workdir, MARKER) == []

    budget = settings(
        max_examples=int(os.environ.get("CONRO_TEST_SEQUENCES", "6")),
        stateful_step_count=12,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # Each step takes a second, so shrinking a failure would take hours.
    )
    run_state_machine_as_test(Workdirs, settings=budget)
