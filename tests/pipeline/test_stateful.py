"""The cluster's stateful step, on the one local runner whose timers are right."""

import pickle

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.direct.direct_runner import BundleBasedDirectRunner
from apache_beam.testing import test_stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import TimestampedValue

from conro.pipeline.elements import Batch, OpenRows
from conro.pipeline.graph import stateful
from conro.pipeline.graph.stateful import AdvanceWithState, beam_time
from conro.pipeline.job import Job
from conro.pipeline.state.handover import OVERTAKEN
from conro.pipeline.state.inbox import Inbox
from conro.pipeline.state.journalled import ENTRY_BYTES, SLACK_BYTES
from conro.pipeline.state.organisation import OrganisationState
from conro.pipeline.state.shard import Shard
from conro.sessionizer.actions import Action
from conro.sessionizer.events import events_from
from conro.store.files.notes import read_note
from conro.store.state.checkpoint import Checkpoint, Journal
from conro.store.workdir import Workdir
from tests.support import at, events


def closed_sizes(output):
    _, rows = output
    return [] if isinstance(rows, OpenRows) else rows.table.to_pydict().get("events", [])


def send(stream, batch):
    stream.add_elements([TimestampedValue((0, batch), beam_time(batch.since))])


def assert_closes(stream, folder, sizes):
    stream.advance_watermark_to_infinity()  # a drain closes nothing
    with beam.Pipeline(BundleBasedDirectRunner(), PipelineOptions(["--streaming"])) as pipeline:
        keyed = pipeline | stream | beam.Map(lambda element: element).with_output_types(tuple[int, Batch])
        closed = keyed | beam.ParDo(AdvanceWithState(Job(Workdir(folder)), Inbox()))
        assert_that(closed | beam.FlatMap(closed_sizes), equal_to(sizes))


def test_a_batch_that_overtakes_another_waits_for_the_watermark(tmp_path):
    first = Batch(events("08:00 logon", "09:00 visit"), at("07:00"), at("10:00"))
    second = Batch(events("12:00 logoff", "13:00 logon"), at("10:00"), at("14:00"))
    stream = test_stream.TestStream()
    for batch in second, first:
        send(stream, batch)
    stream.advance_watermark_to(beam_time(at("14:00")))
    assert_closes(stream, tmp_path, [3])
    assert not (tmp_path / OVERTAKEN).exists()


def test_a_batch_behind_the_watermark_is_noticed_and_its_events_join_their_session(tmp_path):
    overtaken = Batch(events("09:00 visit"), at("08:30"), at("09:30"))
    stream = test_stream.TestStream()
    send(stream, Batch(events("08:00 logon"), at("07:00"), at("10:00")))
    stream.advance_watermark_to(beam_time(at("10:00")))
    send(stream, overtaken)
    send(stream, Batch(events("12:00 logoff"), at("10:00"), at("14:00")))
    stream.advance_watermark_to(beam_time(at("14:00")))
    assert_closes(stream, tmp_path, [3])
    assert "overtook some events at 2024-01-01 10:00" in read_note(tmp_path / OVERTAKEN)["warning"]


def test_each_call_for_a_key_may_meet_another_process(tmp_path, monkeypatch):
    class Forgetful(dict):
        def __setitem__(self, *_):
            pass

    monkeypatch.setattr(stateful, "_cached", Forgetful())
    stream = test_stream.TestStream()
    for hour, action in enumerate(["logon", "visit", "connect", "logoff"], 8):
        send(stream, Batch(events(f"{hour}:30 {action}"), at(f"{hour}:00"), at(f"{hour + 1}:00")))
        stream.advance_watermark_to(beam_time(at(f"{hour + 1}:00")))
    assert_closes(stream, tmp_path, [4])


def test_a_shard_goes_on_from_its_journal_in_any_order(tmp_path):
    job, journal = Job(Workdir(tmp_path)), Journal(Checkpoint(Workdir(tmp_path)), 0)
    steady, random = Shard(job), np.random.default_rng(0)
    for day in range(12):
        batch = Batch(events("08:00 logoff", "20:00 logon", "21:00 connect", day=day), 0, at("22:00", day))
        entries = journal.read()
        restored = Shard(job, [entries[k] for k in random.permutation(len(entries))])
        assert restored.advance(batch, journal).rows.equals(steady.advance(batch).rows)
    assert len(Shard(job, journal.read()).held) == 2


def test_a_journal_that_packs_well_is_still_written_afresh(tmp_path):
    job, journal = Job(Workdir(tmp_path)), Journal(Checkpoint(Workdir(tmp_path)), 0)
    shard, url = Shard(job), "x" * (SLACK_BYTES // 4)
    for day in range(20):
        shard.advance(Batch(events(f"09:00 visit id=1 target={url}", day=day), 0, at("22:00", day)), journal)
        assert len(journal.read()) <= 4


def test_with_100_000_people_no_value_of_the_organisations_state_is_large(tmp_path):
    """Each logs on to a host of their own, in time; and copies a file, so late that it waits in the queue."""
    job, journal = Job(Workdir(tmp_path)), Journal(Checkpoint(Workdir(tmp_path)), 0)
    names = pa.array(np.random.default_rng(0).integers(2**62, size=100_000).astype(str))
    state = OrganisationState(job)
    for action, time in (Action.LOGON, "08:00"), (Action.COPY_TO_DRIVE, "08:01"), (Action.COPY_TO_DRIVE, "08:02"):
        fixed = {"time": np.full(len(names), at(time)), "action": np.full(len(names), action, np.uint8)}
        state.advance(Batch(events_from({"user": names, "pc": names, "id": names} | fixed), 0, at("09:00")), journal)
    assert state.standing.waiting == len(names)
    sizes = [len(entry) for entry in journal.read() + state.snapshot()]
    assert max(sizes) < 1.1 * ENTRY_BYTES < sum(sizes) / 10


def test_a_slice_travels_without_its_parent():
    table = pa.concat_tables([events("08:00 logon")] * 5000).combine_chunks()
    packed = pickle.dumps(Batch(table[:1], 1, 2, close_open=True))
    assert len(packed) < 6000
    assert pickle.loads(packed) == Batch(table[:1], 1, 2, close_open=True)
