import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import END_OF_TIME, no_events
from conro.sessionizer.sessions.cutting import SessionRules
from conro.sessionizer.sessions.presence import attribute
from tests.support import at, events


def test_an_event_goes_to_the_one_person_who_was_logged_on():
    #      08:00   09:00   10:00   11:00   12:00   13:00   14:00
    # U1   Logon ─────────────────────────  Logoff
    # U2                   Logon ─ Logoff
    logons = (
        events("08:00 logon target=10.0.0.7;fe80::1", "12:00 logoff"),
        events("10:00 logon", "11:00 logoff", user="U2"),
    )
    lines = "07:00 connect", "09:00 visit pc=10.0.0.7", "10:30 connect", "10:40 visit pc=10.0.0.7", "12:00 connect"
    asked = events(*lines, "13:00 visit pc=10.0.0.7", "15:00 connect", user="")
    found = attribute(no_events(), pa.concat_tables([*logons, asked]), at("14:00"), SessionRules())
    assert millis(found.inferred["time"]).tolist() == [at("09:00"), at("10:40"), at("12:00")]
    assert (
        found.inferred.select(["user", "pc", "inferred"]).to_pylist()
        == [{"user": "U1", "pc": "A", "inferred": True}] * 3
    )
    assert (found.ambiguous, found.unclaimed, len(found.state)) == (1, 2, 1)


def test_a_logon_with_no_logoff_lapses():
    both = [events("08:00 logon"), events("07:00 connect", "09:00 connect", day=1, user="")]
    found = attribute(no_events(), pa.concat_tables(both), END_OF_TIME, SessionRules())
    assert (len(found.inferred), found.unclaimed) == (1, 1)


LINES = st.tuples(
    st.integers(0, 70), st.sampled_from(["U1 logon", "U1 logoff", "U2 logon", "U2 logoff", " visit", " visit"])
)


@given(st.lists(LINES, max_size=20), st.sets(st.integers(0, 70), max_size=4))
def test_batches_do_not_matter(lines, cuts):
    def run(watermarks):
        state, inferred, counts, since = no_events(), set(), 0, 0
        for hour in [*sorted(watermarks), 1000]:
            due = [
                events(f"{h}:00 {what.split(' ')[1]}", user=what.split(" ")[0])
                for h, what in lines
                if since <= h < hour
            ]
            state, found, ambiguous, unclaimed = attribute(
                state, pa.concat_tables([no_events(), *due]), at(f"{hour}:00"), SessionRules()
            )
            inferred |= set(zip(found["id"].to_pylist(), found["user"].to_pylist(), strict=True))
            counts, since = counts + ambiguous + 1000 * unclaimed, hour
        return inferred, counts

    assert run(cuts) == run([])
