"""A user's own mappings, and the directory's optional columns."""

import io
import json

import pytest

from conro.console.settings import load_settings
from conro.sessionizer.clock import newest_trusted
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.sessionizer.identity.directory import read_directory
from tests.sessionizer.reading_support import WHEN, outcome, read_file
from tests.support import conro

CRM = {
    "kind": "events",
    "columns": {
        "date": "at",
        "user": "details.by[role=actor].name",
        "target": "details.report",
        "size": "details.rows",
    },
    "failed_when": [{"details.allowed": False}],
    "rules": [
        {"when": {"op": ["export", "dump"]}, "action": "export", "unit": "rows", "columns": {"resource": "'CRM'"}},
        {"ignore": "{op} moves no data"},
    ],
}
DETAILS = {"by": [{"name": "bo"}, {"role": "actor", "name": "jdoe"}], "report": "Leads", "rows": 80, "allowed": False}
EXPORTED = "JDOE||export|Leads|failed|80 rows|application CRM"


def test_paths_reach_into_arrays_and_into_json_inside_a_cell(tmp_path):
    cell = json.dumps(DETAILS).replace('"', '""')
    for content in (
        json.dumps({"at": WHEN, "op": "Export", "details": DETAILS}),
        json.dumps({"at": WHEN, "op": "Export", "details": json.dumps(DETAILS)}),
        f'at,op,details\n{WHEN},dump,"{cell}"\n',
    ):
        assert read_file(tmp_path / "crm.log", content, logs={"crm": CRM}) == [EXPORTED]


def test_order_names_only_the_leading_columns():
    dlp = {"kind": "file", "order": ["date", "user", "filename"]}
    assert outcome(f"{WHEN},jdoe,a.doc,more,", log="dlp", logs={"dlp": dlp}) == "JDOE||copy_to_drive|a.doc"


def test_a_record_that_is_to_be_ignored_needs_no_other_field():
    assert outcome({"op": "ping"}, log="crm", logs={"crm": CRM}) == "ping moves no data"
    columns = {"date": "at", "user": "by", "filename": "path", "activity": "op"}
    dlp = {"kind": "file", "columns": columns, "activities": {"usb": "copy_to_drive", "*": "ignore"}}
    assert outcome({"op": "ping"}, log="dlp", logs={"dlp": dlp}) == "the setting logs.dlp.activities"
    assert outcome({"op": "usb", "at": WHEN, "by": "a"}, log="dlp", logs={"dlp": dlp}).startswith(
        'no field named "path"'
    )


def test_a_path_that_no_record_has_is_an_error_that_names_it(tmp_path):
    columns = {"date": "at", "user": "by", "filename": "path", "activity": "event.operation"}
    dlp = {"kind": "file", "columns": columns, "activities": {"usb": "copy_to_drive", "*": "ignore"}}
    record = json.dumps({"at": WHEN, "by": "a", "path": "b", "event": {"op": "usb"}})
    with pytest.raises(InputError, match=r'no record has "event.operation" \(setting logs.dlp.columns.activity'):
        read_file(tmp_path / "dlp.json", record, logs={"dlp": dlp})


def test_a_users_rule_comes_before_the_shipped_ones():
    rule = {"when": {"Operation": "PageViewed"}, "action": "visit"}
    record = {"CreationTime": WHEN, "Operation": "PageViewed", "UserId": "jdoe", "ObjectId": "a"}
    assert outcome(record, logs={"m365": {"rules": [rule]}}) == "JDOE||visit|a"


def test_a_mapping_of_a_log_that_conro_knows_is_followed_and_remarked_on(tmp_path):
    mapping = 'kind = "file"\ncolumns = {date = "CreationTime", user = "UserId", filename = "ObjectId"}'
    (settings := tmp_path / "conro.toml").write_text(f"[logs.m365]\n{mapping}")
    record = {"CreationTime": WHEN, "Operation": "FileAccessed", "UserId": "jdoe", "ObjectId": "a"}
    (log := tmp_path / "m365.json").write_text(json.dumps(record))
    ran = conro("check", log, "--config", settings)
    assert "1 copy to drive" in ran.out
    assert "may read more of them without that setting" in ran.err


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"action": "leak"}, 'no action is called "leak"'),
        ({"when": {"op": "("}}, "missing \\)"),
        ({"when": {"a": {"b": "c"}}}, "between quotes"),
        ({"columns": {"target": "a|upper"}}, 'no filter is called "upper"'),
        ({"if": {}}, 'no key "if"'),
    ],
)
def test_a_wrong_rule_is_named(rule, message):
    with pytest.raises(InputError, match=f"setting logs.*{message}"):
        load_settings(None, logs={"crm": CRM | {"rules": [rule]}})


def test_the_directory_has_teams_dates_and_time_zones():
    text = "user;Team;Hire date;Last day;Time zone\njørgen;Pay;25/03/2020;01/02/2025;europe/copenhagen\n"
    assert read_directory("a.csv", io.BytesIO(text.encode("cp1252"))).people == {
        "JØRGEN": {"team": "Pay", "joined": "2020-03-25", "left": "2025-02-01", "timezone": "Europe/Copenhagen"}
    }
    with pytest.raises(InputError, match='line 2: the date "01/02/2025" is unreadable or ambiguous'):
        read_directory("a.csv", io.BytesIO(b"user,left\na,01/02/2025\n"))


def test_two_strays_days_ahead_do_not_move_the_clock_of_a_busy_log():
    assert newest_trusted([*range(99), 3 * DAY, 3 * DAY]) == 98
    assert newest_trusted([*range(98), *[3 * DAY] * 3]) == 3 * DAY
