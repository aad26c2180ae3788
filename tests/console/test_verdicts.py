"""What a verdict and a suppression cover, and what they must not."""

import json
from datetime import datetime, timedelta

import pyarrow as pa
import pytest

from conro.sessionizer.dates import Calendar
from conro.sessionizer.identity.names import Names
from conro.sessionizer.labels.matching import Labels
from conro.sessionizer.labels.windows import Verdict
from conro.store.alerts.activities import activities_of
from conro.store.alerts.scope import Scope
from conro.store.triage.verdict_records import read_decisions
from conro.store.triage.verdicts import Decision, record_decision
from conro.store.workdir import Workdir
from tests.support import alerts_of, at, cert_rows, conro, copies, events, night, refused, sessionize_all

SUNDAYS = [datetime(2025, 4, 20) + timedelta(weeks=week) for week in range(4)]
BACKUP = [f"02:{minute} copy_to_drive target=R:/backup/2025-04-20/{minute}.doc" for minute in range(10, 20)]
TO_A_TOOL = [f"10:0{minute} upload target=https://tool.corp.example/{minute} amount=1000000" for minute in range(4)]


def scope_of(lines, unusual=()):
    session = sessionize_all(events(*lines))
    is_unusual = pa.array([line in unusual for line in sorted(lines)]).to_numpy(zero_copy_only=False)
    return Scope.stored([], activities_of(session, is_unusual)[0])


@pytest.mark.parametrize(
    ("known", "later", "is_covered"),
    [
        (BACKUP, [line.replace("04-20", "04-27") for line in BACKUP], True),
        (BACKUP, [*BACKUP, "02:30 visit target=http://news.example/"], True),
        (BACKUP, [*BACKUP, "02:30 send sender=me@corp.example target=boss@corp.example"], True),
        (BACKUP, [f"02:10 copy_to_drive target=R:/backup/2025-04-27/{file}.doc" for file in range(900)], False),
        (BACKUP, [line.replace("backup", "deals") for line in BACKUP], False),
        (BACKUP, [*BACKUP, "02:30 visit target=http://leaks.example/"], False),
        (BACKUP, [*BACKUP, "02:30 send sender=me@corp.example target=me@home.example"], False),
        (TO_A_TOOL, [line.replace("=1000000", "=1500000") for line in TO_A_TOOL], True),
        (TO_A_TOOL, [line.replace("=1000000", "=500000000") for line in TO_A_TOOL], False),
        (TO_A_TOOL, [line.replace("tool.corp", "locker") for line in TO_A_TOOL], False),
    ],
)
def test_a_scope_covers_the_same_places_at_about_the_same_amounts(known, later, is_covered):
    new_sites = [line for line in later if "leaks" in line]
    assert scope_of(known).covers(scope_of(later, new_sites)) == is_covered


def test_a_suppression_shows_its_scope_hides_only_that_and_never_a_malicious_alert(scored, tmp_path):
    def nights(*counts, first):
        rows = (
            row for day, count in zip(SUNDAYS[first:], counts, strict=False) for row in night(day) + copies(day, count)
        )
        conro("backfill", cert_rows(tmp_path / str(first), *rows), "--workdir", scored)

    def shown():
        tailed = conro("tail", "--workdir", scored, "--no-follow").out
        return [alert.id in tailed for alert in alerts_of(scored, "DEMO0002")]

    nights(60, first=0)
    (backup,) = alerts_of(scored, "DEMO0002")
    suppressing = "suppress", backup.id, "--workdir", scored, "--until", "2025-06-30", "--why", "the backup"
    assert "copied to a drive r:/backup: up to 122 times" in conro(*suppressing).out
    nights(70, 900, first=1)
    assert shown() == [False, False, True]

    conro("label", "malicious", alerts_of(scored, "DEMO0002")[1].id, "--workdir", scored)
    assert shown() == [False, True, True]
    conro("label", "malicious", backup.id, "--workdir", scored)
    assert shown() == [True, True, True]
    assert "void" in conro("suppress", "--workdir", scored).out
    assert "judged malicious" in refused(*suppressing)


def test_a_verdict_on_a_session_with_no_host_leaves_the_desktop_session_alone():
    sessions = sessionize_all(events("08:00 visit pc=", "08:30 logon"), events("09:00 visit", "10:00 logoff"))
    hostless, _ = sessions.sort_by("pc").to_pylist()
    on_it = Decision("benign", 1, user="U1", start=at("08:00"), end=at("09:00"), alert=hostless["session_id"])
    on_the_range = Decision("benign", 1, user="U1", start=at("08:00"), end=at("09:00"))

    def verdicts(decision):
        return Labels("", [decision.window], []).apply(sessions).sort_by("pc")["verdict"].to_pylist()

    assert verdicts(on_it) == [Verdict.BENIGN, Verdict.UNLABELLED]
    assert verdicts(on_the_range) == [Verdict.BENIGN, Verdict.BENIGN]


@pytest.mark.parametrize(("verdict_id", "state"), [(10, "malicious"), (4, "malicious"), (1, "benign")])
def test_only_a_deciding_ocsf_verdict_overrules_a_true_positive(scored, verdict_id, state):
    finding = alerts_of(scored)[0].finding
    for given, number in enumerate([2, verdict_id], 1):
        record = json.dumps(finding | {"verdict_id": number}).encode()
        record_decision(Workdir(scored), *read_decisions(record, given, f"labels/0/{given}", Calendar(), Names()))
    assert alerts_of(scored)[0].state == state


def test_training_uses_the_verdicts_of_the_workdir(company, scored):
    for alert in alerts_of(scored, "DEMO0001")[:2]:
        conro("label", "malicious", alert.id, "--workdir", scored)
    assert " and 2 malicious sessions" in conro("train", company.logs, "--workdir", scored).out
