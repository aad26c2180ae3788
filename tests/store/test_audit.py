"""The audit log's chain, and erasing a person from it."""

import json
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import pytest

from conro.sessionizer.identity.directory import Directory
from conro.store.files.notes import write_note
from conro.store.state.directory import remember_directory
from conro.store.triage import audit_chain
from conro.store.triage.audit import ERASED, KEYS, Act, audit, audit_trail, verify
from conro.store.triage.cases import NOTE, CaseEntry, add_to_case, case_entries
from conro.store.triage.forgetting import forget_person
from conro.store.triage.holds import set_hold
from conro.store.workdir import Workdir

ACTS = [
    Act(1, "ana", "reveal", "JDOE", "she resigned"),
    Act(2, "ben", "search", "", "Doe, Jane"),
    Act(3, "ana", "reveal", "RROE", "a friend of jane.doe@corp.example"),
    Act(4, "ben", "export", "RROE", "for counsel"),
    Act(5, "ben", "search", "", "jdoel.example"),
]


@pytest.fixture
def workdir(tmp_path):
    workdir = Workdir(tmp_path)
    users = {"JDOE": "JDOE", "JANE.DOE@CORP.EXAMPLE": "JDOE"}
    remember_directory(workdir, Directory(users, {}, {"JDOE": {"name": "Jane Doe"}}))
    return workdir


def write(workdir, acts=ACTS):
    for act in acts:
        audit(workdir, act)


def write_format_1(workdir):
    (workdir / "audit").mkdir()
    for act in ACTS:
        (workdir / f"audit/{act.at:015}-{0:012}-abcdef.json").write_text(json.dumps({"format": 1, **vars(act)}))


def entry_files(workdir):
    return sorted((workdir / "audit").glob("*.json"))


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_the_log_names_the_watched_only_by_pseudonyms(workdir):
    write(workdir)
    assert audit_trail(workdir) == ACTS
    assert audit_trail(workdir, last=2, skip=1) == ACTS[2:4]
    assert not [path for path in entry_files(workdir) if "JDOE" in path.read_text() or "RROE" in path.read_text()]
    assert verify(workdir).faults == []


@pytest.mark.parametrize("seed", range(16))
def test_any_edit_shows(workdir, seed):
    write(workdir)
    chance = random.Random(seed)
    path, other = chance.sample(entry_files(workdir), 2)
    changes = [
        lambda: edit(path, **{chance.choice(["by", "what", "user", "detail", "previous", "hash"]): "x"}),
        lambda: edit(path, at=0),
        lambda: edit(path, detail="", salt=""),
        lambda: path.write_text("{"),
        lambda: path.write_text(other.read_text()),
        lambda: path.unlink(),
        lambda: (workdir / KEYS).write_text((workdir / KEYS).read_text().replace("JDOE", "OTHER")),
        lambda: (workdir / "audit/chain/head.json").unlink(),
    ]
    changes[seed % len(changes)]()
    assert verify(workdir).faults


def test_a_kept_hash_shows_a_log_that_was_written_anew(workdir):
    write(workdir)
    kept = verify(workdir).last_hash
    write(workdir, ACTS[:1])
    assert verify(workdir, kept).faults == []
    for path in (workdir / "audit").rglob("*.json"):
        path.unlink()
    write(workdir, ACTS[1:])
    assert "rewritten or cut short" in verify(workdir, kept).faults[0]


def test_processes_that_write_at_once_make_one_chain(workdir):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(audit, [workdir] * 60, ACTS * 12))
    found = verify(workdir)
    assert (found.entries, found.faults) == (60, [])


def test_format_1_entries_are_read_and_join_the_chain(workdir):
    write_format_1(workdir)
    assert audit_trail(workdir) == ACTS
    write(workdir, ACTS[:1])
    assert audit_trail(workdir) == [*ACTS, ACTS[0]]
    assert (len(entry_files(workdir)), verify(workdir).faults) == (6, [])


@pytest.mark.parametrize("writes_before_the_kill", [0, 1, 2, 3, 4, 9, 10, 11, 12, 14, 99])
def test_forgetting_a_person_leaves_the_chain_whole(workdir, monkeypatch, writes_before_the_kill):
    write_format_1(workdir)
    written = []

    def write_until_killed(path, note):
        if len(written) == writes_before_the_kill:
            raise KeyboardInterrupt
        written.append(path)
        write_note(path, note)

    with monkeypatch.context() as patched, suppress(KeyboardInterrupt):
        patched.setattr(audit_chain, "write_note", write_until_killed)
        forget_person(workdir, "JDOE", "dpo", "Jane Doe asked")
    if len(written) == writes_before_the_kill:
        forget_person(workdir, "JDOE", "dpo", "Jane Doe asked")

    assert verify(workdir).faults == []
    assert [(act.what, act.user, act.detail) for act in audit_trail(workdir)] == [
        ("reveal", ERASED, ""),
        ("search", "", ""),
        ("reveal", "RROE", ""),
        ("export", "RROE", "for counsel"),
        ("search", "", "jdoel.example"),
        ("erasure", ERASED, "… asked"),
    ]


def test_forgetting_a_person_removes_their_notes_and_holds(workdir):
    for user in "JDOE", "RROE":
        add_to_case(workdir, CaseEntry(1, "ana", user, "C-1", 0, NOTE, f"about {user}"))
        set_hold(workdir, user, False, "ana", f"{user} is cleared")
    forget_person(workdir, "JDOE")
    files = [path for folder in ("audit", "desk") for path in (workdir / folder).rglob("*.json")]
    assert not [path for path in files if "jdoe" in path.read_text().lower()]
    assert [entry.user for entry in case_entries(workdir)] == ["RROE"]
