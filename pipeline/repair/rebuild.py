"""Repairs a workdir some of whose files are missing or damaged, from those that are sound."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from conro.pipeline.backfill.unfinished import SET_ASIDE
from conro.pipeline.job import Job
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.repair.state import Remains, StateBuilder
from conro.pipeline.results.alerting import describe_findings
from conro.pipeline.results.scoring import detector_of
from conro.pipeline.rules.hits import rule_hits
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.journalled import journalled_values
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import no_events
from conro.sessionizer.progress import Progress
from conro.store.alerts.log import alert_files, all_alerts, append_alerts
from conro.store.alerts.revisions import first_revision
from conro.store.files.json_lines import DamagedFile, as_json_lines, read_json_lines
from conro.store.files.locations import Location, listing, put
from conro.store.models.registry import Promotion, Registry
from conro.store.rejects import reject_files
from conro.store.sessions.history import in_closing_order
from conro.store.sessions.parquet import GATHERED, latest_closing_times, session_files, shard_of_file
from conro.store.sessions.session_file import read_sessions
from conro.store.state.checkpoint import JOURNALS
from conro.store.state.journal_entries import Entry, decode_entries
from conro.store.workdir import UNFINISHED_BACKFILL, Workdir

DAMAGED = "state/damaged"


def rebuild(job: Job, progress: Progress, say: Callable[[str], None]) -> None:
    """Repair what is damaged, and say each thing that was done."""
    workdir = job.workdir
    try:
        with DriverState.taking(job):
            is_sound = not (workdir / UNFINISHED_BACKFILL).exists()
    except DamagedFile:
        is_sound = False
    with DriverState.taking(job, afresh=True) as driver:
        for path in _set_damaged_files_aside(workdir):
            say(f"{path} was damaged; what could be read of it is kept, and the file is in {workdir / DAMAGED}")
        if raised := _raise_missing_alerts(job):
            say(f"{raised:,} alerts were missing, and were raised again from their sessions")
        if is_sound:
            say("the state is sound, and was left as it is")
            return
        builder = StateBuilder(driver, _remains(workdir), max(latest_closing_times(workdir, 1), default=-1))
        count = 0
        for sessions in in_closing_order(workdir):
            count += len(builder.learn(sessions))
            progress("reading sessions", count, None)
        recovered = builder.commit()
        if not any((workdir / SET_ASIDE).glob("*.arrow")):
            (workdir / UNFINISHED_BACKFILL).unlink(missing_ok=True)
    say(f"the state was rebuilt from {count:,} stored sessions and {recovered:,} events of the old journal")
    say("a stream will read its topics or files from their start, and count what is stored already as duplicates")


def _set_damaged_files_aside(workdir: Workdir) -> Iterator[Location]:
    def set_aside(path: Location) -> bytes:
        data = path.read_bytes()
        put(workdir / DAMAGED / f"{path.parent.name}-{path.name}", data)
        return data

    for path in session_files(workdir) + session_files(workdir, GATHERED):
        try:
            read_sessions(path)
        except DamagedFile:
            set_aside(path)
            path.unlink()
            yield path
    for path in alert_files(workdir) + reject_files(workdir):
        try:
            read_json_lines(path)
        except DamagedFile:
            sound = []
            for line in set_aside(path).splitlines():
                with suppress(ValueError, TypeError):
                    sound.append(dict(json.loads(line)))
            if sound:
                put(path, as_json_lines(sound))
            else:
                path.unlink()
            yield path


def _raise_missing_alerts(job: Job) -> int:
    known = ["", *all_alerts(job.workdir)]
    raised = 0
    for path in session_files(job.workdir):
        rows = np.flatnonzero(~np.isin(read_sessions(path, ["alert_id"])["alert_id"].to_numpy(), known))
        sessions = read_sessions(path) if len(rows) else None
        for row in rows.tolist():
            assert sessions
            promotions = [*Registry.read(job.workdir).promotions, Promotion(sessions["model"][row].as_py(), 0, 0, "")]
            _, detector = detector_of(job, promotions, len(promotions) - 1)
            (finding,) = describe_findings(job, detector, sessions, [row], rule_hits(job, sessions))
            alert = first_revision(finding, "backfill", id_=sessions["alert_id"][row].as_py())
            append_alerts(job.workdir, shard_of_file(path), [alert])
            raised += 1
    return raised


def _remains(workdir: Workdir) -> Remains:
    """Read every entry of the journals that is whole. No offset is kept, so that what was lost is read again."""
    entries: list[Entry] = []
    for path in listing(workdir / JOURNALS, "[0-9a-f]*"):
        with suppress(ValueError, KeyError, InputError):
            entries.extend(decode_entries(path.read_bytes()))
    entries.sort(key=lambda entry: (entry.header.watermark, entry.header.sequence))
    of_shards = [entry for entry in entries if entry.header.is_shard]
    watermark = max((entry.header.watermark for entry in entries), default=0)
    passing = pa.concat_tables([no_events(), *(entry.events for entry in entries if not entry.header.is_shard)])
    return Remains(
        ReaderPosition(watermark=watermark),
        journalled_values(of_shards),
        in_shards=pa.concat_tables([no_events(), *(entry.events for entry in of_shards)]),
        waiting=passing.filter(millis(passing["time"]) >= watermark),
    )
