"""The same organisation, as CERT, OCSF and Windows would log it."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.compute as pc
import pytest

from conro.console.demo.exports import write_directory, write_ocsf, write_windows
from conro.console.demo.organisation import write_lines
from conro.sessionizer.actions import Action
from tests.sessionizer.test_file_forms import AUDIT, XML, parquet, purview
from tests.support import NOON, assert_same_outcome, at, conro, json_lines, refused, stored


def caught(workdir):
    return {alert["unmapped"]["user"] for alert in json_lines(workdir, "alerts")}


def test_ocsf_gives_the_very_same_result(company, tmp_path):
    write_ocsf(tmp_path / "logs", company.records)
    log = tmp_path / "logs/ocsf.jsonl"
    log.write_text(log.read_text().replace('"name": "USB drive", ', ""))  # CERT's logs name no drive.
    write_directory(tmp_path / "logs/directory.csv", company.staff)
    conro("backfill", tmp_path / "logs", "--workdir", tmp_path / "w", "--model", company.reference)
    assert_same_outcome(tmp_path / "w", company.reference)


def test_windows_with_a_proxy_and_a_mail_trace_catches_the_same_insiders(company, windows):
    same = ["session_id", "user", "pc", "start", "end"]
    people = stored(windows.reference).filter(~pc.starts_with(pc.field("user"), "host:"))
    assert people.select(same).equals(stored(company.reference).select(same))
    assert caught(windows.reference) == caught(company.reference) == {"DEMO0001", "DEMO0004", "DEMO0007"}
    events = pc.list_flatten(stored(windows.reference, "timeline")["timeline"]).combine_chunks()
    assert set(events.filter(events.field("inferred")).field("source").to_pylist()) == {"proxy", "windows"}


@pytest.mark.parametrize("source", ["kafka", "folder"])
def test_history_then_a_stream_equals_one_backfill(company, windows, tmp_path, kafka, source):
    write_windows(tmp_path / "history", company.records, lambda time: time < NOON)
    write_windows(tmp_path / "live", company.records, lambda time: time >= NOON)
    scoring = "--workdir", tmp_path / "w", "--model", windows.reference
    conro("backfill", tmp_path / "history", *scoring, "--config", windows.settings)
    if source == "kafka":
        conro("replay", tmp_path / "live", "--config", windows.settings, "--partitions", 2)
    ran = conro("stream", *scoring, "--until-caught-up", *["--follow", tmp_path / "live"] * (source == "folder"))
    assert "went to whoever was logged on there" in ran.err
    assert_same_outcome(tmp_path / "w", windows.reference)


def test_a_late_export_is_joined_with_the_stored_logons(company, windows, tmp_path):
    logs = shutil.copytree(windows.logs, tmp_path / "logs")
    header, *rows = (logs / "proxy.csv").read_text().splitlines()
    late = [row for row in rows if row >= NOON.isoformat()]
    write_lines(logs / "proxy.csv", [header, *rows[: -len(late)]])
    write_lines(tmp_path / "late/proxy.csv", [header, *late])
    write_lines(tmp_path / "stray/proxy.csv", [header, "2025-03-15T03:00:00,10.9.9.9,-,GET,http://a.example"])
    scoring = "--workdir", tmp_path / "w", "--model", windows.reference, "--config", windows.settings
    conro("backfill", logs, *scoring)
    conro("backfill", tmp_path / "late", *scoring)
    assert_same_outcome(tmp_path / "w", windows.reference)
    assert "1 events are stored under their host" in conro("backfill", tmp_path / "stray", *scoring).err
    assert "host:10.9.9.9" in stored(tmp_path / "w")["user"].to_pylist()


def test_a_dropped_site_is_stored_nowhere_even_once_the_settings_are_forgotten(company, tmp_path, monkeypatch):
    scoring = "--workdir", tmp_path / "w", "--model", company.reference
    monkeypatch.setenv("CONRO_DROP_SITES", "leaks.example")
    conro("backfill", company.logs, *scoring)
    monkeypatch.delenv("CONRO_DROP_SITES")
    conro("backfill", company.logs, *scoring)
    targets = pc.list_flatten(stored(tmp_path / "w", "timeline")["timeline"]).combine_chunks().field("target")
    assert len(targets) > 10_000
    assert not pc.any(pc.match_substring(targets, "leaks.example")).as_py()


def test_check_shows_how_a_file_is_read(windows, tmp_path):
    text = (windows.logs / "proxy.csv").read_text() + "nonsense\n\n"
    (tmp_path / "export.csv").write_text(text)
    assert "no log is called" in refused("check", tmp_path / "export.csv", "--as", "prxy")
    (report,) = json.loads(conro("check", tmp_path / "export.csv", "--json").out)
    assert report["log"] == "proxy"
    assert report["columns"].items() >= {"date": "timestamp", "ip": "client_ip", "user": "username"}.items()
    assert (report["ignored"], report["to_be_inferred"]) == ({"blank": 1}, text.count("\n") - 3)
    assert report["rejected"] == [{"records": 1, "line": text.count("\n") - 1, "reason": "1 field, not 5"}]
    assert "the second of two linked logons" in conro("check", windows.logs, "--config", windows.settings).out


def test_a_real_windows_capture(data, company, tmp_path):
    conro("backfill", data / "windows", "--workdir", tmp_path / "w", "--model", company.reference, "--close-open")
    sessions = stored(tmp_path / "w", "close_reason").sort_by("start")
    assert sessions.select(["user", "pc", "start", "close_reason"]).to_pylist() == [
        {"user": "THESHIRE\\PGUSTAVO", "pc": "WORKSTATION5", "start": start, "close_reason": reason}
        for start, reason in (
            (datetime(2020, 9, 4, 7, 7, 18, tzinfo=UTC), "logoff"),
            (datetime(2020, 9, 4, 7, 8, 20, tzinfo=UTC), "end of input"),
        )
    ]


def test_vendors_ocsf_examples(data):
    reports = json.loads(conro("check", data / "ocsf", "--json").out)
    assert [[*report["events"], *report["ignored"], *report["rejected"]] for report in reports] == [
        ["logon type 5 is not someone at a screen"],
        ["sign_in"],
        ["access to something other than a file"],
        ["sign_in"],
        ["visit"],
    ]


def test_a_laptop_that_is_only_ever_locked(data, company, tmp_path):
    scoring = "--workdir", tmp_path / "w", "--model", company.reference, "--config", data / "misread/conro.toml"
    logs = shutil.copytree(data / "misread/locked-laptop", tmp_path / "logs", copy_function=shutil.copyfile)
    logs.chmod(0o755)
    (logs / "night.csv").write_text("timestamp,client_ip,url\n2025-03-05T02:00:00Z,10.1.0.2,https://updates.example/\n")
    conro("backfill", logs, *scoring, "--close-open")
    sessions = stored(tmp_path / "w", "timeline").to_pylist()
    visits = [(its["user"], sum(event["action"] == Action.VISIT for event in its["timeline"])) for its in sessions]
    assert sorted(visits) == [*[("JDOE", 8)] * 5, ("host:PC1", 1)]


def test_each_of_the_misread_inputs(data):
    ran = conro("check", data / "misread", "--config", data / "misread/conro.toml", "--json")
    reports = {Path(report["file"]).parent.name: report for report in json.loads(ran.out)}
    day = {"logoff": 1, "logon": 1}
    expected = {
        **dict.fromkeys(["dotted-keys", "es-export", "wazuh", "internal-disk"], day),
        **{name: {"send": 2} for name in ["mailtrace-envelope", "mailtrace-odata-date"]},
        **{name: {"send": 1} for name in ["forged-sender", "mtsummary-utf16"]},
        **{name: {"visit": 4} for name in ["w3c-quoted-fields", "proxy-anonymous"]},
        "localized-usb": day | {"copy_to_drive": 3},
        "entra-joined": day | {"copy_to_drive": 1},
        "cp1252-byte": {"logoff": 2, "logon": 2},
        "w3c-fields-change": {"visit": 5},
        "reply-size": {"visit": 1},
        "blocked-and-tunnel": {"upload": 1, "visit": 2},
        "thousands": {"upload": 1, "visit": 1},
        "trailing-comma": {"print": 2},
        "ocsf-corners": {"copy_to_drive": 1, "file_write": 1, "unlock": 1, "visit": 1},
    }
    assert {name: reports[name]["events"] for name in expected} == expected
    assert (reports["entra-joined"]["people"], reports["proxy-anonymous"]["people"]) == (1, 2)
    assert (reports["blocked-and-tunnel"]["failed"], "clinic" in ran.out) == ({"upload": 1}, False)
    assert [its["amount"] for its in reports["trailing-comma"]["details"]] == ["2 pages", "800 pages"]


def test_a_followed_folder_reads_every_form_by_its_content(company, tmp_path):
    write_lines(tmp_path / "logs/a", [purview(json.dumps(AUDIT))])
    write_lines(tmp_path / "logs/b", [XML])
    write_lines(tmp_path / "logs/c", [json.dumps({"value": [AUDIT | {"Id": k} for k in range(2)]})])
    run = {"class_uid": 1007, "activity_id": 1, "time": at("08:00"), "actor": {"user": {"name": "jdoe"}}}
    (tmp_path / "logs/d").write_bytes(parquet([run]))
    scoring = "--workdir", tmp_path / "w", "--model", company.reference
    assert "5 in 3 open sessions" in conro("stream", "--follow", tmp_path / "logs", *scoring, "--until-caught-up").out
