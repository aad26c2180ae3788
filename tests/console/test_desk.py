"""The desk from the terminal."""

import csv
import json
import subprocess
from datetime import datetime

import pytest

from conro.console.desk.cases import cases_of
from conro.console.desk.desk import Desk
from conro.console.desk.masking import Mask
from conro.console.desk.rendering import spreadsheet
from conro.console.preparation import Setup
from conro.sessionizer.events import DAY
from conro.store.alerts.standing import Triage
from conro.store.triage.verdicts import Decision
from tests.support import NOON, alert_ids, conro, json_lines, part, refused, stored


def top_alert(workdir, user):
    theirs = (alert for alert in json_lines(workdir, "alerts") if alert["unmapped"]["user"] == user)
    return max(theirs, key=lambda alert: alert["unmapped"]["score"])["finding_info"]["uid"]


def test_explain_tells_the_story(office):
    told = conro("explain", top_alert(office, "DEMO0011")[:8], "--workdir", office).out
    for text in "Team lead", "59 recipients", "(DEMO0010) left 7 minutes before", "mailed contact1@corp.example":
        assert text in told


def test_an_export_is_whole_and_can_be_checked(workdir, tmp_path):
    conro("label", "compromised", top_alert(workdir, "DEMO0011"), "--workdir", workdir, "--why", "a keylogger")
    arguments = "export", "--workdir", workdir, "--user", "demo0011@corp.example", "--out", tmp_path / "out"
    assert "no stored session" in refused(*arguments, "--from", "2020-01-01", "--to", "2020-01-02")
    conro(*arguments, "--from", "2025-07-01", "--to", "2025-07-07")
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path / "out", check=True)
    record, sessions = json.loads((tmp_path / "out/evidence.json").read_text()), stored(workdir, "model").to_pylist()
    theirs = [s for s in sessions if s["user"] == "DEMO0011" and "2025-07-01" <= str(s["start"].date()) <= "2025-07-07"]
    assert {one["session_id"]: len(one["events"]) for one in record["sessions"]} == {
        s["session_id"]: s["events"] for s in theirs
    }
    assert [model["name"] for model in record["models"]] == [theirs[0]["model"]]
    assert all(event["id"] and event["source"] for one in record["sessions"] for event in one["events"])
    assert "so not the owner&#39;s doing" in (tmp_path / "out/chronology.html").read_text()
    assert "not an empty folder" in refused(*arguments, "--from", "2025-07-01", "--to", "2025-07-07")


def test_the_export_shows_the_files_that_certs_answers_miss(data, company, tmp_path):
    conro("backfill", data / "cert-r4.2", "--workdir", tmp_path / "w", "--model", company.reference)
    range_ = "--from", "2010-07-28", "--to", "2010-08-05"
    conro("export", "--workdir", tmp_path / "w", "--user", "BDV0168", *range_, "--out", tmp_path / "out")
    with (tmp_path / "out/events.csv").open(encoding="utf-8-sig") as file:
        copies = [row for row in csv.DictReader(file) if row["action"] == "copy_to_drive"]
    assert {row["time"][:10] for row in copies} == {"2010-07-30", "2010-08-03"}
    printed = (tmp_path / "out/chronology.html").read_text()
    assert all(row["target"] in printed and row["id"] in printed for row in copies)
    assert "<th>manager</th>" in printed


def test_a_suppression_holds_alike_for_the_topic_and_the_queue(company, tmp_path, streaming):
    workdir, split = tmp_path / "w", datetime(2025, 3, 4, 12)
    conro("backfill", part(company, tmp_path / "a", lambda _, time: time < split), *streaming[1:])
    first, earlier = top_alert(workdir, "DEMO0001"), len(alert_ids(workdir))
    assert "needs a reason" in refused("suppress", first, "--workdir", workdir, "--until", "2025-03-07")
    conro("suppress", first, "--workdir", workdir, "--until", "2025-03-07", "--why", "the backup")
    conro("replay", part(company, tmp_path / "b", lambda _, time: time >= split))
    assert "and 1 more that are suppressed" in conro(*streaming, "--until-caught-up").out

    assert alert_ids(workdir) == alert_ids(company.reference)
    published, in_workdir = (conro("tail", "--json", "--no-follow", *more).out for more in ([], ["--workdir", workdir]))
    assert earlier == 1
    assert published == in_workdir
    (case,) = Desk(Setup.of(workdir)).cases("DEMO0001")
    assert [alert.state for alert in case.alerts] == ["suppressed", "suppressed", "open"]  # the last is past its expiry
    assert [alert.id in published for alert in case.alerts] == [False, False, True]


def test_a_hold_exempts_a_person_from_the_retention(company, tmp_path, monkeypatch):
    scoring = "--workdir", tmp_path / "w", "--model", company.reference
    conro("backfill", part(company, tmp_path / "a", lambda _, time: time < NOON), *scoring)
    assert "DEMO0001" in conro("hold", "demo0001", "--workdir", tmp_path / "w", "--why", "counsel").out
    monkeypatch.setenv("CONRO_RETENTION", "5d")
    conro("backfill", part(company, tmp_path / "b", lambda _, time: time >= NOON), *scoring)

    def old(workdir):
        return [row["user"] for row in stored(workdir).to_pylist() if row["end"].replace(tzinfo=None) < NOON]

    assert old(tmp_path / "w") == [user for user in old(company.reference) if user == "DEMO0001"]


def test_alerts_far_apart_are_separate_cases_and_the_last_verdict_stands():
    def finding(day):
        about = {"user": "U", "pc": "A", "score": 9, "session_id": str(day), "evidence": {"added": 0}}
        return {"finding_info": {"uid": str(day)}, "unmapped": about, "risk_score": 50} | dict.fromkeys(
            ("time", "start_time", "end_time"), day * DAY
        )

    said = [Decision("benign", 1, user="u", end=25 * DAY), Decision("unknown", 2, alert="20")]
    cases = cases_of(map(finding, (1, 20, 45, 90)), Triage(said), {})
    assert [([alert.state for alert in case.alerts], case.risk) for case in cases] == [
        (["benign", "open", "open"], 55),
        (["open"], 50),
    ]


def test_the_mask_reaches_into_paths_and_addresses(workdir):
    mask = Mask(Desk(Setup.of(workdir)), is_on=True)
    text = mask.text(
        r"C:\Users\demo0008\cv_DEMO0008.doc to demo0003@corp.example; me@home.example on pc-0008", "DEMO0008"
    )
    one, other, host = mask.person("DEMO0008"), mask.person("DEMO0003"), mask.host("PC-0008", "DEMO0008")
    assert text == rf"C:\Users\[{one}]\cv_….doc to [{other}]; …@home.example on [{host}]"


@pytest.mark.parametrize("text", ["=1+1", " @SUM(1)", "-2+3", "a;=1+1", "\t=1"])
def test_no_cell_is_a_formula(text):
    (cell,) = next(csv.reader([spreadsheet([[text]]).decode("utf-8-sig")]))
    assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in cell.split(";"))
