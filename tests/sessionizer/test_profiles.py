"""A person's profile, and what a session finds in it."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.dates import Calendar
from conro.sessionizer.profiles import tokens
from conro.sessionizer.profiles.compared import SessionFacts
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.describe import baseline_days, describe, is_forgotten, rewound, unusual_events
from conro.sessionizer.profiles.destinations import Destinations, Exposure
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.profile import Profile
from conro.sessionizer.profiles.signals import NAMES
from tests.support import at, events, sessionize_all

USUAL = ["08:00 logon", "09:00 visit target=http://news.example/a", "17:00 logoff"]
NOBODY = Organisation()


def history(count, *more):
    return [events(*USUAL, *more, day=k // 5 * 7 + k % 5) for k in range(count)]


def last(*tables, organisation=NOBODY):
    return describe({}, sessionize_all(*tables), organisation)[0][-1:]


def excesses(session):
    return dict(zip(NAMES, Context.of(session).matrix("excess")[0].tolist(), strict=True))


def departed(session):
    return {name for name, excess in excesses(session).items() if excess > 0.5}


def found(session, name):
    return next(item for item in session["signals"][0].as_py() if item["name"] == name)


def words(session, mask):
    context = Context.of(session)
    return tokens.activities_of(context.tokens, context.token_bounds, mask).words(0)


@pytest.mark.parametrize(
    ("lines", "day", "signals"),
    [
        (USUAL, 98, set()),
        (USUAL, 400, set()),  # back from a long leave
        ([*USUAL, "10:00 visit target=http://new.example"], 98, set()),
        (USUAL, 103, {"odd_weekday"}),
        (["02:00 logon", "03:00 logoff"], 98, {"odd_hour"}),
        ([*USUAL, "02:00 sign_in outcome=1 pc="], 98, set()),
        ([*USUAL, "09:00 connect", "09:01 copy_to_drive target=x.EXE"], 98, {"drive_connections", "programs_to_drive"}),
        ([*USUAL, "09:00 file_delete target=/hr/a/1", "09:01 file_delete target=/hr/a/2"], 98, set()),
        ([*USUAL, "09:00 upload target=https://news.example/u amount=4000000000"], 98, {"uploads"}),
        ([*USUAL, "09:00 upload target=https://news.example/u amount=4000"], 98, set()),
        ([*USUAL, "09:00 upload target=https://www.dropbox.com/u amount=9000000"], 98, {"personal_uploads"}),
        ([*USUAL, "09:00 send sender=me@x target=me@gmail.com amount=9000000"], 98, {"personal_mail"}),
        ([*USUAL, "09:00 print amount=900 unit=1"], 98, {"printing"}),
        ([*USUAL, "09:00 export target=customers amount=90000 unit=2"], 98, {"records_taken"}),
        ([*USUAL, "09:00 forward sender=me@x destination=me@y.example"], 98, {"forwarding"}),
        ([*USUAL, *(f"09:0{n} sign_in outcome=1" for n in range(8))], 98, set()),
        ([*USUAL, *(f"09:0{n} sign_in outcome=1" for n in range(8)), "09:10 sign_in"], 98, {"failures_then_success"}),
    ],
)
def test_what_departs(lines, day, signals):
    assert departed(last(*history(70), events(*lines, day=day))) == signals


def test_a_newcomer_with_no_team_departs_from_nothing():
    assert departed(last(*history(2), events("02:00 logon pc=B", "02:10 connect pc=B", day=5))) == set()


def test_the_baseline_lags_behind_a_new_habit():
    habit = ["09:00 connect", *(f"09:00 visit target=http://jobs{k}.example" for k in range(4))]
    weeks = history(60) + history(120, *habit)[60:]
    assert departed(last(*weeks[:70])) == {"new_sites", "drive_connections"}
    assert departed(last(*weeks)) == set()


def test_a_trickle_adds_up_over_the_weeks():
    trickle = history(75, "09:00 upload target=https://files.example amount=15000000")[60:]
    assert excesses(last(*history(60), *trickle))["uploads"] > excesses(last(*history(60), trickle[0]))["uploads"] + 0.5


def test_a_quiet_session_does_not_echo_a_loud_one_of_the_same_day():
    loud = events("08:00 logon", "09:00 print amount=900 unit=1", "10:00 logoff", day=98)
    assert departed(last(*history(70), loud, events("16:00 logon", "16:30 print amount=2 unit=1", day=98))) == set()


def test_observed_and_usual_amounts():
    past = [events(*USUAL, *(f"09:0{n} connect" for n in range(1 + k % 2)), day=k) for k in range(54)]
    session = last(*past, events(*(f"09:0{n} connect" for n in range(4)), day=54))
    assert (session["recent_days"][0].as_py(), session["baseline_days"][0].as_py()) == (15, 40)
    item = found(session, "drive_connections")
    assert [item[name] for name in ("count", "days_reached", "usual_low", "usual_count")] == [4, 0, 1, 2]
    assert sorted(item["events"]) == [0, 1, 2, 3]


def test_activity_after_the_last_day():
    organisation = Organisation(people={"U1": {"left": "2024-02-01"}})
    assert departed(last(*history(20), events(*USUAL, day=31), organisation=organisation)) == set()
    assert departed(last(*history(20), events(*USUAL, day=35), organisation=organisation)) == {"after_last_day"}


def test_tokens_steps_and_unusual_events():
    night = ["02:00 logon", "02:01 connect", "02:02 copy_to_drive target=a.pdf", "02:03 visit target=http://x.example"]
    session = last(*history(30), events(*night, "02:04 visit target=http://x.example/b", day=42))
    assert words(session, tokens.PLAIN)[:4] == [
        "logon+after_hours",
        "connect+after_hours",
        "copy_to_drive+document",
        "visit",
    ]
    assert unusual_events(session).tolist() == [False, True, True, True, True]
    assert [(step["subject"], step["events"]) for step in session["steps"][0].as_py()][-1] == ("x.example", 2)


def test_working_hours_are_local():
    tokyo = Organisation(Calendar("Asia/Tokyo"))
    assert words(last(events("01:00 logon"), organisation=tokyo), tokens.PLAIN) == ["logon"]


@pytest.mark.parametrize(
    ("line", "domains", "name", "exposure"),
    [
        ("visit target=HTTPS://me@WWW.A.example:8080/x", (), "a.example", Exposure.OUTSIDE),
        ("visit target=a.example#b/c", (), "a.example", Exposure.OUTSIDE),
        ("visit target=https://cdn7.shop.co.uk/", (), "shop.co.uk", Exposure.OUTSIDE),
        ("visit target=https://rival.sharepoint.com/", (), "rival.sharepoint.com", Exposure.OUTSIDE),
        ("visit target=https://a.b.github.io/", (), "b.github.io", Exposure.OUTSIDE),
        ("visit target=http://10.1.2.3/", (), "10.1.2.3", Exposure.INSIDE),
        ("visit target=", (), "", Exposure.INSIDE),
        ("upload target=https://g.api.mega.nz/", (), "mega.nz", Exposure.PERSONAL),
        ("upload target=https://mega.nz.evil.example/", (), "evil.example", Exposure.OUTSIDE),
        ("upload target=https://wiki.x.example/", ("x.example",), "x.example", Exposure.INSIDE),
        ("upload target=https://dropbox.com/", (), "dropbox.com", Exposure.INSIDE),
        ("upload target=https://up.drop.example/", (), "drop.example", Exposure.PERSONAL),
        ("send sender=me@x target=a@X;b@y;c@z", (), "y", Exposure.OUTSIDE),
        ("send sender=me@x target=b@y;<Me@Gmail.com>", (), "me@gmail.com", Exposure.PERSONAL),
        ("send sender=me@x target=a@x", (), "", Exposure.INSIDE),
        ("send sender=me@home target=a@x;b@y;me@home", ("X", "y"), "home", Exposure.OUTSIDE),
        ("file_open target=/HR/Pay/2024/a.xls", (), "/HR/Pay", Exposure.INSIDE),
        (r"file_open target=\\fs\hr\pay\2024\a.xls", (), "fs/hr/pay", Exposure.INSIDE),
        ("file_open target=https://x.sharepoint.com/sites/hr/Docs/a", (), "x.sharepoint.com/sites/hr", Exposure.INSIDE),
        (r"file_open target=C:\Users\me\a.xls", (), "", Exposure.INSIDE),
        ("run target=/usr/bin/scp", (), "scp", Exposure.INSIDE),
    ],
)
def test_subjects(line, domains, name, exposure):
    listed = Destinations(sanctioned=("dropbox.com",), personal=("drop.example",))
    facts = SessionFacts(
        sessionize_all(events(f"09:00 {line}")), Organisation(mail_domains=domains, destinations=listed)
    )
    subject = facts.subjects.distinct[facts.subjects.code[0]]
    assert (subject.name, subject.exposure) == (name, exposure)


def test_a_profile_is_capped():
    crawl = [events(*(f"09:00 visit target=http://s{k}-{n}.example" for n in range(60)), day=k) for k in range(200)]
    assert len(describe({}, sessionize_all(*crawl), NOBODY)[1]["U1"]) < 110_000


def test_a_profile_holds_its_signals_by_name():
    """A profile that was stored before `printing` was declared, with another signal in its place, still opens."""
    profile = describe({}, sessionize_all(*history(40, "09:00 print amount=900 unit=1", "09:00 connect")), NOBODY)[1]
    stored = Profile.of(profile["U1"])
    older = stored._replace(names=stored.names.replace(b"printing", b"gone")).packed()
    today = sessionize_all(events(*USUAL, "09:00 print amount=900 unit=1", "09:00 connect", day=56))
    assert departed(describe(profile, today, NOBODY)[0]) == set()
    assert departed(describe({"U1": older}, today, NOBODY)[0]) == {"printing"}


def random_days(seed, count):
    random = np.random.default_rng(seed)
    choices = ["03:00 connect", "10:00 upload target=http://u.example amount=90000000"]
    choices += [f"11:00 visit target=s{k}" for k in range(5)]
    return sessionize_all(
        *(events("02:00 logon", *random.choice(choices, 3), "12:00 logoff", day=k) for k in range(count))
    )


@given(st.integers(0, 1000), st.sets(st.integers(1, 39), max_size=5))
def test_a_session_is_described_from_its_past_alone_in_any_batches(seed, cuts):
    sessions = random_days(seed, 40)
    profiles, parts = {}, []
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), 40], strict=True):
        part, profiles = describe(profiles, sessions[start:end], NOBODY)
        parts.append(part)
    whole, final = describe({}, sessions, NOBODY)
    assert pa.concat_tables(parts).equals(whole)
    assert profiles == final


@pytest.mark.parametrize("day", [0, 1, 30, 99, 100])
def test_a_rewound_profile_is_the_one_of_that_morning(day):
    sessions = random_days(day, 100)
    profile = describe({}, sessions, NOBODY)[1]["U1"]
    assert rewound(profile, at("13:00", day), NOBODY) == describe({}, sessions[:day], NOBODY)[1].get("U1", b"")
    assert baseline_days(profile) == 85
    assert not is_forgotten(profile, at("13:00", 499))
    assert is_forgotten(profile, at("13:00", 520))
