"""The stateful steps. Each DoFn only finds the state of a key, which is a shard's or the organisation's."""

import logging
import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.coders import BytesCoder, PickleCoder, StrUtf8Coder, VarIntCoder
from apache_beam.metrics import Metrics
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer
from apache_beam.transforms.window import TimestampedValue
from apache_beam.utils.timestamp import Timestamp

from conro.pipeline.elements import Batch, OpenRows, Rows
from conro.pipeline.graph.counters import NAMESPACE, count
from conro.pipeline.job import Job
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.handover import OVERTAKEN, leave_state
from conro.pipeline.state.inbox import Inbox, Taken, marked_as_late, must_wait
from conro.pipeline.state.journalled import Journal, Journalled
from conro.pipeline.state.organisation import OrganisationState, by_user
from conro.pipeline.state.rescoring import add_late_events
from conro.pipeline.state.shard import Shard
from conro.sessionizer.dates import spell
from conro.store.files.locks import locked
from conro.store.files.notes import write_note
from conro.store.state.checkpoint import Checkpoint

#: The states that this process last advanced, each with the token that it left in the runner's state.
_cached: dict[tuple[object, int], tuple[str, Journalled]] = {}

log = logging.getLogger(__name__)


def beam_time(millis: int) -> Timestamp:
    return Timestamp(micros=millis * 1000)


def at_its_time(element: tuple[int, Batch]) -> TimestampedValue:
    _, batch = element
    return TimestampedValue(element, beam_time(batch.since))


def _advance(
    job: Job, key: int, state: Journalled, batch: Batch, journal: Journal | None
) -> Iterator[tuple[int, Rows]]:
    if isinstance(state, Shard):
        yield from ((key, sessions) for sessions in _advance_shard(job, key, state, batch, journal))
    else:
        events, account = state.advance(batch, journal)
        count(job, account)
        yield from by_user(replace(batch, table=events), job.shards)


def _advance_shard(job: Job, number: int, shard: Shard, batch: Batch, journal: Journal | None) -> Iterator[Rows]:
    """Give out the sessions that late events change, those that close, and the open ones that have grown."""
    reaches_back = shard.reaches_closed_sessions(batch.table)
    if reaches_back.any() or not shard.is_settled:
        for sessions, account in add_late_events(job, number, shard, batch.table.filter(reaches_back), journal):
            count(job, account)
            yield Rows(sessions)
        batch = replace(batch, table=batch.table.filter(~reaches_back))
    sessions, account = shard.advance(batch, journal)
    count(job, account)
    yield Rows(sessions)  # Even with no rows: sessions may be waiting for a model that has just come.
    if (job.origin == "stream" or batch.final) and (users := shard.previews.take_due(len(batch.table), batch.final)):
        with shard.previews.timing():  # The steps are fused, so this times the scoring too.
            yield OpenRows(shard.open_sessions_of(users))


class AdvanceInProcess(beam.DoFn):
    """The embedded runner's own state ends with each run. So the driver keeps it, and gives the batches in order."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def process(self, element: tuple[int, Batch]):  # type: ignore[no-untyped-def]  # The graph gives the type.
        key, batch = element
        driver = DriverState.of(self.job)
        yield from _advance(self.job, key, driver.states[key], batch, driver.journal_of(key))


class AdvanceWithState(beam.DoFn):
    """On a cluster batches may overtake each other, so each waits in a bag until the watermark has reached it."""

    INBOX = BagStateSpec("inbox", PickleCoder())
    JOURNAL = BagStateSpec("journal", BytesCoder())
    TOKEN = ReadModifyWriteStateSpec("token", StrUtf8Coder())
    REACHED = ReadModifyWriteStateSpec("reached", VarIntCoder())
    DUE = TimerSpec("due", TimeDomain.WATERMARK)

    def __init__(self, job: Job, inbox: Inbox) -> None:
        self.job = job
        self.inbox = inbox

    def process(  # type: ignore[no-untyped-def]  # The graph gives the type.
        self,
        element: tuple[int, Batch],
        waiting: Any = beam.DoFn.StateParam(INBOX),
        journal: Any = beam.DoFn.StateParam(JOURNAL),
        token: Any = beam.DoFn.StateParam(TOKEN),
        reached: Any = beam.DoFn.StateParam(REACHED),
        timer: Any = beam.DoFn.TimerParam(DUE),
    ):
        key, batch = element
        if (watermark := reached.read()) is None:  # A new job goes on from the workdir.
            watermark = Checkpoint(self.job.workdir).position.get("watermark", 0)
            reached.write(watermark)
        if batch.since < watermark and len(batch.table):
            self._report_overtaken(watermark)
            batch = marked_as_late(batch, watermark)
        if must_wait(batch, watermark):
            waiting.add(batch)
            # A timer for each cycle: a single one, set again by every element, is put off for as long as they come.
            timer.set(beam_time(batch.due), dynamic_timer_tag=str(batch.due))
        else:
            taken = self.inbox.at_once([*waiting.read(), batch], watermark, batch.since)
            yield from self._advance(key, taken, waiting, journal, token)

    @on_timer(DUE)
    def advance(  # type: ignore[no-untyped-def]  # The graph gives the type.
        self,
        key: int = beam.DoFn.KeyParam,
        now: Timestamp = beam.DoFn.TimestampParam,
        waiting: Any = beam.DoFn.StateParam(INBOX),
        journal: Any = beam.DoFn.StateParam(JOURNAL),
        token: Any = beam.DoFn.StateParam(TOKEN),
        reached: Any = beam.DoFn.StateParam(REACHED),
    ):
        batches: list[Batch] = list(waiting.read())
        if any(beam_time(batch.due) <= now for batch in batches):
            # What comes out has this timer's time, and the next step's timer must not be set before that.
            taken = self.inbox.on_timer(batches, reached.read(), now.micros // 1000)
            reached.write(taken.merged.watermark)
            yield from self._advance(key, taken, waiting, journal, token)

    def _advance(self, key: int, taken: Taken, waiting: Any, journal: Any, token: Any) -> Iterator[tuple[int, Rows]]:
        waiting.clear()
        for batch in taken.kept:
            waiting.add(batch)
        state = self._state(key, journal, token.read())
        yield from _advance(self.job, key, state, taken.merged, journal)
        if taken.merged.final:
            leave_state(self.job.workdir, key, state.snapshot())
        fresh_token = uuid.uuid4().hex
        token.write(fresh_token)
        _cached[self.job.workdir.root, key] = fresh_token, state

    def _report_overtaken(self, watermark: int) -> None:
        warning = (
            f"the runner's watermark overtook some events at {spell(watermark)}, so they were scored as late ones; "
            "on Flink, keep --finish_bundle_before_checkpointing"
        )
        log.warning(warning)
        Metrics.counter(NAMESPACE, "overtaken_batches").inc()
        with locked(self.job.workdir / "state/overtaken.lock"):
            if not (self.job.workdir / OVERTAKEN).exists():
                write_note(self.job.workdir / OVERTAKEN, {"warning": warning})

    def _state(self, key: int, journal: Any, token: str | None) -> Journalled:
        """Use the state in memory if the runner's is still what it left, so that a cycle need not read the journal."""
        cached_token, cached = _cached.pop((self.job.workdir.root, key), ("", None))
        if cached and cached_token == token:
            return cached
        kind = OrganisationState if key == self.job.organisation_key else Shard
        if token is not None:
            return kind(self.job, journal.read())
        state = kind(self.job, Checkpoint(self.job.workdir).entries(key))  # A new job goes on from the workdir.
        state.rewrite(journal)
        return state
