"""A team's own rules."""

import json
from datetime import datetime, timedelta

import jsonschema
import pytest
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from conro.console.settings.rules import read_rules
from conro.pipeline.job import Job
from conro.pipeline.rules.hits import rule_hits
from conro.sessionizer.identity.directory import Directory
from conro.store.alerts.findings import OCSF_VERSION
from conro.store.sessions.parquet import store_sessions
from conro.store.state.directory import remember_directory, remember_leavers
from conro.store.workdir import Workdir
from tests.support import alerts_of, at, cert_rows, conro, events, refused, sessionize_all, stored, wait_for

MONDAY = datetime(2025, 4, 21)
DECOY = '[rules.decoy]\nresources = "decoy-*.example"\nseverity = "critical"\ntechnique = "T1005 Local Data"\n'


def hits(job, sessions, **table):
    found = rule_hits(job, sessions, read_rules({"mine": {"severity": "high", **table}}, None))
    return {row: hit.events for row, (hit,) in found.items()}


@pytest.mark.parametrize(
    ("table", "line", "is_hit"),
    [
        ({"destinations": "locker.example"}, "upload target=https://eu.LOCKER.example:8443/x", True),
        ({"destinations": "locker.example"}, "upload target=https://notlocker.example/", False),
        ({"destinations": "locker.example"}, "upload target=https://a.example/locker.example", False),
        ({"destinations": "locker.example"}, "upload target=https://locker.example.org/", False),
        ({"destinations": "home.example"}, "send target=a@corp.example;me@home.example", True),
        ({"destinations": "*@home.example"}, "share target=a.doc destination=me@home.example", True),
        ({"actions": "Send-Out"}, "print target=a.doc", True),
        ({"actions": "send_out"}, "visit target=a.example", False),
        ({"resources": "/legal/"}, r"file_open target=\\files\Legal\a.doc", True),
        ({"resources": "pay(2027)*.xlsx"}, "file_open target=/hr/Pay(2027)-final.xlsx", True),
        ({"resources": "*a" * 50 + "b"}, f"file_open target={'a' * 50_000}", False),
        ({"resources": "a", "except_teams": "Legal"}, "file_open target=a", False),
        ({"resources": "a", "except_teams": "Legal"}, "file_open target=a user=U2", True),
        ({"resources": "a", "roles": "counsel"}, "file_open target=a", True),
        ({"resources": "a", "watchlist": True}, "file_open target=a", False),
        ({"resources": "a", "watchlist": True}, "file_open target=a user=U2", True),
        ({"actions": "upload", "more_than": "1 MB"}, "upload amount=1000001", True),
        ({"actions": "upload", "more_than": "1 MB"}, "upload amount=1000000", False),
        ({"actions": "upload", "more_than": "1 MB"}, "upload amount=2000000 outcome=1", False),
    ],
)
def test_what_a_rule_matches(tmp_path, table, line, is_hit):
    job = Job(Workdir(tmp_path))
    remember_directory(job.workdir, Directory({"U1": "U1"}, people={"U1": {"department": "Legal", "role": "Counsel"}}))
    remember_leavers(job.workdir, {"U2": (at("00:00"), None)})
    assert bool(hits(job, sessionize_all(events(f"09:00 {line}")), **table)) == is_hit


def test_an_amount_adds_up_over_stored_sessions_and_does_not_echo(tmp_path):
    job, table = Job(Workdir(tmp_path)), {"actions": "upload", "more_than": "100 MB", "within": "3d"}
    met = []
    for day in 0, 1, 2, 3, 10:
        session = sessionize_all(events("09:00 upload amount=40000000", day=day))
        met.append(bool(hits(job, session, **table)))
        store_sessions(job.workdir, 0, session)
    assert met[:3] + met[4:] == [False, False, True, False]
    assert not hits(job, sessionize_all(events("10:00 upload amount=1", day=3)), **table)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('actions = "uplod"\nseverity = "high"', 'line 3: rule mine, actions: "uplod" is neither'),
        ('actions = "upload"\nseverity = "high"\nmore_than = "lots"', "line 5: rule mine, more_than: write an amount"),
        ('actions = "upload"\nsevere = "high"', "line 4: rule mine, severe: there is no such key"),
        ('actions = "upload"', "line 2: rule mine: give either a severity"),
        ('severity = "high"', "line 2: rule mine: it would match every event"),
    ],
)
def test_a_wrong_rule_is_named_with_its_line(scored, tmp_path, text, error):
    (tmp_path / "conro.toml").write_text(f"\n[rules.mine]\n{text}\n")
    assert error in refused("rules", "apply", "--workdir", scored, "--config", tmp_path / "conro.toml")


def test_the_examples_are_sound_and_off_and_a_dry_run_stores_nothing(scored, tmp_path):
    drives = '[rules.drives]\nactions = "copy_to_drive"\nmore_than = 8\nweight = 1\n'
    (config := tmp_path / "conro.toml").write_text(conro("rules", "examples").out + drives)
    before = stored(scored)
    out = conro("rules", "try", "--workdir", scored, "--config", config).out
    assert "decoy would have raised an alert on 0 sessions" in out
    assert "DEMO0001  PC-0001  the rule drives is met by" in out
    assert (stored(scored), conro("rules", "--workdir", scored).out.count("\n")) == (before, 1)
    conro("rules", "apply", "--workdir", scored, "--config", config)
    assert conro("rules", "--workdir", scored).out.count(" off ") == 5


def test_a_rule_applies_to_a_running_stream_is_audited_and_is_capped(scored, tmp_path, spawn, monkeypatch):
    monkeypatch.setenv("CONRO_QUIET_AFTER", "1s")
    (logs := tmp_path / "logs").mkdir()
    (config := tmp_path / "conro.toml").write_text("")
    stream = spawn("stream", "--workdir", scored, "--model", scored, "--follow", logs, "--config", config)
    wait_for((scored / "state/stream.json").exists)
    config.write_text(DECOY + "most_a_day = 0\n")
    wait_for(lambda: "stay as they were" in stream.err())
    config.write_text(DECOY + "most_a_day = 2\n")
    wait_for(lambda: "rule added: decoy" in stream.err())
    touches = (
        ("http", MONDAY + timedelta(hours=10), f"DEMO000{k}", "http://decoy-1.example/", "") for k in range(2, 7)
    )
    cert_rows(logs, *touches)
    wait_for(lambda: "the rule decoy reached its cap of 2" in conro("status", "--workdir", scored).out)
    stream.terminate()
    assert stream.wait(60) == 0, stream.err()

    raised = [alert.finding for alert in alerts_of(scored) if alert.finding["unmapped"].get("rules")]
    assert [(one["severity"], one["unmapped"]["reasons"][0]["signal"]) for one in raised] == [
        ("Critical", "rule:decoy")
    ] * 2
    assert raised[0]["finding_info"]["attacks"][0] == {"technique": {"uid": "T1005", "name": "Local Data"}}
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=OCSF_VERSION)).get_class_schema("detection_finding")
    jsonschema.Draft202012Validator(schema).validate(raised[0])
    assert any(json.loads(path.read_text())["what"] == "rule added" for path in scored.glob("audit/**/[0-9]*.json"))
