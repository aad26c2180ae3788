"""What users supply beside their logs: mappings, the directory, answers and verdicts."""

import io
import json

import pytest

from conro.console.settings import load_settings
from conro.sessionizer.clock import newest_trusted
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import DAY
from conro.sessionizer.identity.directory import read_directory
from conro.sessionizer.identity.names import Names
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Verdict
from conro.store.triage.verdict_records import read_decisions
from tests.sessionizer.reading_support import WHEN, outcome, parse, read_file
from tests.support import conro, events, sessionize_all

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


def test_a_users_log_may_have_the_name_of_a_shipped_one():
    record = {"CreationTime": WHEN, "Operation": "FileAccessed", "UserId": "jdoe", "ObjectId": "a"}
    assert parse(record, logs={"m365": {"kind": "logon"}}).events["source"].to_pylist() == ["m365"]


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


def test_answers_match_a_log_without_ids_by_user_host_and_time(tmp_path):
    (answers := tmp_path / "r6.1-1.csv").write_text("logon,{A1},01/01/2024 08:00:00,U1,A,Logon\n")
    logons = [events("08:00 logon id=", user=user) for user in ("U1", "U2")]
    labelled = read_labels(str(answers), Calendar()).apply(sessionize_all(*logons))
    assert labelled.sort_by("user")["verdict"].to_pylist() == [Verdict.MALICIOUS, Verdict.UNLABELLED]


def test_an_incident_gives_its_verdict_to_each_of_its_alerts():
    incident = {"class_uid": 2005, "verdict_id": 2, "finding_info_list": [{"uid": "a"}, {"uid": "b"}], "comment": "x"}
    decisions = read_decisions(json.dumps(incident).encode(), 1, "t/0/7", Calendar(), Names())
    assert [(its.alert, its.verdict, its.why) for its in decisions] == [(uid, "malicious", "x") for uid in "ab"]
    assert decisions[0].origin != decisions[1].origin
