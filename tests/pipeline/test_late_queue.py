"""What the organisation's state does with events behind its watermark, before any shard sees them."""

import pyarrow as pa
import pytest

from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.state import late_queue
from conro.pipeline.state.organisation import OrganisationState
from conro.store.state.checkpoint import Checkpoint, Journal
from conro.store.workdir import Workdir
from tests.support import at, events


class Running:
    def __init__(self, folder):
        self.job = Job(Workdir(folder))
        self.journal = Journal(Checkpoint(self.job.workdir), 0)
        self.state = OrganisationState(self.job)

    def advance(self, watermark, *tables, final=False):
        table = pa.concat_tables([events(), *tables])
        passed, self.account = self.state.advance(Batch(table, 0, at(watermark), final), self.journal)
        return passed

    def restart(self, from_snapshot):
        if from_snapshot:
            self.state.rewrite(self.journal)
        self.state = OrganisationState(self.job, self.journal.read())


@pytest.fixture
def running(tmp_path, monkeypatch):
    monkeypatch.setattr(late_queue, "LEAST_REST_SECONDS", 100)
    return Running(tmp_path)


def queue_two(running):
    running.advance("12:00")
    assert len(running.advance("12:01", events("11:00 visit"))) == 1  # The first passes at once.
    assert len(running.advance("12:02", events("11:01 visit", "12:01 visit"))) == 1
    assert len(running.advance("12:03", events("11:02 visit", user="U2"))) == 0
    assert running.state.standing.waiting == 2


@pytest.mark.parametrize("ending", ["rest", "log time", "final", "restart", "restart from a snapshot"])
def test_late_events_wait_for_each_other_and_pass_once(running, monkeypatch, ending):
    queue_two(running)
    if ending == "rest":
        monkeypatch.setattr(late_queue.time, "monotonic", lambda: 10.0**12)
    if ending.startswith("restart"):
        running.restart(from_snapshot=ending.endswith("snapshot"))
    passed = running.advance("13:01" if ending == "log time" else "12:03", final=ending == "final")
    assert passed["user"].to_pylist() == ["U1", "U2"]
    running.restart(from_snapshot=False)
    assert (running.state.standing.waiting, len(running.advance("14:00"))) == (0, 0)


def test_an_erasure_reaches_the_queue(running):
    queue_two(running)
    running.state.forget("U1")
    running.restart(from_snapshot=True)
    assert running.advance("12:04")["user"].to_pylist() == ["U2"]


@pytest.mark.parametrize("from_snapshot", [False, True])
def test_the_events_of_an_open_session_count_once_in_the_teams_day_though_they_are_read_again(running, from_snapshot):
    copies = [events(*(f"09:0{k} copy_to_drive target={k}.doc" for k in range(3)), user=user) for user in ("U1", "U2")]
    running.advance("10:00", *copies)
    running.restart(from_snapshot)
    assert (len(running.advance("10:01", *copies)), running.account.duplicates) == (0, 6)
    assert running.advance("11:00", events("10:30 copy_to_drive", user="U3"))["team_count"].to_pylist() == [3]
