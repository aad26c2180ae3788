"""What is kept, for how long, and what is never kept at all."""

import json
import signal
from datetime import datetime, timedelta

from conro.store.files.notes import write_note
from conro.store.models.pruning import KEPT, prune_models
from conro.store.models.registry import Registry
from conro.store.workdir import Workdir
from tests.support import NOON, alerts_of, cert_rows, conro, files_with, json_lines, part, stored, wait_for

SECRET = "PRIVATE-WORDS"


def test_one_backfill_keeps_only_the_retention_and_an_export_says_what_has_expired(company, tmp_path, monkeypatch):
    monkeypatch.setenv("CONRO_RETENTION", "30d")
    logs = part(company, tmp_path / "logs", lambda *_: True)
    header, first, rest = (logs / "http.csv").read_text().split("\n", 2)
    (logs / "http.csv").write_text(f"{header}\n{first}\nbroken in January\n{rest}broken in April\n")
    conro("backfill", logs, "--workdir", workdir := tmp_path / "w", "--model", company.reference)
    ends = stored(workdir)["end"].to_pylist()
    assert timedelta(28) < max(ends) - min(ends) < timedelta(32)
    assert [reject["record"] for reject in json_lines(workdir, "rejects")] == ["xxxxxx xx xxxxx"]

    range_ = "--from", "2025-01-01", "--to", "2025-04-30"
    ran = conro("export", "--workdir", workdir, "--user", "DEMO0001", *range_, "--out", tmp_path / "out")
    record = json.loads((tmp_path / "out/evidence.json").read_text())
    expired = [alert.id for alert in alerts_of(workdir, "DEMO0001") if alert.finding["time"] < record["expired_before"]]
    assert expired
    assert [alert["alert_id"] for alert in record["alerts_without_sessions"]] == expired
    assert "the retention has removed" in ran.err
    assert all(id_ in (tmp_path / "out/chronology.html").read_text() for id_ in expired)


def test_no_content_is_stored_from_any_record(company, scored, tmp_path):
    moments = NOON - timedelta(50), NOON + timedelta(30), NOON + timedelta(60)  # too late, late, and on time
    mail = "boss@corp.example", "", "", "me@corp.example", "10", "0", SECRET
    logs = cert_rows(tmp_path / "logs", *(("email", moment, "DEMO0002", *mail) for moment in moments * 3))
    with (logs / "email.csv").open("a") as file:
        file.write(f'{SECRET}\n"{SECRET},1,2\n1,{SECRET},DEMO0002,PC,a@b,,,c@d,1,0,{SECRET}\n')
    conro("stream", "--workdir", scored, "--follow", logs, "--model", scored, "--until-caught-up")
    assert len(json_lines(scored, "rejects")) == 6
    conro("backfill", logs, "--workdir", scored)
    assert files_with(scored, SECRET) == []


def test_a_stream_over_what_was_backfilled_stores_no_reject(company, scored):
    ran = conro("stream", "--workdir", scored, "--follow", company.logs, "--model", scored, "--until-caught-up")
    assert f"+ {len(company.records):,} duplicates + 0 rejected" in ran.out
    assert json_lines(scored, "rejects") == []


def test_a_killed_train_leaves_no_copy_of_the_events(tmp_path, spawn):
    start = datetime(2025, 1, 6)
    visits = (("http", start + timedelta(seconds=9 * k), "DEMO0002", f"http://a.example/{k}", "") for k in range(5000))
    text = (cert_rows(tmp_path / "logs", *visits) / "http.csv").read_text()
    (tmp_path / "logs/http.csv").write_text(text * 100)
    train = spawn("train", tmp_path / "logs", "--workdir", tmp_path / "w")

    def holds_a_scratch_file():
        links = (path.resolve() for path in type(tmp_path)(f"/proc/{train.pid}/fd").iterdir())
        return any(tmp_path / "w/state" in link.parents for link in links)

    wait_for(holds_a_scratch_file)
    train.send_signal(signal.SIGKILL)
    train.wait()
    assert [path.name for path in (tmp_path / "w").rglob("*") if path.is_file()] == ["workdir.json"]


def test_old_refits_are_pruned_and_a_model_that_was_chosen_by_hand_stays(tmp_path):
    workdir, names = Workdir(tmp_path), [f"model{number:03}" for number in range(KEPT + 5)]
    with Registry.changing(workdir) as registry:
        for number, name in enumerate(names):
            write_note(workdir / f"models/{name}/gate.json", {"at": number})
            registry.promote(name, "promote" if number == 2 else "refit")
    prune_models(workdir)
    assert sorted(path.name for path in tmp_path.glob("models/model*")) == [names[2], *names[5:]]
