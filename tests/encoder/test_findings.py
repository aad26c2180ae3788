"""What an alert says, and the part of its score that can only grow."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conro.encoder.conro.recipe import DEFAULT
from conro.encoder.scoring.explanation import explain
from conro.encoder.training.fitting import train
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.organisation import OrganisationHistory
from conro.sessionizer.progress import silently
from conro.store.alerts.findings import findings_of
from tests.sessionizer.test_organisation import DIRECTORY, TEAMS, described, working_day
from tests.support import at, events, sessionize_all

DOWNLOAD = "file_download target=/DEV/work/{0} id={0}"
THEFT = [f"10:{minute:02} upload target=https://mega.nz/{minute} amount=80000000" for minute in range(25)]


@pytest.fixture(scope="module")
def past():
    return pa.concat_tables(
        working_day(user, day, *(f"11:00 {DOWNLOAD.format(k)}" for k in range(day % 6)))
        for user in TEAMS
        for day in range(40)
    )


@pytest.fixture(scope="module")
def detector(past):
    sessions = describe({}, sessionize_all(OrganisationHistory({}, DIRECTORY).stamp(past)), DIRECTORY)[0]
    unlabelled = sessions.append_column("verdict", pa.array(np.zeros(len(sessions), np.uint8)))
    return train(unlabelled, DEFAULT, 0.001, 0, silently).detector


def finding_on(session, detector, organisation=DIRECTORY):
    scored = detector.score(session).append_column("model", [["m"]])
    return findings_of(scored, explain(detector.scorer, scored, organisation), [None], detector.threshold)[0]


def test_a_loud_theft_leads_with_what_mattered_and_leaves_no_echo(past, detector):
    gathering = working_day("DEV1", 40, *(f"11:00 {DOWNLOAD.format(k)}" for k in range(600)))
    after = [working_day("DEV1", day, f"11:00 {DOWNLOAD.format(0)}") for day in (42, 43)]
    sessions = described("DEV1", past, gathering, working_day("DEV1", 41, *THEFT), *after)
    finding = finding_on(sessions[-3:-2], detector)
    assert "2.0 GB in 25 uploads to mega.nz (personal storage), which nobody else uses" in finding["message"]
    assert "a day after 600 downloads (usually 0 to 5 a day)" in finding["message"]
    assert finding["severity"] == "High"
    assert finding["unmapped"]["rarity"] <= len(TEAMS) * 40
    assert finding["unmapped"]["signals"]["personal_uploads"]["amount"] == pytest.approx(2e9)
    assert sum(one["weight"] for one in finding["unmapped"]["signals"].values()) == pytest.approx(
        finding["unmapped"]["score"], abs=0.05
    )
    assert finding["finding_info"]["attacks"][0]["sub_technique"]["uid"] == "T1567.002"
    assert not any(detector.score(sessions[-2:])["alert"].to_pylist())


def test_a_borrowed_account_names_the_likely_borrower(past, detector):
    lines = ["17:10 logon", *(f"17:15 {DOWNLOAD.format(k)}" for k in range(30)), "17:20 logoff"]
    borrowed = events(*(f"{line} pc=HR3" for line in lines), day=39, user="DEV1")
    finding = finding_on(described("DEV1", past, borrowed)[-1:], detector)
    assert finding["unmapped"]["likely_borrower"] == "HR3"
    assert "on HR3 15 minutes after its usual user, HR3, who may have borrowed it" in finding["message"]
    assert "used on HR3 10 minutes after its usual user" in finding["finding_info"]["desc"]


def test_collecting_data_on_a_colleagues_host_hours_after_they_left_names_them_too(past, detector):
    from_the_cloud = (f"19:35 {DOWNLOAD.format(k)} pc=" for k in range(15))
    borrowed = events("19:30 logon pc=HR3", *from_the_cloud, "19:50 logoff pc=HR3", day=39, user="DEV1")
    finding = finding_on(described("DEV1", past, borrowed)[-1:], detector)
    assert finding["unmapped"]["score"] > detector.threshold
    assert finding["unmapped"]["likely_borrower"] == "HR3"
    assert "read or took 15 files or records on HR3 2 hours after its usual user" in finding["message"]


def test_a_first_large_copy_to_a_drive_alerts_at_once_and_leads_with_the_files(past, detector):
    copies = (f"11:01 copy_to_drive target=E:/{k}.doc" for k in range(300))
    session = described("DEV1", past, working_day("DEV1", 40, "11:00 connect", *copies))[-1:]
    assert detector.score(session)["firm_score"][0].as_py() > detector.threshold
    assert finding_on(session, detector)["unmapped"]["reasons"][0]["observed"] == "300 files copied to a drive"


def test_a_leavers_threshold_is_lower_only_once_notice_is_given(past, detector):
    def score(notice_day):
        organisation = Organisation(people=DIRECTORY.people, leavers={"DEV1": (at("00:00", notice_day), None)})
        session = described("DEV1", past, working_day("DEV1", 40, THEFT[0]), organisation=organisation)[-1:]
        return detector.score(session)["firm_score"][0].as_py()

    assert score(35) == pytest.approx(1.25 * score(45), rel=0.02)


@pytest.fixture(scope="module")
def morning(past):
    history = OrganisationHistory({}, DIRECTORY)
    stamped = history.stamp(pa.concat_tables([past, working_day("DEV1", 40, *THEFT[:2])]))
    return history.take_changes(), describe({}, sessionize_all(stamped), DIRECTORY)[1]


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_firm_score_only_grows_as_a_session_does(morning, detector, seed):
    entries, profiles = morning
    random = np.random.default_rng(seed)
    acts = ["connect target=D", "copy_to_drive target=E:/a.xls amount=9000000", "file_download target=/HR/work/a.xls"]
    acts += ["file_open target=/DEV/work/b", "upload target=mega.nz amount=5000000", "visit target=s.example"]
    acts += ["sign_in country=BR", "sign_in country=IE", "sign_in outcome=1", "print amount=70 unit=1"]
    lines = [f"{18 + k // 6}:{k % 6}0 {act} pc=DEV1" for k, act in enumerate(random.choice(acts, 20))]
    stamped = OrganisationHistory(entries, DIRECTORY).stamp(events(*lines, day=41, user="DEV1"))
    so_far = [describe(profiles, sessionize_all(stamped[:count]), DIRECTORY)[0] for count in range(1, len(lines) + 1)]
    scored = detector.score(pa.concat_tables(so_far))
    firm = scored["firm_score"].to_numpy()
    assert np.diff(firm).min() >= -1e-6
    assert firm[-1] > firm[0]
    assert (firm <= scored["score"].to_numpy()).all()
