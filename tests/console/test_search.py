"""`conro search`, and the index of stored sessions."""

import json
import random
import shutil

import pyarrow as pa

from conro.sessionizer.columnar.columns import as_rows
from conro.sessionizer.events import DAY
from conro.sessionizer.sessions.table import events_of
from conro.store.sessions import index
from conro.store.sessions.parquet import drop_sessions, session_files, stored_sessions
from conro.store.sessions.search import SEARCHED
from conro.store.workdir import Workdir
from tests.console.office import HOSTILE, sessions_of
from tests.support import conro, refused


def found(workdir, text, *options):
    return [
        json.loads(line)
        for line in conro("search", "--workdir", workdir, "--json", *options, "--", text).out.splitlines()
    ]


def test_a_search_finds_what_reading_every_event_finds(workdir):
    events = as_rows(events_of(pa.concat_tables(stored_sessions(Workdir(workdir)))).select(["user", "time", *SEARCHED]))
    chance = random.Random(0)
    texts = ["BILL'S STICK", "10.9.8", "%2f", r"\lt-", "=1+1", ".*", "(", "example"]
    for _ in range(4):
        texts.append(chance.choice([one["target"] for one in events if one["target"]])[3 : chance.randint(8, 25)])
    for text in texts:
        expected = [one for one in events if any(text.lower() in one[field].lower() for field in SEARCHED)]
        got = [(one["time"], one["user"]) for one in found(workdir, text)]
        assert got == sorted((one["time"], one["user"]) for one in expected), text


def test_a_search_keeps_to_its_person_and_its_days(workdir):
    assert {one["user"] for one in found(workdir, "leaks.example")} == {"DEMO0001", "DEMO0007"}
    assert {one["user"] for one in found(workdir, "leaks.example", "--user", "demo0007@corp.example")} == {"DEMO0007"}
    after_midnight = found(workdir, "okafor", "--from", "2025-03-13", "--to", "2025-03-13")
    assert [(one["action"], one["outcome"], one["unit"]) for one in after_midnight] == [
        ("upload", "success", "bytes"),
        ("upload", "failure", "bytes"),
        ("send", "success", "bytes"),
        ("print", "success", "pages"),
    ]
    assert "some text" in refused("search", " ", "--workdir", workdir)
    assert "before it starts" in refused(
        "search", "a", "--workdir", workdir, "--from", "2025-02-02", "--to", "2025-02-01"
    )


def test_what_a_search_prints_stays_text(workdir):
    for options in [], ["--json"]:
        (line,) = conro("search", "<script>", "--workdir", workdir, *options).out.splitlines()
        assert line.isprintable()
        assert "DEMO0009" in line
    assert json.loads(line)["target"] == HOSTILE


def test_a_search_names_the_day_with_a_damaged_file(workdir):
    path = session_files(Workdir(workdir))[0]
    path.write_bytes(path.read_bytes()[:100])
    assert f"{path.parent}: a file is damaged" in refused("search", "a", "--workdir", workdir)


def test_the_index_reads_only_the_days_that_are_asked_for_and_follows_them(workdir, monkeypatch):
    read = []
    briefs_of = index._briefs_of
    monkeypatch.setattr(index, "_briefs_of", lambda path: read.append(path) or briefs_of(path))
    sessions = index.Index(Workdir(workdir))
    assert not read
    last = sessions_of(workdir, "DEMO0003")[-1]
    week = "user", "DEMO0003", last["start"] - 7 * DAY, last["end"]
    before = sessions.having(*week)
    assert before[-1].session_id == last["session_id"]
    assert len({path.parent for path in read}) <= 15

    for path in session_files(Workdir(workdir), since=last["start"], until=last["start"]):
        drop_sessions(path, lambda table: table["user"].to_numpy() == "DEMO0003")
    shutil.rmtree(session_files(Workdir(workdir), since=before[0].start, until=before[0].start)[0].parent)
    sessions.refresh()
    assert sessions.having(*week) == before[1:-1]
