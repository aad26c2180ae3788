"""Logs that are not CERT's, one record at a time."""

import io
import json
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conro.console.preparation import parser_of
from conro.console.settings import load_settings
from conro.sessionizer.actions import ACTION_NAMES
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.identity import known_names
from conro.sessionizer.identity.directory import Directory, read_directory
from conro.sessionizer.identity.known_names import KnownNames
from conro.sessionizer.identity.names import Names, address
from conro.sessionizer.reading.parser import Block, Parser
from tests.support import at, read_archive

DIRECTORY = read_directory(
    "people.csv",
    io.BytesIO(
        b"sAMAccountName;Mail;Aliases;Host;IP\n"
        b"jdoe;Jane.Doe@corp.example;OLD\\jane, smtp:jd@sub.example;;\n;;;ws1;10.0.0.5\n"
    ),
)
NAMES = Names(DIRECTORY, ("corp.example",), service_accounts=("svc_*",))


def parser(**settings):
    return parser_of(load_settings(None, mail_domains="corp.example", **settings), DIRECTORY)


def outcome(record, log="events", **settings):
    """The event in a few words, or why there is none."""
    raw = record.encode() if isinstance(record, str) else json.dumps(record).encode()
    parsed = parser(**settings).parse(Block(log, "topic", Lines.of_records([raw], [0]), partition=0))
    if not len(parsed.events):
        return parsed.rejects[0].reason if parsed.rejects else next(iter(parsed.rules))
    (event,) = parsed.events.to_pylist()
    assert parsed.times.tolist() == [at("08:00")]
    return f"{event['user']}|{event['pc']}|{ACTION_NAMES[event['action']]}|{event['target']}"


@pytest.mark.parametrize(
    ("logged", "user"),
    [
        *((name, "JDOE") for name in ("jdoe", "CORP\\JDoe", "corp.example\\jdoe", "jdoe@Corp.example", "old\\jane")),
        *((name, "JDOE") for name in ("jane.doe@corp.example", "jd@sub.example")),
        ("PARTNER\\jdoe", "PARTNER\\JDOE"),
        ("jdoe@mail.example", "JDOE@MAIL.EXAMPLE"),
        *((name, None) for name in ("CORP\\WS1$", "NT AUTHORITY\\SYSTEM", "DWM-2", "corp\\SVC_backup")),
        ("-", ""),
    ],
)
def test_one_name_for_each_person(logged, user):
    assert NAMES.user(logged) == user


def test_an_address_loses_its_port_and_is_never_cut_at_a_dot():
    assert {NAMES.host(name) for name in ("10.0.0.5:51234", "[::ffff:10.0.0.5]:443", "[::ffff:a00:5]")} == {"WS1"}
    assert [NAMES.host(name) for name in ("10.9.9.9:80", "[fe80::1]:80", "fe80::1:80", "010.009.009.009")] == [
        *("10.9.9.9", "FE80::1", "FE80::1:80", "010.009.009.009")
    ]


def test_one_name_for_each_host():
    assert {NAMES.host(name) for name in ("ws1", "WS1.corp.example", "WS1$", "10.0.0.5", "::ffff:10.0.0.5")} == {"WS1"}


def test_a_name_cannot_be_two_peoples():
    with pytest.raises(InputError, match="line 3: X@Y is already a name of A"):
        read_directory("people.csv", io.BytesIO(b"user,email\na,x@y\nb,x@y\n"))


def winlogbeat(code, task="", **data):
    about = {"event_id": code, "computer_name": "ws1.corp.example", "task": task, "event_data": data}
    return {"@timestamp": "2024-01-01T08:00:00.000Z", "winlog": about, "host": {"hostname": "ws1", "ip": ["10.9.9.9"]}}


def nxlog(code, task="", **data):
    return {"EventID": code, "EventTime": "2024-01-01 08:00:00", "Hostname": "WS1", "Category": task, **data}


JANE = {"TargetUserName": "jdoe", "TargetDomainName": "CORP", "TargetLogonId": "0xa"}
FILE = {"SubjectUserName": "jdoe", "SubjectDomainName": "CORP", "ObjectType": "File", "ObjectName": "a.doc"}


@pytest.mark.parametrize("shipper", [winlogbeat, nxlog])
@pytest.mark.parametrize(
    ("code", "data", "expected"),
    [
        *((4624, JANE | {"LogonType": kind}, "JDOE|WS1|logon") for kind in ("2", "10", "11")),
        *((code, JANE | {"LogonType": kind}, f"logon type {kind}") for kind in "35" for code in (4624, 4634)),
        (4624, JANE | {"LogonType": "7"}, "JDOE|WS1|unlock"),
        (4634, JANE | {"LogonType": "7"}, "the logoff that follows an unlock"),
        (4624, JANE | {"LogonType": "2", "TargetLinkedLogonId": "0x9"}, "the second of two linked"),
        (4624, JANE | {"LogonType": "2", "TargetUserSid": "S-1-5-90-0-1"}, "not a person's"),
        (4634, JANE | {"LogonType": 10}, "JDOE|WS1|logoff"),
        (4647, JANE, "JDOE|WS1|logoff"),
        (4663, FILE | {"AccessMask": "0x2", "task": "Removable Storage"}, "JDOE|WS1|copy_to_drive|a.doc"),
        (4663, FILE | {"AccessMask": "0x1"}, "JDOE|WS1|file_open|a.doc"),
        (4663, FILE | {"AccessMask": "0x10000"}, "JDOE|WS1|file_delete|a.doc"),
        (4663, FILE | {"AccessMask": "0x80"}, "access to a file's attributes"),
        (4663, FILE | {"ObjectType": "Key"}, "access to something other"),
        (6416, {"SubjectUserName": "WS1$", "ClassName": "DiskDrive"}, "|WS1|connect"),
        (6416, {"ClassName": "PrintQueue"}, "a device other than a drive"),
        (4672, JANE, "Windows event 4672 is not used"),
    ],
)
def test_windows_events(shipper, code, data, expected):
    assert outcome(shipper(code, **data)).startswith(expected)


def test_nxlogs_local_time_takes_its_zone_from_the_settings_or_the_collector():
    local = nxlog(4647, **JANE) | {"EventTime": "2024-01-01 03:00:00", "EventReceivedTime": "2024-01-01 03:01:00"}
    assert outcome(local, timezone="America/New_York").startswith("JDOE")
    assert outcome(local | {"@timestamp": "2024-01-01T08:01:40Z"}).startswith("JDOE")
    assert "logs.events.timezone" in outcome(local | {"@timestamp": "2024-01-01T08:08:00Z"})


ACTOR = {"actor": {"user": {"name": "jdoe"}}, "device": {"hostname": "ws1"}}


@pytest.mark.parametrize(
    ("kind", "activity", "body", "expected"),
    [
        (3002, 1, {"user": {"email_addr": "jane.doe@corp.example"}}, "JDOE||sign_in|"),
        (3002, 2, ACTOR, "JDOE|WS1|logoff|"),
        (3002, 1, ACTOR | {"status_id": 2, "logon_type_id": 2}, "JDOE|WS1|sign_in|ws1"),
        (4002, 3, {"src_endpoint": {"ip": "10.1.1.1"}, "dst_endpoint": {"hostname": "a"}}, "|10.1.1.1|visit|a"),
        (4002, 6, ACTOR | {"http_request": {"url": {"url_string": "u"}, "length": 9e6}}, "JDOE||upload|u"),
        (4009, 1, {"email": {"from": "jd@sub.example", "to": ["a@x"], "cc": ["b@y"]}}, "JDOE||send|a@x;b@y"),
        (4009, 4, {"email": {"from": "spam@x", "to": ["jdoe@corp.example"]}}, "mail that no employee sent"),
        (1001, 2, ACTOR | {"file": {"path": "E:\\a", "drive_type_id": 1}}, "JDOE|WS1|read_from_drive|E:\\a"),
        (1010, 1, ACTOR | {"peripheral_device": {"type_id": 1, "name": "d"}}, "JDOE|WS1|connect|d"),
        (1010, 1, ACTOR | {"win_resource": {"type": "File", "name": "f"}}, "JDOE|WS1|file_open|f"),
        (2004, 1, {}, "OCSF class 2004 is not used"),
        (1001, 2, {"actor": 7, "file": ["x"]}, "no user"),
    ],
)
def test_ocsf_events(kind, activity, body, expected):
    assert outcome({"class_uid": kind, "activity_id": activity, "time": at("08:00"), **body}) == expected


JSON = st.recursive(
    st.none() | st.integers(0, 12) | st.text("a0x-", max_size=3), lambda inner: st.lists(inner, max_size=2)
)
KEYS = "actor user device file email http_request metadata activity_id time winlog host EventTime LogonType AccessMask"


@given(
    st.sampled_from(
        [{"class_uid": kind} for kind in (3002, 4002, 4009, 1001, 1010)] + [{"EventID": 4624}, {"EventID": 4663}]
    ),
    st.dictionaries(
        st.sampled_from(KEYS.split()), JSON | st.dictionaries(st.sampled_from(["user", "name", "url"]), JSON)
    ),
)
def test_a_record_of_any_shape_is_accounted_for(kind, rest):
    parsed = Parser().parse(Block("events", "topic", Lines.of_records([json.dumps(kind | rest).encode()], [0])))
    assert len(parsed.events) + len(parsed.rejects) + parsed.ignored == 1


def test_any_log_through_a_mapping():
    dlp = {
        "kind": "file",
        "columns": {"date": "{Day} {At}", "user": "who.Name", "filename": "path", "activity": "op"},
        "activities": {"USB": "copy_to_drive", "*": "ignore"},
        "date_format": "%Y%m%d %H%M",
        "timezone": "Europe/Berlin",
        "order": ["day", "at", "who.name", "op", "path"],
        "separator": "|",
    }
    record = {"day": 20240101, "at": "0900", "Who": {"name": "CORP\\jdoe"}, "op": "usb", "path": "a.doc"}
    for form in record, "20240101|0900|jdoe|USB|a.doc":
        assert outcome(form, "dlp", logs={"dlp": dlp}) == "JDOE||copy_to_drive|a.doc"
    assert outcome(record | {"op": "print"}, "dlp", logs={"dlp": dlp}) == "the setting logs.dlp.activities"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"kind": "web"}, 'the kind is "web"'),
        ({"kind": "http", "columns": {"date": "a", "user": "b"}}, "no column for url"),
        ({"kind": "http", "colums": {}}, "no such setting"),
        ({"kind": "logon", "activities": {"in": "enter"}}, 'no activity is called "enter"'),
    ],
)
def test_a_wrong_mapping_is_named(table, message):
    with pytest.raises(InputError, match=f"setting logs.*{message}"):
        load_settings(None, logs={"mine": table})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("proxy.csv", "Timestamp;Client IP;User;URL\n2024-01-01T09:00:00+01:00;10.0.0.5;CORP\\jdoe;a.example/x\n"),
        (
            "proxy-1.log",
            "#Software: any\n#Fields: date time c-ip cs-username cs-host cs-uri-path agent\n"
            '2024-01-01 08:00:00 10.0.0.5 jdoe a.example /x "A B"\n#Remark: rotated\n',
        ),
        ("proxy.json", '[\n {"time": 1704096000,\n  "src_ip": "10.0.0.5", "user": "jdoe", "url": "a.example/x"}\n]'),
    ],
)
def test_the_shipped_proxy_mapping(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    events, rejects, _ = read_archive(tmp_path, parser())
    assert events.select(["user", "pc", "target"]).to_pylist() == [
        {"user": "JDOE", "pc": "WS1", "target": "a.example/x"}
    ]
    assert (events["time"][0].value, rejects) == (at("08:00"), [])


@pytest.mark.parametrize(
    ("log", "fields", "expected"),
    [
        ("http", {"url": "https://My.Clinic.example:443/x"}, "the setting drop_sites"),
        ("http", {"url": "http://leaks.example/?clinic.example"}, "JDOE||visit|http://leaks.example/"),
        ("http", {"url": "http://leaks.example/to/clinic.example/a?b"}, "JDOE||visit|http://leaks.example/"),
        ("http", {"url": "http://clinic.example@leaks.example"}, "JDOE||visit|http://clinic.example@leaks.example"),
        ("http", {"url": "notclinic.example"}, "JDOE||visit|notclinic.example"),
        ("email", {"to": "dr@clinic.example", "from": "j@x"}, "the setting drop_sites"),
        ("email", {"to": "a@x, dr@clinic.example, b@y", "from": "j@x"}, "JDOE||send|a@x;b@y"),
    ],
)
def test_dropped_sites_hide_themselves_and_nothing_else(log, fields, expected):
    assert outcome({"date": at("08:00"), "user": "jdoe", **fields}, log, drop_sites="*.clinic.example") == expected


def test_a_rejected_record_does_not_keep_a_dropped_site():
    block = Block("http", "topic", Lines.of_records([b"{1},soon,U,PC,http://clinic.example"], [0]))
    (reject,) = parser_of(load_settings(None, drop_sites="clinic.example"), Directory()).parse(block).rejects
    assert "clinic" not in reject.record


@given(st.lists(st.lists(st.sampled_from(["jdoe", "JDOE", "", "SYSTEM", "svc_a", "10.0.0.9", "OLD\\jane", "x"]))))
def test_columns_of_names_resolve_as_each_name_does_however_few_are_remembered(blocks):
    known = KnownNames(NAMES.user, address)
    with patch.object(known_names, "MOST_REMEMBERED", 4):
        for logged in blocks:
            found, expected = known(pa.array(logged, pa.string())), list(map(NAMES.user, logged))
            assert found.column.to_pylist() == [name or "" for name in expected]
            for flags, meant in zip(found[1:], (None, "", "10.0.0.9"), strict=True):
                assert flags.tolist() == [name == meant for name in expected]
