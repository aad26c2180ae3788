"""Publishes and stores results. Each write can be repeated after a crash: a file then holds it once."""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from conro.pipeline.account import Account
from conro.pipeline.job import Job
from conro.pipeline.results.locks import writing
from conro.pipeline.results.scoring import Scored
from conro.pipeline.results.small_days import SmallDays
from conro.pipeline.topics import Kafka
from conro.store.alerts.log import append_alerts
from conro.store.alerts.revisions import id_of, revision_of
from conro.store.alerts.standing import Triage
from conro.store.files.json_lines import json_line
from conro.store.sessions.parquet import GATHERED, SCORED, store_sessions

if TYPE_CHECKING:
    from conro.pipeline.kafka.broker import Broker


def write_results(job: Job, shard: int, scored: Scored, small_days: SmallDays | None = None) -> Account:
    """Publish the alerts that no suppression hides, and then store everything.

    A revision that is stored is not made again, so it must have been published first.
    """
    triage = Triage.of(job.workdir) if scored.findings else Triage([])
    shown = [finding for finding in scored.findings if not triage.alert(finding).suppression]
    publish(job, "alerts", ((id_of(finding).encode(), json_line(finding)) for finding in shown))
    if scored.findings:
        with writing(job, shard):
            append_alerts(job.workdir, shard, scored.findings)
    if small_days and len(scored.table) and not scored.gathered and small_days.takes(scored.table):
        small_days.add(scored.table)
    elif len(scored.table):
        with writing(job, shard):
            kind = SCORED if "score" in scored.table.column_names else GATHERED
            store_sessions(job.workdir, shard, scored.table, kind)
    if scored.gathered:  # These sessions were counted when they were gathered.
        scored.gathered.unlink(missing_ok=True)
    account = Account.of_sessions(scored.table) if len(scored.table) and not scored.gathered else Account()
    raised = sum(revision_of(finding) == 1 for finding in scored.findings)
    account.alerts = sum(revision_of(finding) == 1 for finding in shown)
    account.suppressed = raised - account.alerts
    account.revised_alerts = len(scored.findings) - raised
    return account


def publish(job: Job, role: str, records: Iterable[tuple[bytes | None, bytes]]) -> None:
    """Send keys and values to one of conro's topics, if the job has any."""
    if job.kafka and (records := list(records)):
        _broker(job.kafka).publish(role, records)


@cache
def _broker(kafka: Kafka) -> "Broker":
    """Connect once for each process, since the embedded runner sets its DoFns up anew for every cycle."""
    from conro.pipeline.kafka.broker import Broker  # A backfill does without Kafka's client.

    return Broker(kafka)
