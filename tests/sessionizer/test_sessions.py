from datetime import timedelta

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import END_OF_TIME, HOUR, no_events
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.table import events_of, sessionize
from tests.support import at, events, sessionize_all


def shape(sessions, *names):
    return list(zip(*(sessions[name].to_pylist() for name in names), strict=True))


def test_unlock_stays_in_the_session():
    # 08:00    09:10    13:00    17:00
    # Logon ── visit ── Logon ── Logoff
    sessions = sessionize_all(events("08:00 logon", "09:10 visit", "13:00 logon", "17:00 logoff"))
    assert shape(sessions, "events", "close_reason", "implicit") == [(4, "logoff", False)]


def test_each_host_has_its_own_session():
    # A: 08:00 ─────────────── 17:00
    # B:        10:00 ─ 11:00
    sessions = sessionize_all(events("08:00 logon", "10:00 logon pc=B", "11:00 logoff pc=B", "17:00 logoff"))
    assert shape(sessions, "pc", "events") == [("B", 2), ("A", 2)]


def test_sixteen_idle_hours_close_a_session():
    # 08:00    09:00          01:00   02:00
    # Logon ── visit ┄┄┄┄┄┄┄┄ closed  visit
    sessions = sessionize_all(events("08:00 logon", "09:00 visit", "26:00 visit"))
    assert shape(sessions, "events", "close_reason", "implicit") == [(2, "idle", False), (1, "idle", True)]
    assert millis(sessions["closed"])[0] == at("25:00")


def test_a_session_that_never_ends_is_cut_each_day():
    sessions = sessionize_all(events("00:00 logon", *(f"{hour}:30 visit" for hour in range(30))))
    assert shape(sessions, "events", "close_reason") == [(25, "too long"), (6, "idle")]


def test_a_huge_session_is_cut():
    sessions = sessionize_all(events(*(f"08:0{k} visit" for k in range(5))), most_events=3)
    assert shape(sessions, "events", "close_reason") == [(3, "too many events"), (2, "idle")]


def test_a_logon_ends_stray_activity():
    # 06:00 │ 08:00    17:00
    # visit │ Logon ── Logoff
    sessions = sessionize_all(events("06:00 visit", "08:00 logon", "17:00 logoff"))
    assert shape(sessions, "events", "close_reason", "implicit") == [(1, "logon", True), (2, "logoff", False)]


def test_an_event_with_no_host_joins_the_latest_active_open_session():
    # A: 08:00 ───────────────────────────── 12:00 mail ── 17:00
    # B:        10:00 ─ 10:30 mail ─ 11:00
    on_b = ["10:00 logon pc=B", "10:30 send pc=", "10:40 send pc=", "11:00 logoff pc=B"]
    sessions = sessionize_all(events("08:00 logon", *on_b, "12:00 send pc=", "17:00 logoff", "18:00 send pc="))
    assert shape(sessions, "pc", "events") == [("B", 4), ("A", 3), ("", 1)]


def test_at_equal_times_logon_is_first_and_logoff_last():
    sessions = sessionize_all(events("08:00 logoff", "08:00 logoff id=2", "08:00 visit", "08:00 logon"))
    assert events_of(sessions)["action"].to_pylist() == [Action.LOGON, Action.VISIT, Action.LOGOFF, Action.LOGOFF]
    assert len(sessions) == 1


def test_a_duplicate_matches_in_every_field():
    table = events("08:00 visit id=1", "08:00 visit id=1", "08:00 visit id=2", "08:00 visit id=1 target=x")
    step = sessionize(no_events(), table, END_OF_TIME, SessionRules())
    assert (step.duplicates, step.sessions["events"].to_pylist()) == (1, [3])


def test_nothing_closes_until_the_watermark_has_passed():
    table = events("08:00 logon", "17:00 logoff")
    step = sessionize(no_events(), table, at("17:00"), SessionRules())
    assert (len(step.sessions), len(step.state), len(step.open)) == (0, 2, 1)
    assert len(sessionize(step.state, no_events(), at("17:00") + 1, SessionRules()).sessions) == 1


def test_activity_with_no_logon_is_cut_by_a_night():
    days = [
        events("08:00 visit pc=", "11:30 send pc=", "15:00 visit pc=", "18:00 visit pc=", day=day) for day in (0, 1)
    ]
    assert sessionize_all(*days)["events"].to_pylist() == [4, 4]


def test_leaving_a_cloud_service_does_not_end_the_session_at_the_desk():
    # 08:00    09:00          10:00           17:00
    # Logon ── cloud logon ── cloud logoff ── Logoff
    sessions = sessionize_all(events("08:00 logon", "09:00 logon pc=", "10:00 logoff pc=", "17:00 logoff"))
    assert sessions.select(["pc", "events"]).to_pylist() == [{"pc": "", "events": 1}, {"pc": "A", "events": 3}]


def test_a_logoff_with_a_logon_id_closes_only_that_logon():
    # 08:00      12:00       12:01       17:00     17:01       18:00      18:30       19:00
    # Logon 1,2  Logon 3 ─── Logoff 3 ── Logoff    Logoff 1    Logon 4,5  Logoff 2 ── Logoff 5
    lines = "08:00 logon logon_ids=1;2", "12:00 logon logon_ids=3", "12:01 logoff logon_ids=3", "17:00 logoff"
    later = (
        "17:01 logoff logon_ids=1",
        "18:00 logon logon_ids=4;5",
        "18:30 logoff logon_ids=2",
        "19:00 logoff logon_ids=5",
    )
    step = sessionize(no_events(), events(*lines, *later), at("23:00"), SessionRules())
    assert (step.sessions["events"].to_pylist(), step.duplicates, len(step.state)) == ([3, 2], 3, 0)


def test_after_a_lock_and_four_idle_hours_an_unlock_begins_a_session():
    # 08:00    12:00   13:00     17:00 │ 08:00     09:00
    # Logon ── Lock ── Unlock ── Lock  │ Unlock ── visit
    lines = "08:00 logon", "12:00 lock", "13:00 unlock", "17:00 lock", "32:00 unlock", "33:00 visit"
    sessions = sessionize_all(events(*lines))
    assert shape(sessions, "events", "close_reason", "implicit") == [(4, "lock", False), (2, "idle", False)]
    assert millis(sessions["closed"])[0] == at("21:00")


def test_an_unlock_shows_a_lock_that_was_not_logged():
    # Neither mail from a phone nor a mistyped password keeps yesterday's session going.
    morning = "30:00 send pc=", "31:00 sign_in outcome=1", "31:01 unlock"
    sessions = sessionize_all(events("08:00 logon", "11:00 unlock", "17:00 visit", *morning))
    assert shape(sessions, "events", "close_reason", "implicit") == [(4, "lock", False), (2, "idle", False)]


def test_the_instant_logoff_of_a_cached_logon_ends_nothing():
    sessions = sessionize_all(events("08:00 logon logon_ids=7", "08:00 logoff logon_ids=7", "15:00 visit"))
    assert shape(sessions, "events", "implicit") == [(2, False)]


def test_close_open_says_why():
    step = sessionize(no_events(), events("08:00 logon"), at("09:00"), SessionRules(), close_open=True)
    assert (step.sessions["close_reason"].to_pylist(), len(step.state)) == (["end of input"], 0)


lines = st.builds(
    "{}:00 {} user={} pc={} id={}".format,
    st.integers(0, 14),
    st.sampled_from(["logon", "logoff", "visit", "send", "lock", "unlock", "sign_in"]),
    st.sampled_from("UV"),
    st.sampled_from(["A", "B", ""]),
    st.integers(0, 1),
)


@given(st.lists(st.tuples(lines, st.integers(0, 3)), max_size=40), st.sets(st.integers(0, 20)))
def test_neither_batches_nor_order_of_arrival_matter(arrivals, cuts):
    rules = {
        "idle_timeout": timedelta(hours=3),
        "implicit_timeout": timedelta(hours=2),
        "longest": timedelta(hours=5),
        "most_events": 6,
    }
    state, closed, duplicates, waiting = no_events(), [], 0, arrivals
    for hour in [*sorted(cuts), 99]:  # an event comes any time before the watermark passes it
        due = [(line, early) for line, early in waiting if int(line.split(":")[0]) - early < hour]
        waiting = [arrival for arrival in waiting if arrival not in due]
        step = sessionize(state, events(*(line for line, _ in due)), at("00:00") + hour * HOUR, SessionRules(**rules))
        state, closed, duplicates = step.state, [*closed, step.sessions], duplicates + step.duplicates
    at_once = sessionize_all(events(*sorted(line for line, _ in arrivals)), **rules)
    assert pa.concat_tables(closed).sort_by("user").equals(at_once.sort_by("user"))
    assert len(events_of(at_once)) == len({line for line, _ in arrivals}) == len(arrivals) - duplicates
    assert len(set(at_once["session_id"].to_pylist())) == len(at_once)
