import csv
import re
from collections import Counter, defaultdict
from datetime import datetime

import pytest

from conro.console.demo.modern.company import FEWEST_DAYS, FEWEST_PEOPLE, LIVE_START, LOOKALIKES, make_company
from conro.console.demo.modern.folder import write_company
from conro.console.demo.modern.incidents import INCIDENTS
from conro.console.demo.modern.outcome import ORDINARY, judge
from conro.console.preparation import parser_of
from conro.console.settings import load_settings
from conro.sessionizer.actions import AT_SCREEN, Action
from conro.sessionizer.events import Outcome
from conro.sessionizer.identity.directory import find_directory
from conro.store.alerts.log import all_alerts
from conro.store.workdir import Workdir
from tests.support import conro, read_archive, refused

SMALLEST_UPLOAD = 256 * 1024


@pytest.fixture(scope="module")
def small():
    return make_company(FEWEST_PEOPLE, FEWEST_DAYS, seed=1)


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    write_company(small, folder)
    return folder


def test_a_seed_fixes_every_byte(folder, tmp_path):
    def contents(root):
        return {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}

    write_company(make_company(FEWEST_PEOPLE, FEWEST_DAYS, seed=1), tmp_path / "same")
    write_company(make_company(FEWEST_PEOPLE, FEWEST_DAYS, seed=2), tmp_path / "other")
    assert contents(tmp_path / "same") == contents(folder) != contents(tmp_path / "other")


@pytest.mark.parametrize("seed", range(3))
def test_every_episode_happens_in_the_live_weeks_and_no_incident_before(seed):
    company = make_company(FEWEST_PEOPLE + 3 * seed, FEWEST_DAYS + seed, seed)
    assert min(window.start for window in company.incidents) > LIVE_START
    assert {window.episode for window in company.incidents} == set(INCIDENTS)
    assert {window.episode for window in company.lookalikes if window.start > LIVE_START} == set(LOOKALIKES)
    assert len({window.account for window in company.incidents}) == len(INCIDENTS)


def test_too_small_a_company_is_refused():
    with pytest.raises(ValueError, match="at least 40 people"):
        make_company(people=12)


def test_a_locked_laptop_does_nothing_but_call_sites(small):
    is_in_use = defaultdict(bool)
    unattended = Counter()
    for record in small.records:
        seat = record.sitting.laptop, record.sitting.account
        if record.action in AT_SCREEN:
            is_in_use[seat] = record.action in (Action.LOGON, Action.UNLOCK)
        elif record.sitting.laptop and not is_in_use[seat]:
            unattended[record.action] += 1
    assert list(unattended) == [Action.VISIT]


def test_conro_reads_all_that_was_done_with_no_mapping(small, folder):
    parser = parser_of(load_settings(folder / "conro.toml"), find_directory(str(folder / "history")))
    events, rejects, archive = read_archive(folder / "live", parser)
    assert not rejects
    assert not archive.unread

    def as_read(record):
        is_small_upload = record.action == Action.UPLOAD and record.amount < SMALLEST_UPLOAD
        user = "" if record.action == Action.CONNECT else record.sitting.account.user.upper()
        return user, int(record.time), Action.VISIT if is_small_upload else record.action, record.failed

    read = {
        (event["user"], event["time"].timestamp(), event["action"], event["outcome"] == Outcome.FAILURE): event
        for event in events.select(["user", "time", "action", "outcome", "amount", "country"]).to_pylist()
    }
    live = [record for record in small.records if record.time >= LIVE_START]
    assert set(read) == set(map(as_read, live))
    acts_in_second = Counter(map(as_read, live))
    for record in live:
        event = read[as_read(record)]
        has_amount = record.action in (Action.UPLOAD, Action.FILE_DOWNLOAD, Action.SEND, Action.PRINT)
        if has_amount and acts_in_second[as_read(record)] == 1:
            assert event["amount"] == record.amount
        if record.action == Action.SIGN_IN:
            assert event["country"] == record.sitting.place.country


def test_the_labels_list_the_incidents(small, folder):
    with (folder / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["user"], datetime.fromisoformat(row["end"]).timestamp(), row["scenario"]) for row in rows] == [
        (window.account.user, int(window.end), window.episode.name) for window in small.incidents
    ]


def test_an_alert_is_true_only_on_the_account_and_at_the_time_of_an_incident(small):
    def alert(user, time, **about):
        return {"start_time": int(time * 1000), "end_time": int(time * 1000), "unmapped": {"user": user, **about}}

    theft = small.incidents[0]
    thief = theft.account.user.upper()
    clean_up = next(window for window in small.lookalikes if window.episode.name == "a clean-up")
    alerts = [
        alert(thief, theft.start),
        alert(thief, theft.end, closed_as="withdrawn"),
        alert(thief, LIVE_START - 60),
        alert(thief, LIVE_START + 60),
        alert("host:LT-0001", theft.start),
        alert(clean_up.account.user.upper(), clean_up.end),
    ]
    outcome = judge(small, alerts)
    assert outcome.caught == [theft.episode.name]
    assert outcome.incidents[theft.episode.name] == alerts[:1]
    causes = {name: found for name, found in outcome.false_alerts.items() if found}
    assert causes == {ORDINARY: alerts[3:5], "a clean-up": alerts[5:]}
    assert outcome.false_rate == 3000 / small.person_days


def test_the_demo_reports_the_alerts_that_it_stored(tmp_path):
    # The company is a test of detection, so this asks for no good result, lest someone change the company to get one.
    workdir = tmp_path / "w"
    out = conro("demo", "--workdir", workdir).out
    outcome = judge(make_company(), all_alerts(Workdir(workdir)).values())
    assert outcome.caught
    assert re.findall(r"^Caught: (.+?)\.", out, re.MULTILINE) == outcome.caught
    assert re.findall(r"^MISSED: (.+?)\.", out, re.MULTILINE) == outcome.missed
    assert f"False alerts: {outcome.false_count} in {outcome.person_days:,} person-days" in out
    assert not list(workdir.glob("rejects/**/*.jsonl"))
    for command in re.findall(r" conro ((?:tail|evaluate) .*)", out):
        assert conro(*command.split()).out
    assert "not empty" in refused("demo", "--workdir", workdir)
