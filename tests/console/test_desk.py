"""The desk from the terminal, and its parts."""

import csv
import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conro.console.desk.cases import cases_of
from conro.console.desk.desk import Desk
from conro.console.desk.events import Event
from conro.console.desk.masking import Mask
from conro.console.desk.rendering import spreadsheet
from conro.console.desk.watchlist import Leaver, read_watchlist
from conro.console.preparation import Setup
from conro.sessionizer.actions import Action
from conro.sessionizer.events import DAY
from conro.sessionizer.reading.parser import Parser
from conro.store.alerts.standing import Triage
from conro.store.triage.cases import NOTE, CaseEntry
from conro.store.triage.verdicts import Decision
from tests.console.office import NAMES, id_of_alert, sessions_of
from tests.support import NOON, conro, part, refused, stored


def test_explain_tells_the_story_masked_or_not(workdir, monkeypatch):
    explain = "explain", id_of_alert(workdir, "DEMO0009", -1)[:8], "--workdir", workdir
    told = conro(*explain).out
    for text in "Bill Okafor (DEMO0009), Engineer", "600 files downloaded (1.2 GB)", "(failed or blocked)", "\\x1b[2J":
        assert text in told
    monkeypatch.setenv("CONRO_MASK_NAMES", "true")
    masked = conro(*explain).out
    assert "a .pdf file" in masked
    assert not [name for name in NAMES if name in masked.lower()]


def test_an_export_is_whole_and_can_be_checked(workdir, tmp_path):
    conro("label", "compromised", id_of_alert(workdir, "DEMO0009", -1), "--workdir", workdir, "--why", "a keylogger")
    arguments = "export", "--workdir", workdir, "--user", "demo0009@corp.example", "--out", tmp_path / "out"
    assert "no stored session" in refused(*arguments, "--from", "2020-01-01", "--to", "2020-01-02")
    conro(*arguments, "--from", "2025-01-01", "--to", "2025-12-31")
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path / "out", check=True)
    record = json.loads((tmp_path / "out/evidence.json").read_text())
    counts = {one["session_id"]: one["events"] for one in sessions_of(workdir, "DEMO0009")}
    assert {one["session_id"]: len(one["events"]) for one in record["sessions"]} == counts
    assert [model["name"] for model in record["models"]] == [stored(workdir, "model")["model"][0].as_py()]
    assert all(event["id"] and event["source"] for one in record["sessions"] for event in one["events"])
    with (tmp_path / "out/events.csv").open(encoding="utf-8-sig") as file:
        (printed,) = [row for row in csv.DictReader(file) if row["action"] == "print"]
    assert [printed[name] for name in ("amount", "unit", "outcome", "destination")] == [
        "14",
        "pages",
        "success",
        "Okafor printer",
    ]
    assert ",'=1+1," in (tmp_path / "out/events.csv").read_text()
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


def test_a_suppression_is_made_and_lifted_from_the_terminal(workdir):
    suppress = "suppress", id_of_alert(workdir, "DEMO0001"), "--workdir", workdir, "--until", "2025-02-21"
    assert "needs a reason" in refused(*suppress)
    listed = conro(*suppress, "--why", "the backup").out
    assert "copied to a drive: up to" in listed
    desk = Desk(Setup.of(workdir))
    assert [alert.state for alert in desk.cases("DEMO0001")[0].alerts[:2]] == ["suppressed", "open"]  # past its expiry
    conro("suppress", "--workdir", workdir, "--lift", listed.splitlines()[-1].split()[0])
    assert desk.cases("DEMO0001")[0].states == ["open"]


def test_a_hold_exempts_a_person_from_the_retention(company, tmp_path, monkeypatch):
    scoring = "--workdir", tmp_path / "w", "--model", company.reference
    conro("backfill", part(company, tmp_path / "a", lambda _, time: time < NOON), *scoring)
    assert "DEMO0001" in conro("hold", "demo0001", "--workdir", tmp_path / "w", "--why", "counsel").out
    monkeypatch.setenv("CONRO_RETENTION", "5d")
    conro("backfill", part(company, tmp_path / "b", lambda _, time: time >= NOON), *scoring)

    def old(workdir):
        return [row["user"] for row in stored(workdir).to_pylist() if row["end"].replace(tzinfo=None) < NOON]

    assert old(tmp_path / "w") == [user for user in old(company.reference) if user == "DEMO0001"]


def finding(day):
    about = {"user": "U", "pc": "A", "score": 9, "session_id": str(day), "evidence": {"added": 0}}
    times = dict.fromkeys(("time", "start_time", "end_time"), day * DAY)
    return {"finding_info": {"uid": str(day)}, "unmapped": about, "risk_score": 50, **times}


def test_alerts_far_apart_are_separate_cases_and_the_last_verdict_stands():
    said = [Decision("benign", 1, user="u", end=25 * DAY), Decision("unknown", 2, alert="20")]
    cases = cases_of(map(finding, (1, 20, 45, 90)), Triage(said), said, [], {})
    assert [([alert.state for alert in case.alerts], case.risk) for case in cases] == [
        (["benign", "open", "open"], 55),
        (["open"], 50),
    ]


def test_a_case_keeps_its_id_and_notes_when_an_earlier_alert_comes_late():
    (case,) = cases_of([finding(20)], Triage([]), [], [], {})
    note = CaseEntry(1, "ana", "U", case.id, case.start, NOTE, "seen")
    (later,) = cases_of([finding(1), finding(20)], Triage([]), [], [note], {})
    assert (later.id, later.notes) == (case.id, [note])


def test_a_notice_alone_is_watched_for_90_days():
    leaver = Leaver(100 * DAY, None)
    assert [leaver.is_watched_at(day * DAY) for day in (69, 70, 189, 190)] == [False, True, True, False]


def test_a_stream_is_warned_of_a_wrong_watchlist_row_and_keeps_the_others(tmp_path, capsys):
    (tmp_path / "w.csv").write_text('Leavers\n\nUser;Last_Day\nA;soon\n"B;\nC;2025-01-02\n')
    assert list(read_watchlist(str(tmp_path / "w.csv"), Parser())) == ["C"]
    assert sorted(line.split(", ")[1][:6] for line in capsys.readouterr().err.splitlines()) == ["line 4", "line 5"]


@pytest.fixture(scope="module")
def mask(company):
    return Mask(Desk(Setup.of(company.reference)), is_on=True)


PIECES = ["Jane", "Doe", "jane.doe", "jdoe-pc.corp", "https://jdoe.github.io", "@gmail.com", ".pdf", *"\\/.:@;, <>%"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(
    st.sampled_from(Action),
    st.fixed_dictionaries(
        dict.fromkeys(["target", "sender", "attachments", "resource", "destination", "address", "country"], TEXTS)
    ),
)
def test_a_name_in_any_field_stays_masked(mask, action, fields):
    shown = mask.detail(Event(0, action, **fields), "DEMO0001").lower()
    assert "jane" not in shown
    assert "doe" not in shown


@pytest.mark.parametrize("text", ["=1+1", " @SUM(1)", "-2+3", "a;=1+1", "\t=1"])
def test_no_cell_is_a_formula(text):
    (cell,) = next(csv.reader([spreadsheet([[text]]).decode("utf-8-sig")]))
    assert not any(piece.lstrip().startswith(tuple("=+-@")) for piece in cell.split(";"))
