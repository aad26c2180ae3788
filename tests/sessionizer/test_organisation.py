"""The organisation's state, and the signals that rest on its stamps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conro.sessionizer.columnar.compact import compact, plain
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.organisation import MEMORY, OrganisationHistory
from conro.sessionizer.stamps import STAMPS
from tests.sessionizer.test_profiles import departed, found
from tests.support import events, sessionize_all

TEAMS = {f"{team}{k}": team for team in ("HR", "DEV") for k in range(9)}
DIRECTORY = Organisation(people={user: {"department": team} for user, team in (TEAMS | {"NEW": "DEV"}).items()})


def working_day(user, day, *more, pc=None):
    team = TEAMS.get(user, "DEV")
    lines = [
        "08:00 logon country=IE",
        f"09:00 file_write target=/{team}/work/a",
        f"09:05 file_open target=/{team}/work/b",
    ]
    return events(*(f"{line} pc={pc or user}" for line in (*lines, *more, "17:00 logoff")), day=day, user=user)


@pytest.fixture(scope="module")
def past():
    return pa.concat_tables(working_day(user, day) for user in TEAMS for day in range(30))


def described(user, *tables, organisation=DIRECTORY):
    stamped = OrganisationHistory({}, organisation).stamp(pa.concat_tables(tables))
    return describe({}, sessionize_all(stamped.filter(pc.equal(stamped["user"], user))), organisation)[0]


def reading(team):
    return [f"10:{minute:02} file_open target=/{team}/work/{minute}" for minute in range(8)]


@pytest.mark.parametrize("organisation", [DIRECTORY, Organisation()], ids=["directory", "who writes where"])
def test_another_teams_folder_stands_out_and_a_joiner_is_judged_from_the_first_day(past, organisation):
    for user in "DEV1", "NEW":
        for team, signals in ("HR", {"foreign_data", "restricted_data"}), ("DEV", set()):
            today = working_day(user, 30, *reading(team))
            assert departed(described(user, past, today, organisation=organisation)[-1:]) == signals


def test_a_folder_that_a_third_team_uses_too_is_not_restricted(past):
    organisation = Organisation(people=DIRECTORY.people | {f"LAB{k}": {"department": "LAB"} for k in range(4)})
    visitor = events("09:00 file_open target=/HR/work/a pc=LAB0", day=20, user="LAB0")
    today = working_day("DEV1", 30, *reading("HR"))
    assert departed(described("DEV1", past, visitor, today, organisation=organisation)[-1:]) == {"foreign_data"}


def test_files_that_were_archived_first_are_no_loss(past):
    def is_damage(*actions):
        lines = [f"{10 + k}:00 {act} target=/DEV/work/{n} id={n}" for k, act in enumerate(actions) for n in range(90)]
        return "files_deleted" in departed(described("DEV1", past, working_day("DEV1", 30, *lines))[-1:])

    assert is_damage("file_delete")
    assert is_damage("file_download", "file_delete")
    assert not is_damage("file_copy", "file_delete")


def test_what_the_team_takes_up_is_ordinary_by_noon(past):
    morning = [working_day(f"DEV{k}", 30, "09:30 file_open target=/HR/work/a") for k in range(2, 6)]
    assert departed(described("DEV1", past, *morning, working_day("DEV1", 30, *reading("HR")))[-1:]) == set()


def test_a_rush_that_the_team_shares_counts_for_little_and_one_other_thief_hides_nothing(past):
    def excess(others):
        rush = [working_day(f"DEV{k}", 30, "09:30 print amount=900 unit=1") for k in range(2, 2 + others)]
        session = described("DEV1", past, *rush, working_day("DEV1", 30, "10:00 print amount=900 unit=1"))[-1:]
        return found(session, "printing")["excess"]

    assert excess(0) == excess(1) > 4 * excess(2)


def test_the_busiest_member_of_a_rush_stands_out_only_as_far_as_they_pass_the_others(past):
    rush = [working_day(f"DEV{k}", 30, "09:30 print amount=900 unit=1") for k in (2, 3)]

    def excess(pages):
        session = described("DEV1", past, *rush, working_day("DEV1", 30, f"10:00 print amount={pages} unit=1"))[-1:]
        return found(session, "printing")["excess"]

    assert excess(500) < excess(950) < 0.6 * excess(1800)


def test_clearing_a_cloud_drive_that_no_colleague_uses_is_no_damage(past):
    for folder, signals in ("/personal/dev1", set()), ("/DEV/work", {"files_deleted"}):
        clearing = [f"10:{minute:02} file_delete target={folder}/{minute}" for minute in range(50)]
        assert departed(described("DEV1", past, working_day("DEV1", 30, *clearing))[-1:]) == signals


def test_a_site_that_everyone_takes_up_is_new_for_nobody(past):
    def is_new(users):
        days = [working_day(user, day, "10:00 visit target=tool.example") for user in users for day in range(30, 38)]
        return "new_sites" in departed(described("DEV1", past, *days)[-1:])

    assert is_new(["DEV1"])
    assert not is_new([user for user in TEAMS if user != "DEV2"])


TAKE_FOREIGN = "10:00 file_download target=/HR/work/pay.xls amount=3000000"
TAKE_OWN = "10:00 file_download target=/DEV/work/plan.xls amount=3000000"
EXPORT = "10:00 export target=customers amount=3000000"
SAVED_EXPORT = "10:04 file_open target=C:/Downloads/report(1).csv amount=3000000"
COPY_PROGRAM = "10:30 copy_to_drive target=E:/tool.exe"


@pytest.mark.parametrize(
    ("lines", "signal", "is_found"),
    [
        ([TAKE_FOREIGN, "15:00 copy_to_drive target=E:/pay.xls"], "foreign_data_out", True),
        ([TAKE_FOREIGN, "10:01 copy_to_drive target=E:/other.xls"], "foreign_data_out", False),
        ([TAKE_FOREIGN, "10:05 upload target=notes.example amount=2000000"], "foreign_data_out", True),
        ([TAKE_FOREIGN, "09:55 upload target=notes.example amount=2000000"], "foreign_data_out", False),
        ([*reading("HR"), "10:10 upload target=notes.example amount=2000000"], "foreign_data_out", False),
        ([EXPORT, SAVED_EXPORT, "10:05 upload target=dropbox.com amount=3000500"], "data_to_personal", True),
        ([EXPORT, "10:05 print target=report.csv amount=40 unit=1"], "export_out", True),
        ([EXPORT, "10:05 send sender=a@x target=b@rival.example amount=4000000"], "export_out", True),
        ([EXPORT, "15:00 print target=letter.doc amount=40 unit=1"], "export_out", False),
        (["10:00 visit target=tools.example", COPY_PROGRAM], "unknown_program", True),
        (["10:00 visit target=tools.example", COPY_PROGRAM.replace("exe", "doc")], "unknown_program", False),
        (["08:10 visit target=tools.example", COPY_PROGRAM], "unknown_program", False),
        ([COPY_PROGRAM, "10:40 visit target=tools.example"], "unknown_program", False),
        ([TAKE_OWN, "10:05 upload target=dropbox.com amount=3000000"], "data_to_personal", True),
        ([TAKE_OWN, "10:05 upload target=partner.example amount=3000000"], "data_to_personal", False),
        ([TAKE_OWN, "10:05 send sender=ann.lee@x target=annlee7@isp.example amount=4000000"], "data_to_personal", True),
        (
            [TAKE_OWN, "10:05 send sender=sales@x target=sales@partner.example amount=4000000"],
            "data_to_personal",
            False,
        ),
        (
            [
                TAKE_OWN,
                "10:04 file_open target=C:/cat.jpg amount=2000000",
                "10:05 upload target=dropbox.com amount=2000500",
            ],
            "data_to_personal",
            False,
        ),
    ],
)
def test_data_is_followed_from_its_folder_to_its_way_out(past, lines, signal, is_found):
    assert (signal in departed(described("DEV1", past, working_day("DEV1", 30, *lines))[-1:])) == is_found


def test_a_drive_that_colleagues_use_is_no_rare_destination(past):
    copying = [f"10:{minute:02} copy_to_drive target=E:/{minute}" for minute in range(1, 30)]
    shared = working_day("HR0", 30, "09:30 connect target=SHARED")
    for drive, is_rare in ("SHARED", False), ("MINE", True):
        today = working_day("DEV1", 30, f"10:00 connect target={drive}", *copying)
        assert ("rare_destination" in departed(described("DEV1", past, shared, today)[-1:])) == is_rare


def test_a_new_laptop_is_nothing_and_a_colleagues_host_names_its_owner(past):
    assert departed(described("DEV1", past, working_day("DEV1", 30, pc="LAPTOP"))[-1:]) == set()
    session = described("DEV1", past, working_day("DEV1", 30, pc="HR3"))[-1:]
    assert departed(session) == {"away"}
    assert session["timeline"][0][0]["host_owner"].as_py() == "HR3"


def test_two_countries_at_once_do_not_count_against_the_owner_afterwards(past):
    stolen = working_day("DEV1", 30, "08:20 sign_in country=BR", "10:00 print amount=900 unit=1")
    sessions = described("DEV1", past, stolen, working_day("DEV1", 31))
    assert departed(sessions[-2:-1]) == {"new_country", "two_places", "printing"}
    assert not any(any(item["earlier"]) for item in sessions["signals"][-1].as_py())


def test_the_help_desk_is_at_home_on_other_peoples_hosts(past):
    rounds = [events("16:30 logon", "16:40 logoff", day=day, user="DEV1") for day in range(31)]
    rounds = [
        one.set_column(1, "pc", pa.repeat(f"HR{day % 9}" if day == 30 else f"H{day}", 2))
        for day, one in enumerate(rounds)
    ]
    assert departed(described("DEV1", past, *rounds)[-1:]) == set()


def test_a_failed_sign_in_from_abroad_places_nobody(past):
    assert (
        departed(described("DEV1", past, working_day("DEV1", 30, "08:20 sign_in country=BR outcome=1"))[-1:]) == set()
    )


def random_events(seed):
    random = np.random.default_rng(seed)
    acts = ["file_write target=/a/b/c", "file_write target=/d/e/f", "file_open target=/a/b/c", "visit target=s.example"]
    acts += ["print amount=7 unit=1", "sign_in country=IE", "sign_in country=BR", "upload target=mega.nz amount=900000"]
    tables = [
        events(
            *(f"0{random.integers(8, 10)}:00 {act} pc=H{random.integers(3)}" for act in random.choice(acts, 4)),
            day=int(random.choice([0, 1, 2, 3, 9, 10, 70, 71, 140])),
            user=f"U{random.integers(24)}",
        )
        for _ in range(150)
    ]
    return pa.concat_tables(tables).sort_by("time")


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_stamps_depend_on_neither_batches_nor_order_nor_duplicates_nor_restarts(seed):
    table, random = random_events(seed), np.random.default_rng(seed)
    table = (
        table.group_by(table.column_names, use_threads=False).aggregate([]).select(table.column_names).sort_by("time")
    )
    expected = OrganisationHistory({}, Organisation()).stamp(table).select(STAMPS.names)
    times, entries, parts = table["time"].cast(pa.int64()).to_numpy(), {}, []
    cuts = np.searchsorted(times, np.sort(random.choice(times, 6)))
    for rows in np.split(np.arange(len(table)), cuts):
        history = OrganisationHistory({name: page for name, page in entries.items() if page}, Organisation())
        shuffled = random.permutation(np.append(rows, rows[::3]))
        stamped = plain(history.stamp(compact(table.take(shuffled))))
        parts.append(stamped.take(np.unique(shuffled, return_index=True)[1]).select(STAMPS.names))
        entries |= history.take_changes()
        assert not history.take_changes()
    assert pa.concat_tables(parts).to_pylist() == expected.to_pylist()


def test_a_forgotten_person_is_named_nowhere(past):
    history = OrganisationHistory({}, DIRECTORY)
    history.stamp(past)
    history.forget("HR3")
    restored = OrganisationHistory(history.take_changes(), DIRECTORY)
    visits = pa.concat_tables([working_day("DEV1", 30, pc="HR3"), working_day("DEV2", 30, pc="HR4")])
    assert set(restored.stamp(visits)["host_owner"].to_pylist()) == {"", "HR4"}


def test_late_events_count_and_move_nothing_back_and_old_ones_expire():
    history = OrganisationHistory({}, Organisation())

    def colleagues(user, day, site="a.example"):
        stamped = history.stamp(events(f"09:00 visit target={site}", day=day, user=user))
        return stamped["colleagues"][0].as_py(), stamped["colleagues_lately"][0].as_py()

    colleagues("A", 20)
    colleagues("A", 2)
    colleagues("B", 3)
    assert colleagues("C", 21) == (2, 1)
    assert colleagues("D", 21 + MEMORY // DAY) == (0, 0)
