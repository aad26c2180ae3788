"""The same records, in every form that they are exported, wrapped or saved in."""

import csv
import gzip
import io
import json
import subprocess
import tarfile
import time
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conro.sessionizer.actions import Action
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import HOUR, MINUTE
from conro.sessionizer.files import documents, small_tables
from conro.sessionizer.reading import archive as archive_module
from conro.sessionizer.reading.json_records import own_records
from conro.sessionizer.reading.logfile import LogFile
from tests.sessionizer.reading_support import WHEN, parse, parser, read_file
from tests.support import CONRO, at, conro, events, read_archive, refused

AUDIT = {"CreationTime": WHEN[:-1], "Operation": "FileAccessed", "UserId": "søren@corp.example", "ObjectId": 'a "b", c'}


def as_csv(*rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def purview(record, **options):
    return as_csv(["RecordId", "CreationDate", "AuditData"], ["1", "1/2/2024 8:00:00 AM", record], **options)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([AUDIT], indent=2),
        json.dumps({"@odata.context": "x", "value": [{"id": "1", "auditData": AUDIT}]}),
        json.dumps({"d": {"results": [AUDIT]}}, indent=1),
        json.dumps({"records": [AUDIT]}) + "\n" + json.dumps({"records": []}) + "\n",
        json.dumps({"hits": {"total": 1, "hits": [{"_source": {"o365audit": AUDIT}}]}}),
        json.dumps({"@timestamp": "2025-01-01T00:00:00Z", "message": json.dumps(AUDIT)}),
        json.dumps({key.lower(): value for key, value in AUDIT.items()}),
        json.dumps(AUDIT, ensure_ascii=False).encode("cp1252"),
        json.dumps([AUDIT], indent=2, ensure_ascii=False).encode("utf-16"),
        purview(json.dumps(AUDIT)),
        "Audit search\n\n" + purview(json.dumps(AUDIT, indent=2), delimiter=";"),
        purview(json.dumps(AUDIT, ensure_ascii=False)).encode("cp1252"),
        purview(json.dumps(AUDIT, ensure_ascii=False), delimiter="\t").encode("utf-16"),
    ],
)
def test_an_audit_record_in_any_wrapping(tmp_path, content):
    assert read_file(tmp_path / "export", content, timezone="Asia/Tokyo") == ['SØREN||file_open|a "b", c']
    assert read_archive(tmp_path, parser(timezone="Asia/Tokyo"))[2].newest_trusted == at("08:00")


DATA = {"TargetUserName": "jdoe", "TargetDomainName": "CORP"}
XML = f"""<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'>
  <System><EventID>4800</EventID><TimeCreated SystemTime='2024-01-01 08:00:00.0000000'/>
  <Computer>ws1</Computer></System>
  <EventData>{"".join(f"<Data Name='{name}'>{value}</Data>" for name, value in DATA.items())}</EventData>
</Event>"""
WAZUH = {"system": {"eventID": "4800", "computer": "ws1", "systemTime": WHEN}, "eventdata": {"targetUserName": "jdoe"}}
DOTTED = {"winlog.event_id": 4800, "winlog.computer_name": "ws1", "winlog.event_data.TargetUserName": "jdoe"}


@pytest.mark.parametrize(
    "content",
    [
        XML,
        f'<?xml version="1.0" encoding="utf-16"?>\r\n<Events>{XML}</Events>'.encode("utf-16"),
        json.dumps({"message": XML}),
        json.dumps({"data": {"win": WAZUH}}),
        json.dumps({"_index": "a", "_source": {"@timestamp": WHEN, **DOTTED}}),
    ],
)
def test_a_windows_event_in_any_form(tmp_path, content):
    assert read_file(tmp_path / "anything.dat", content) == ["JDOE|WS1|lock|"]


def parquet(rows, **options):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO(), **options)
    return sink.getvalue()


def test_parquet_alone_compressed_and_in_a_tar_archive(tmp_path):
    record = {"class_uid": 6003, "activity_id": 2, "time": datetime(2024, 1, 1, 8, tzinfo=UTC)}
    content = parquet(
        [record | {"actor": {"user": {"name": "jdoe"}}, "resources": [{"name": "a"}, {"name": "b"}]}] * 400
    )
    assert read_file(tmp_path / "a.gz.parquet", content) == ["JDOE||query|a;b"] * 400
    assert read_file(tmp_path / "b.parquet.gz", gzip.compress(content)) == ["JDOE||query|a;b"] * 400
    with tarfile.open(tmp_path / "c.tar", "w") as tar:
        tar.add(tmp_path / "a.gz.parquet", "a")
    assert read_archive(tmp_path / "c.tar")[2].newest_trusted == at("08:00")
    with pytest.raises(InputError, match="cannot be read"):
        read_file(tmp_path / "half.parquet", content[:-20])


def test_an_evtx_file_whole_and_cut_short(data, tmp_path):
    content = (data / "vendors/evtx/Security_short_selected.evtx").read_bytes()
    assert len(read_file(tmp_path / "a.evtx.gz", gzip.compress(content))) == 1
    with pytest.raises(InputError, match="cut short"):
        read_file(tmp_path / "b.evtx", content[:30_000])


def test_w3c_times_are_utc_and_each_fields_line_governs_what_follows(tmp_path):
    text = (
        "#Software: any\n#Fields: date time cs-username cs(User-Agent) cs-host cs-uri-path sc-bytes cs-bytes\n"
        '2024-01-01 07:00:00 jdoe "A B" a.example - 900000 -\n'
        "#Fields: date time cs-username cs-host cs-uri-path cs-bytes sc-bytes\n"
        "2024-01-01 08:00:00 jdoe b.example /x 5 900000\n2024-01-01 08:00:00 jdoe clinic.example - 5 5\n"
    )
    settings = {"timezone": "Asia/Tokyo", "drop_sites": "clinic.example"}
    assert read_file(tmp_path / "sg.log", text, **settings) == [
        "JDOE||visit|a.example",
        "JDOE||visit|b.example/x|5 bytes",
    ]
    assert read_archive(tmp_path, parser(**settings))[2].newest_trusted == at("08:00")


@pytest.mark.parametrize("size", ["9,000,000", "9.000.000", "9 000 000", "9'000'000", "9,000,000.00", "9,00E+06"])
def test_sizes_as_spreadsheets_spell_them(tmp_path, size):
    text = as_csv(["time", "user", "url", "bytes_sent"], [WHEN, "jdoe", "a", size])
    assert read_file(tmp_path / "proxy.csv", text) == ["JDOE||upload|a|9000000 bytes"]


def test_a_size_that_is_ambiguous_is_rejected():
    parsed = parse({"time": WHEN, "user": "jdoe", "url": "a", "bytes_sent": "1.234 MB"}, log="proxy")
    assert [reject.reason for reject in parsed.rejects] == ['unreadable size "1.234 MB"']


@pytest.mark.parametrize("block_bytes", [30, 70, 1 << 20])
def test_a_quoted_line_break_and_a_stray_quote(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(archive_module, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr("conro.sessionizer.files.record_stream.TOP_BYTES", 100)
    rows = [f'{WHEN},jdoe,2,2,P,"a\n\nb",', f'{WHEN},jdoe,1,1,P,"stray', *[f"{WHEN},jdoe,1,1,P,c,"] * 3]
    (tmp_path / "log.csv").write_text("Print log\nTime,User,Pages,Copies,Printer,Document Name\n" + "\n".join(rows * 2))
    found, rejects, _ = read_archive(tmp_path)
    assert sorted(found["amount"].to_pylist()) == [1] * 6 + [4, 4]
    assert [reject.position for reject in rejects] == [6, 13]


@pytest.mark.parametrize("newest_first", [False, True])
def test_local_times_across_the_autumn_clock_change_stay_in_order(tmp_path, newest_first):
    rows = [f"2024-10-27 {clock},jdoe,ws1,Logon" for clock in ("01:00", "02:50", "02:10", "03:30")]
    (tmp_path / "logon.csv").write_text("\n".join(["date,user,pc,activity", *(rows[::-1] if newest_first else rows)]))
    times = read_archive(tmp_path, parser(timezone="Europe/Berlin"))[0]["time"].cast(pa.int64()).to_pylist()
    assert [time - times[0] for time in times] == [0, 110 * MINUTE, 130 * MINUTE, 3 * HOUR + 30 * MINUTE]


def test_a_growing_xml_file_gives_only_whole_events():
    stream = io.BytesIO((XML * 2).encode()[:-30])
    file = LogFile(parser(), "a.xml", stream)
    assert len(file.read(1 << 20, complete=False).lines) == 1
    assert file.read(1 << 20, complete=False) is None
    stream.write(XML.encode()[-30:])
    stream.seek(-30, io.SEEK_CUR)
    assert file.read(1 << 20, complete=False).lines.positions.tolist() == [2]


TEXTS = st.sampled_from(["", "-", " a ", '["a"]', '{"a": 1}', "é\n", "1"])
FIELDS = [
    "id",
    "target",
    "sender",
    "attachments",
    "address",
    "country",
    "resource",
    "destination",
    "logon_ids",
    "source",
]


@given(
    st.sampled_from(Action),
    st.sampled_from(["U1", "host:10.0.0.9"]),
    st.fixed_dictionaries(dict.fromkeys(FIELDS, TEXTS) | {"amount": st.sampled_from([0, 7, 10**15])}),
    st.fixed_dictionaries(
        {"unit": st.integers(0, 2), "outcome": st.integers(0, 1), "resource_kind": st.integers(0, 9)}
    ),
)
def test_conros_own_records_come_back_as_they_were(action, user, texts, numbers):
    blank = events("08:00 visit")
    event = pa.Table.from_pylist(
        [blank.to_pylist()[0] | {"action": action, "user": user} | texts | numbers], blank.schema
    )
    (record,) = own_records(event)
    assert parse(record.decode()).events == event


def test_a_rejects_folder_gives_its_late_events_and_ignores_the_rest(tmp_path):
    late = {"format": 2, "reason": "late", "record": ""} | json.loads(own_records(events("08:00 visit target=a"))[0])
    note = json.dumps({"format": 2, "source": "a", "reason": "no user", "record": "x"})
    assert read_file(tmp_path / "1.jsonl", "\n".join([note, json.dumps(late), note])) == ["U1|A|visit|a"]


def test_check_names_every_file_that_it_skips(tmp_path):
    files = {"a.json": json.dumps(AUDIT), "b.png": "\x89PNG\0\0", "c.json": "{\n  broken", ".d.csv": "", "README": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    said = conro("check", tmp_path).err
    assert [name for name in files if name not in said] == ["a.json"]


def test_output_survives_an_ascii_locale(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(AUDIT))
    ascii_only = ["env", "LC_ALL=C", "PYTHONCOERCECLOCALE=0", "PYTHONUTF8=0"]
    ran = subprocess.run([*ascii_only, *CONRO, "check", tmp_path], capture_output=True, check=True)
    assert b"REN@CORP.EXAMPLE" in ran.stdout


@pytest.mark.parametrize(("line", "message"), [(b"a\n", "unreadable"), (b",\n", "blank lines")])
def test_a_small_gzip_of_tiny_lines_is_given_up_early(tmp_path, line, message):
    (tmp_path / "logon.csv.gz").write_bytes(gzip.compress(line * 20_000_000))
    archive = archive_module.Archive(str(tmp_path), parser())
    with pytest.raises(InputError, match=message):
        archive.read(lambda *_: None, lambda _: None)
    assert archive.records < 2_100_000
    assert archive.rejected <= 20_000


def test_documents_and_tables_past_their_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MOST_VALUES", 1000)
    monkeypatch.setattr(documents, "MOST_RECORDS", 100)
    monkeypatch.setattr(small_tables, "MOST_ROWS", 100)
    for content, message in ("[{}" + ",{}" * 200 + "]", "100 records"), ('[{"a":[' + "[]," * 900 + "0]}]", "values"):
        with pytest.raises(InputError, match=message):
            read_file(tmp_path / "events.json", content)
    (tmp_path / "people.csv").write_text("user,name\n" + "a\n" * 200)
    assert "100 rows" in refused("check", tmp_path / "people.csv", "--as", "directory")


def test_parquet_that_unpacks_to_far_more_than_its_size_is_refused(tmp_path):
    texts = pa.DictionaryArray.from_arrays(pa.repeat(0, 50_000).cast(pa.int32()), ["x" * 900_000])
    pq.write_table(
        pa.table({"class_uid": pa.repeat(1, 50_000), "a": texts}), tmp_path / "a.parquet", compression="zstd"
    )
    with pytest.raises(InputError, match="500 times its size"):
        read_archive(tmp_path)


def test_a_fast_clock_loses_no_record_and_does_not_end_the_input_in_the_future(tmp_path):
    read_file(tmp_path / "proxy.csv", f"time,user,url\n{int(time.time()) + 86_400},jdoe,a\n")
    assert read_archive(tmp_path)[2].end <= time.time() * 1000
