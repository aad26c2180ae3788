"""Removes what is older than the settings `retention` and `alert_retention`, unless their user is on hold."""

from typing import Any

import numpy as np
import pyarrow as pa

from conro.encoder.training.sample import COLUMNS
from conro.pipeline.job import Job
from conro.pipeline.results.locks import writing
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import DAY, in_millis
from conro.sessionizer.labels.matching import Labels
from conro.store.alerts.log import ALERT_FILES, ALERTS, alerts_between
from conro.store.alerts.revisions import id_of
from conro.store.alerts.standing import taught_windows
from conro.store.files.days import day_folders_between
from conro.store.files.entries import drop_entries
from conro.store.files.json_lines import drop_lines
from conro.store.files.locations import listing
from conro.store.rejects import expire_rejects
from conro.store.sessions.examples import keep_examples
from conro.store.sessions.expiry import Expiry
from conro.store.sessions.parquet import drop_sessions, latest_closing_times, session_files, shard_of_file
from conro.store.sessions.session_file import read_sessions
from conro.store.triage.holds import holds
from conro.store.triage.suppressions import SUPPRESSIONS
from conro.store.triage.verdicts import LABELS

#: The retention counts back from the median of so many latest sessions, so that a wrong date removes nothing.
_WITNESSES = 5


def expire(job: Job, watermark: int, even_if_swept: bool = False) -> None:
    """Sweep by whole days of log time. What refits need of the labelled sessions is kept.

    Sessions are left alone if the last sweep had the same limit and the same holds, unless `even_if_swept`.
    """
    if not (job.retention or job.alert_retention) or not (latest := latest_closing_times(job.workdir, _WITNESSES)):
        return
    newest = min(latest[(len(latest) - 1) // 2], watermark)
    if job.retention:
        _expire_sessions(job, (newest - in_millis(job.retention)) // DAY * DAY, even_if_swept)
    if job.alert_retention:
        _expire_alerts(job, (newest - in_millis(job.alert_retention)) // DAY * DAY)


def _expire_alerts(job: Job, limit: int) -> None:
    """Remove old alerts with their verdicts. One stays for as long as its session does, or it could be raised again."""
    workdir = job.workdir
    limit = min(limit, Expiry.read(workdir).before)
    spared = holds(workdir)
    old = alerts_between(workdir, 0, limit - 1)
    due = {id_ for id_, alert in old.items() if alert["time"] < limit and alert["unmapped"]["user"] not in spared}

    def is_due(verdict: dict[str, Any]) -> bool:
        is_old = bool(verdict["user"]) and verdict["end"] < limit and verdict["user"].upper() not in spared
        return verdict["alert"] in due or (is_old and verdict["alert"] not in old)

    drop_entries(workdir / LABELS, is_due)
    drop_entries(workdir / SUPPRESSIONS, lambda rule: rule["until"] < limit and rule["user"] not in spared)
    for folder in day_folders_between(workdir / ALERTS, 0, limit - 1) if due else ():
        for path in listing(folder, ALERT_FILES):
            with writing(job, int(path.stem)):
                drop_lines(path, lambda finding: id_of(finding) in due)


def _expire_sessions(job: Job, limit: int, even_if_swept: bool) -> None:
    spared = sorted(holds(job.workdir))
    last = Expiry.read(job.workdir)
    if limit == last.swept_until and spared == last.spared and not even_if_swept:
        return

    def is_due(sessions: pa.Table) -> np.ndarray:
        return (millis(sessions["closed"]) < limit) & ~np.isin(sessions["user"].to_numpy(), spared)

    old = [
        path
        for path in session_files(job.workdir, until=limit - 1)
        if is_due(read_sessions(path, ["user", "closed"])).any()
    ]
    # The record is written first, so that an export never takes a half-swept day for a whole one.
    before = max(last.before, limit) if old or last.before else 0
    Expiry(before, spared, swept_until=0).write(job.workdir)
    labels = Labels(str(job.workdir.root), taught_windows(job.workdir) if old else [], [])
    for path in old:
        with writing(job, shard_of_file(path)):
            if labels.windows:
                sessions = read_sessions(path, COLUMNS)
                keep_examples(job.workdir, labels.apply(sessions.filter(is_due(sessions))))
            drop_sessions(path, is_due)
    expire_rejects(job.workdir, limit, spared)
    Expiry(before, spared, swept_until=limit).write(job.workdir)
