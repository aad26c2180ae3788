import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import END_OF_TIME, no_events, with_fields
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.presence import attribute, has_locks, is_needed, is_undecided
from tests.support import at, events


def decided(*tables, watermark=END_OF_TIME):
    """Return the attribution, and whose each undecided event is, in order of time."""
    table = pa.concat_tables(tables)
    found = attribute(no_events(), table.filter(is_needed(table, is_undecided(table))), watermark, SessionRules())
    return found, found.inferred.sort_by("time")["user"].to_pylist()


def test_an_event_goes_to_the_one_person_who_was_logged_on_or_else_to_its_host():
    #      08:00   09:00   10:00   11:00   12:00   13:00   14:00
    # U1   Logon ─────────────────────────  Logoff
    # U2                   Logon ─ Logoff
    first = events("08:00 logon target=10.0.0.7;fe80::1", "12:00 logoff")
    second = events("10:00 logon", "11:00 logoff", user="U2")
    lines = "07:00 connect", "09:00 visit pc=10.0.0.7", "10:30 connect", "10:40 visit pc=10.0.0.7", "12:00 connect"
    asked = events(*lines, "13:00 visit pc=10.0.0.7", "15:00 connect", user="")
    found, users = decided(first, second, asked, watermark=at("14:00"))
    assert users == ["host:A", "U1", "host:A", "U1", "U1", "host:10.0.0.7"]
    inferred = found.inferred.filter(found.inferred["inferred"])
    assert millis(inferred["time"]).tolist() == [at("09:00"), at("10:40"), at("12:00")]
    assert set(inferred["pc"].to_pylist()) == {"A"}
    assert (found.ambiguous, found.unclaimed, len(found.state)) == (1, 2, 1)


def test_a_logon_lapses_unless_an_unlock_renews_it():
    asked = events("31:00 connect", "33:00 connect", "57:00 visit pc=10.0.0.7", user="")
    logon = events("08:00 logon target=10.0.0.7")
    assert decided(logon, asked)[1] == ["U1", "host:A", "host:10.0.0.7"]
    assert decided(logon, events("32:30 unlock", "56:00 unlock"), asked)[1] == ["U1"] * 3


def test_a_cached_logon_with_an_instant_logoff_is_an_unlock():
    unlock = events("08:00 logon logon_ids=7", "08:00 logoff logon_ids=7", day=1)
    before = events("08:00 logon logon_ids=1", "17:00 lock")
    assert decided(before, unlock, events("12:00 connect", day=1, user=""))[1] == ["U1"]


def test_what_a_locked_machine_does_by_itself_is_its_own():
    # 08:00    17:00   17:30  23:00   23:30           01:00    08:00     09:00
    # Logon ── Lock ── visit  visit   visit by ip     upload   Unlock ── visit
    screen = events("08:00 logon target=10.0.0.7", "17:00 lock", "32:00 unlock")
    named = events("17:30 visit", "23:00 visit", "23:30 visit pc= address=10.0.0.7", "25:00 upload", "33:00 visit")
    found, users = decided(screen, named, events("24:00 visit pc=10.0.0.7", user=""))
    assert is_undecided(named).tolist() == [True, True, True, False, True]
    assert not is_undecided(named, may_be_locked=has_locks(named)).any()
    assert has_locks(named, screen)
    assert users == ["U1", "host:A", "host:A", "host:A", "U1"]
    assert (found.unclaimed, found.inferred["inferred"].to_numpy().any()) == (3, False)


def test_someone_at_work_counts_before_someone_who_has_locked_the_screen():
    both = events("08:00 logon", "10:00 lock"), events("10:05 logon", user="U2")
    assert decided(*both, events("10:10 connect", user=""))[1] == ["U2"]


def test_an_entra_account_is_one_person_by_its_sid():
    logon = with_fields(events("08:00 logon"), logon_ids=["0x1 S-1-12-1-5"])
    later = events("09:00 copy_to_drive", "10:00 logoff", "10:30 file_delete", user="AZUREAD\\JANEDOE")
    later = with_fields(later, logon_ids=[" S-1-12-1-5", " S-1-12-1-5", " S-1-12-1-6"])
    state = decided(logon, watermark=at("08:30"))[0].state
    found = attribute(state, pa.concat_tables([later, events("11:00 connect", user="")]), END_OF_TIME, SessionRules())
    assert found.inferred.sort_by("time")["user"].to_pylist() == ["U1", "U1", "AZUREAD\\JANEDOE", "host:A"]


AT_SCREEN = ["logon", "logoff", "lock", "unlock", "logon target=10.0.0.7", "logon logon_ids=1", "logoff logon_ids=1"]
WHAT = [f"{what} user={user}" for what in (*AT_SCREEN, "visit") for user in ("U1", "U2")]
HOURS = st.integers(0, 70) | st.integers(490, 570)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(HOURS, st.sampled_from([*WHAT, "visit user=", "visit user= pc=10.0.0.7"])), max_size=25),
    st.sets(HOURS, max_size=5),
)
def test_batches_do_not_matter(lines, cuts):
    def run(watermarks):
        state, outcome, since = no_events(), [], 0
        for hour in [*sorted(watermarks), 1000]:
            due = events(*(f"{h}:00 {what}" for h, what in lines if since <= h < hour))
            state, found, *_ = attribute(state, due, at(f"{hour}:00"), SessionRules())
            outcome += zip(found["id"].to_pylist(), found["user"].to_pylist(), found["pc"].to_pylist(), strict=True)
            since = hour
        return sorted(outcome)

    assert run(cuts) == run([])
    assert len(run([])) == sum("visit" in what for _, what in lines)
