import csv
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.actions import Action
from conro.sessionizer.dates import UNREADABLE, Calendar
from conro.sessionizer.events import HOUR
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.identity.directory import Directory
from conro.sessionizer.identity.names import Names
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.sources.cert import LOGS
from tests.support import at

WHO = "{A1},01/01/2024 08:00:00,U1,PC-1,"


def parse(log, *records, **options):
    raw = [record if isinstance(record, bytes) else record.encode() for record in records]
    return Parser(**options).parse(Block(log, "topic", Lines.of_records(raw, range(len(raw))), partition=0))


@pytest.mark.parametrize(
    ("log", "record", "action", "target"),
    [
        ("logon", "{A1},01/01/2024 08:00:00,DTAA/U1,PC-1,Logon", Action.LOGON, ""),
        ("device", "{A1},1/1/2024 8:00:00,U1,PC-1,Insert", Action.CONNECT, ""),
        ("device", WHO + "R:\\;R:\\x,Connect", Action.CONNECT, "R:\\;R:\\x"),
        ("http", WHO + '"http://a.example"', Action.VISIT, "http://a.example"),
        ("http", WHO + "http://a.example/é,some words\r\n", Action.VISIT, "http://a.example/é"),
        ("http", WHO + 'http://a.example,WWW Upload,"Words, ""quoted""."', Action.UPLOAD, "http://a.example"),
        ("file", WHO + "x.doc,D0-CF words", Action.COPY_TO_DRIVE, "x.doc"),
        ("file", WHO + "x.doc,File Write,True,False,words", Action.COPY_TO_DRIVE, "x.doc"),
        ("file", WHO + "x.doc,File Open,False,True,words", Action.READ_FROM_DRIVE, "x.doc"),
        ("file", WHO + "x.doc,File Open,False,False,words", Action.FILE_OPEN, "x.doc"),
        ("file", WHO + "x.doc,File Delete,False,True,words", Action.FILE_DELETE, "x.doc"),
        ("email", WHO + "a@x,,b@y,me@x,100,0,words", Action.SEND, "a@x;b@y"),
        ("email", WHO + "a@x,,,me@x,View,100,x.doc(5),words", Action.RECEIVE, "a@x"),
        ("email", "{A1},1/1/2024 8:00:00,a@x,Me@x", Action.SEND, "a@x"),
        ("email", "{A1},01/01/2024 08:00:00,a@x,me@x,100,0,words", Action.SEND, "a@x"),
        ("http", '{"id": "{A1}", "Date": "2024-01-01T08:00:00Z", "user": "U1", "url": "u"}', Action.VISIT, "u"),
    ],
)
def test_every_release_reads_without_a_header(log, record, action, target):
    parsed = parse(log, record, names=Names(Directory({"ME@X": "U1"})))
    (event,) = parsed.events.to_pylist()
    assert (event["id"], event["user"], event["action"], event["target"]) == ("{A1}", "U1", action, target)
    assert parsed.times.tolist() == [at("08:00")]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ("{A1},01/01/2024 08:00:00,U1", "3 fields, not 5"),
        (WHO + "Logon,more", "6 fields, not 5"),
        (WHO + '"Logon', "unbalanced quotes"),
        (WHO + "Dance", 'unknown activity "Dance"'),
        ("{A1},02/30/2024 08:00:00,U1,PC-1,Logon", "unreadable date"),
        ("{A1},30/01/2024 08:00:00,U1,PC-1,Logon", "day_first"),
        ("{A1},01/01/2099 08:00:00,U1,PC-1,Logon", "in the future"),
        ("{A1},01/01/2024 08:00:00,,PC-1,Logon", "no user"),
        (b"{A1},01/01/2024 08:00:00,U\x81,PC-1,Logon", "not UTF-8"),
        ('{"date": ', "not a JSON object"),
        ('{"date": "2024-01-01 08:00:00", "user": "U1"}', 'no field named "activity"'),
        pytest.param('{"a":' + "[" * 100_000, "not a JSON object", id="deep"),
        pytest.param(WHO + "x" * (1 << 20), "longer than the limit", id="huge"),
    ],
)
def test_a_bad_record_fails_alone(record, reason):
    parsed = parse("logon", WHO + "Logon", record, WHO + "Logoff")
    assert parsed.rows.tolist() == [0, 2]
    assert [(reject.position, reason in reject.reason) for reject in parsed.rejects] == [(1, True)]


def test_people_of_two_domains_stay_apart():
    parsed = parse("logon", *(WHO.replace("U1", name) + "Logon" for name in ("HR/U1", "IT/U1")))
    assert parsed.events["user"].to_pylist() == ["HR/U1", "IT/U1"]


def test_blanks_headers_and_strangers_mail_are_ignored():
    assert parse("logon", "", ",,,,", "id,date,user,pc,activity").ignored == 3
    assert parse("email", "{A1},1/1/2024 8:00:00,me@x,them@y", names=Names(Directory({"ME@X": "U1"}))).ignored == 1


@given(st.sampled_from(LOGS), st.lists(st.binary(max_size=30) | st.binary(max_size=9).map(WHO.encode().__add__)))
def test_any_bytes_are_accounted_for(log, records):
    parsed = parse(log, *records)
    assert len(parsed.events) + len(parsed.rejects) + parsed.ignored == len(records)
    parsed.events.validate(full=True)


@given(st.lists(st.text('a",;é', max_size=6), min_size=2, max_size=5))
def test_fields_come_back_as_the_csv_module_wrote_them(cells):
    csv.writer(text := io.StringIO()).writerow(cells)
    fields = Lines.of_text(text.getvalue().encode()).split(",", 5)
    assert [one.cast(pa.string())[0].as_py() for one in fields.columns(range(fields.counts[0]), np.arange(1))] == cells


@pytest.mark.parametrize(
    "text",
    [
        *("01/02/2024 19:21:00", "1/2/2024 19:21", "1/2/2024 7:21:00 PM", "1/2/24 19:21", "02.01.2024 19:21:00"),
        *("2024-01-02 19:21:00", "2024-01-02T19:21:00.000", "2024-01-02T18:21:00Z", "2024-01-02T13:21:00-05:00"),
        *("1704219660", "1704219660000", "02-Jan-2024 19:21:00", "1704219660000000"),
        *("02/Jan/2024:13:21:00 -0500", "2024-01-02T18:21:00.0000000Z"),
    ],
)
def test_date_spellings(text):
    assert Calendar("Europe/Berlin", False).parse(pa.array([text])).tolist() == [at("18:21", day=1)]


def test_a_clock_change_loses_nothing():
    times = Calendar("Europe/Berlin").parse(pa.array(["2024-03-31 02:30:00", "2024-10-27 02:30:00", "soon"]))
    assert (times > 0).tolist() == [True, True, False]
    assert times[2] == UNREADABLE
    assert Calendar("Europe/Berlin").local(np.array([at("08:00")])).tolist() == [at("08:00") + HOUR]
