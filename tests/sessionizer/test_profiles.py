import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.dates import Calendar
from conro.sessionizer.profiles import tokens
from conro.sessionizer.profiles.amounts import AMOUNTS
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.departures import SIGNALS
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.profiles.facts import Organisation, facts_of
from tests.support import events, sessionize_all

USUAL = ["08:00 logon", "09:00 visit target=http://news.example/a", "17:00 logoff"]


def history(count, *more):
    return [events(*USUAL, *more, day=k // 5 * 7 + k % 5) for k in range(count)]


def last(*tables, organisation=None):
    described, _ = describe({}, sessionize_all(*tables), organisation or Organisation())
    return Context.of(described[-1:])


def departed(context):
    return {name for name, value in zip(SIGNALS, context.departures()[0], strict=True) if value > 0.2}


def words(context, mask):
    return tokens.activities_of(context.tokens, context.token_bounds, mask).words(0)


@pytest.mark.parametrize(
    ("lines", "day", "signals"),
    [
        (USUAL, 98, set()),
        (USUAL, 400, set()),  # back from a long leave
        ([*USUAL, "10:00 visit target=http://new.example"], 98, set()),
        (USUAL, 103, {"odd_weekday"}),
        (["02:00 logon", "03:00 logoff"], 98, {"odd_hour"}),
        (
            [*USUAL, "09:00 connect", "09:01 copy_to_drive target=x.EXE"],
            98,
            {"drive_connections", "files_to_drive", "programs_to_drive"},
        ),
        (["08:00 logon pc=B", "09:00 connect pc=B"], 98, {"away", "drive_away", "drive_connections"}),
        ([*USUAL, "09:00 send sender=me@x target=a@y attachments=2"], 98, {"attachments_outside", "recipients"}),
    ],
)
def test_what_departs(lines, day, signals):
    assert departed(last(*history(70), events(*lines, day=day))) == signals


def test_a_newcomer_departs_from_nothing():
    assert departed(last(*history(2), events("02:00 logon pc=B", "02:10 connect pc=B", day=5))) == set()


def test_the_baseline_lags_behind_a_new_habit():
    habit = ["09:00 connect", *(f"09:00 visit target=http://jobs{k}.example" for k in range(4))]
    weeks = history(60) + history(120, *habit)[60:]
    assert departed(last(*weeks[:70])) == {"new_sites", "drive_connections"}
    assert last(*weeks[:70]).carried[0, SIGNALS.index("drive_connections")] > 1
    assert departed(last(*weeks)) == set()


def test_observed_and_usual_amounts():
    past = [events(*USUAL, *(f"09:0{n} connect" for n in range(1 + k % 2)), day=k) for k in range(54)]
    context = last(*past, events(*(f"09:0{n} connect" for n in range(4)), day=54))
    assert context.spans.tolist() == [[15, 40]]
    assert context.amounts[0, AMOUNTS.index("drive_connections")].tolist() == [4, 0, 1, 2]


def test_plain_and_context_tokens():
    night = ["02:00 logon", "02:01 connect", "02:02 copy_to_drive target=a.pdf", "02:03 visit target=http://x.example"]
    context = last(*history(30), events(*night, day=42))
    assert words(context, tokens.PLAIN) == [
        "logon+after_hours",
        "connect+after_hours",
        "copy_to_drive+document",
        "visit",
    ]
    assert words(context, tokens.IN_CONTEXT) == [
        "logon+odd_hour",
        *(f"{a}+odd_hour+new" for a in ("connect", "copy_to_drive", "visit")),
    ]


def test_working_hours_are_local():
    tokyo = Organisation(Calendar("Asia/Tokyo"))
    assert words(last(events("01:00 logon"), organisation=tokyo), tokens.PLAIN) == ["logon"]


@pytest.mark.parametrize(
    ("line", "domains", "site"),
    [
        ("visit target=HTTPS://me@WWW.A.example:8080/x", (), "a.example"),
        ("visit target=a.example#b", (), "a.example"),
        ("visit target=", (), None),
        ("send sender=me@x target=a@X;b@y;c@z", (), "@y"),
        ("send sender=me@x target=a@x", (), None),
        ("send sender=me@home target=a@x;b@y;me@home", ("X", "y"), "@home"),
    ],
)
def test_sites(line, domains, site):
    facts = facts_of(sessionize_all(events(f"09:00 {line}")), Organisation(mail_domains=domains))
    assert [*facts.sites, None][facts.site[0]] == site


def test_a_profile_is_capped():
    crawl = [events(*(f"09:00 visit target=http://s{k}-{n}.example" for n in range(60)), day=k) for k in range(200)]
    assert len(describe({}, sessionize_all(*crawl), Organisation())[1]["U1"]) < 110_000


@given(st.integers(0, 1000), st.sets(st.integers(1, 39), max_size=5))
def test_a_session_is_described_from_its_past_alone_in_any_batches(seed, cuts):
    random = np.random.default_rng(seed)
    choices = ["03:00 connect", "10:00 upload target=http://u.example", *(f"11:00 visit target=s{k}" for k in range(5))]
    sessions = sessionize_all(
        *(events("02:00 logon", *random.choice(choices, 3), "12:00 logoff", day=k) for k in range(40))
    )
    profiles, parts = {}, []
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), 40], strict=True):
        part, profiles = describe(profiles, sessions[start:end], Organisation())
        parts.append(part)
    whole, final = describe({}, sessions, Organisation())
    assert pa.concat_tables(parts).equals(whole)
    assert profiles == final
