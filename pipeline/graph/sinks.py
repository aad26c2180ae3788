"""Where results go. Each write can be repeated after a crash: a file then holds it once, a topic under the same key."""

from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import apache_beam as beam

from conro.pipeline.account import Account
from conro.pipeline.graph.counters import count
from conro.pipeline.graph.score import Scored
from conro.pipeline.job import Job
from conro.pipeline.retention import expire
from conro.pipeline.topics import MOST_RECORD_BYTES, Kafka
from conro.sessionizer.reading.rejects import Reject
from conro.store.files.locks import locked
from conro.store.json_lines import AlertLedger, json_line, reject_record, store_rejects
from conro.store.sessions.parquet import GATHERED, SCORED, SessionLedger
from conro.store.triage.suppressions import suppressing, suppressions

if TYPE_CHECKING:
    from conro.pipeline.kafka.broker import Broker


@cache
def _broker(kafka: Kafka) -> "Broker":
    """One for each process: the embedded runner sets its DoFns up anew for every cycle."""
    from conro.pipeline.kafka.broker import Broker  # a backfill does without

    return Broker(kafka)


class WriteSessions(beam.DoFn):
    """Fused with the stateful step, which makes it each shard's one writer, but for a cluster's failed attempts."""

    def __init__(self, job: Job, alone: bool) -> None:
        self.job, self.alone = job, alone

    def process(self, element: tuple[int, Scored]) -> None:
        number, scored = element
        rules = suppressions(self.job.workdir) if scored.findings else []
        published = [found for found in scored.findings if not suppressing(rules, found)]
        if self.job.kafka and published:
            _broker(self.job.kafka).publish(
                "alerts", [(found["finding_info"]["uid"].encode(), json_line(found)) for found in published]
            )
        kind = SCORED if "score" in scored.table.column_names else GATHERED
        with nullcontext() if self.alone else locked(self.job.workdir / f"state/writing-{number}"):
            AlertLedger(self.job.workdir, number).add(scored.findings)
            (ledger := SessionLedger(self.job.workdir, number, kind)).merge(scored.table)
            expire(self.job, ledger, scored.table)
        if scored.gathered:
            scored.gathered.unlink(missing_ok=True)
        account = Account() if scored.gathered else Account.of_sessions(scored.table)
        count(self.job, replace(account, alerts=len(published), suppressed=len(scored.findings) - len(published)))


class WriteRejects(beam.DoFn):
    def __init__(self, job: Job) -> None:
        self.job = job

    def process(self, rejects: list[Reject]) -> None:
        store_rejects(self.job.workdir, rejects)
        if self.job.kafka:
            # JSON may spell a character in twelve bytes. The workdir has the whole record.
            records = (
                reject_record(reject) | {"record": reject.record[: MOST_RECORD_BYTES // 13]} for reject in rejects
            )
            _broker(self.job.kafka).publish("rejects", [(None, json_line(record)) for record in records])
        count(self.job, Account(rejected=len(rejects)))
