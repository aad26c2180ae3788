"""Brings a workdir of format 1 to today's format.

Every step can be repeated, and no old file is removed until all the new ones are written. So a migration that is killed
loses nothing, and the next command finishes it.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.encoder.training.sample import COLUMNS
from conro.pipeline.backfill.unfinished import SET_ASIDE
from conro.pipeline.job import Job
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.repair.old_rejects import convert_rejects
from conro.pipeline.repair.state import Remains, StateBuilder
from conro.pipeline.state.driver import DriverState
from conro.sessionizer.columnar.columns import marked, millis
from conro.sessionizer.events import DAY, no_events
from conro.sessionizer.profiles.describe import profile_from_format_1, unusual_events
from conro.sessionizer.progress import Progress
from conro.sessionizer.reading.parser import Parser
from conro.sessionizer.sessions.external_sort import shard_of
from conro.store import format_1
from conro.store.alerts.activities import activities_of
from conro.store.alerts.log import all_alerts, append_alerts
from conro.store.alerts.revisions import Finding, first_revision, id_of
from conro.store.files.entries import add_entry
from conro.store.files.json_lines import DamagedFile
from conro.store.files.locations import Location, listing, put, remove_tree
from conro.store.files.notes import FORMAT, write_note
from conro.store.sessions.examples import EXAMPLES, OLD_EXAMPLES, keep_examples
from conro.store.sessions.expiry import Expiry
from conro.store.sessions.history import in_closing_order
from conro.store.sessions.parquet import GATHERED, SCORED, store_sessions
from conro.store.sessions.session_file import read_sessions
from conro.store.state.checkpoint import JOURNALS
from conro.store.state.set_aside import SetAside
from conro.store.triage.holds import holds
from conro.store.triage.suppressions import SUPPRESSIONS, made_from, suppression_id, suppressions
from conro.store.workdir import CHECKPOINT, MANIFEST, UNFINISHED_BACKFILL, Workdir

_BY_DAY = "state/migration-sessions"
_EXAMPLES_MOVED = "state/migration.json"


def migrate(job: Job, parser: Parser, progress: Progress) -> None:
    workdir = job.workdir
    with DriverState.taking(job, afresh=True) as driver:
        if not workdir.is_of_format_1():  # Another process has just done it.
            return
        if not _has_new_checkpoint(workdir):
            builder = _convert(driver, progress)
            _convert_suppressions(workdir)
            convert_rejects(job, parser, builder.watermark)
            _carry_killed_backfill_over(workdir)
            builder.commit()
        _remove_old_files(workdir)
        write_note(workdir / MANIFEST, {"settings": workdir.settings()})


def _has_new_checkpoint(workdir: Workdir) -> bool:
    """The checkpoint is the last thing that is converted."""
    try:
        return json.loads((workdir / CHECKPOINT).read_bytes())["format"] == FORMAT
    except (FileNotFoundError, ValueError):
        return False


def _convert(driver: DriverState, progress: Progress) -> StateBuilder:
    """Store the sessions by day, described again from their events, and the alerts as first revisions."""
    job, workdir = driver.job, driver.job.workdir
    closing_times = [-1]
    for kind in SCORED, GATHERED:
        for path in format_1.shard_files(workdir, kind, ".parquet"):
            sessions = format_1.sessions(path)
            store_sessions(workdir, int(path.parent.name), sessions, _BY_DAY)
            closing_times.append(int(millis(sessions["closed"]).max()))
            progress("converting files", len(closing_times), None)

    alerts = {id_of(finding): (shard, finding) for shard, finding in format_1.alerts(workdir)}
    labelled = _old_examples(workdir)
    builder = StateBuilder(driver, _remains(workdir), max(closing_times))
    on_hold, first_closed, count = list(holds(workdir)), [builder.watermark], 0
    for sessions in in_closing_order(workdir, kinds=[_BY_DAY], columns=None):
        described = builder.learn(sessions)
        _store(job, described, sessions)
        for row in np.flatnonzero(marked(sessions["alert"])).tolist():
            if (id_ := sessions["session_id"][row].as_py()) in alerts:
                session = described[row : row + 1]
                alerts[id_][1]["unmapped"]["activities"] = activities_of(session, unusual_events(session))[0]
        keep_examples(workdir, _with_old_labels(described, labelled))
        first_closed += millis(sessions["closed"])[~np.isin(sessions["user"].to_numpy(), on_hold)].tolist()
        first_closed, count = [min(first_closed)], count + len(sessions)
        progress("describing sessions", count, None)

    by_shard: dict[int, list[Finding]] = defaultdict(list)
    for shard, finding in alerts.values():
        by_shard[shard].append(first_revision(finding, origin="backfill"))
    for shard, findings in by_shard.items():
        append_alerts(workdir, shard, findings)
    # Format 1 did not record what the retention had removed.
    if builder.profiles_outlast_sessions or any(finding["time"] < first_closed[0] for _, finding in alerts.values()):
        Expiry(first_closed[0] // DAY * DAY, on_hold).write(workdir)
    return builder


def _store(job: Job, described: pa.Table, old: pa.Table) -> None:
    """Store sessions with the scores that they had."""
    is_scored = marked(old["model"].is_valid())
    scored = described
    for name in format_1.SCORES.names:
        scored = scored.append_column(name, old[name])
    scored = scored.append_column("firm_score", pa.repeat(-np.inf, len(scored)))
    scored = scored.append_column("alert_id", pc.if_else(old["alert"], old["session_id"], ""))
    shards = shard_of(described["user"], job.shards)
    for shard in range(job.shards):
        for kind, table, belongs in (SCORED, scored, is_scored), (GATHERED, described, ~is_scored):
            if (rows := belongs & (shards == shard)).any():
                store_sessions(job.workdir, shard, table.filter(rows), kind)


def _remains(workdir: Workdir) -> Remains:
    with _naming_damage(workdir / JOURNALS):
        position, journals, profiles = format_1.journals(workdir)
    *shards, logons = journals or [no_events()]
    has_no_user = marked(pc.equal(logons["user"], ""))
    return Remains(
        ReaderPosition(**position),
        {user: profile_from_format_1(profile) for user, profile in profiles.items()},
        in_shards=pa.concat_tables([no_events(), *shards]),
        waiting=logons.filter(has_no_user & (millis(logons["time"]) >= position.get("watermark", 0))),
    )


@contextmanager
def _naming_damage(folder: Location) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        advice = "restore it from a backup, or remove state/checkpoint.json to make the state from the stored sessions"
        raise DamagedFile(f"{folder}: a file in it is missing or damaged ({error}); {advice}") from error


def _old_examples(workdir: Workdir) -> dict[str, tuple[int, str]]:
    """Move the labelled sessions of format 1 aside, and return the verdict and the scenario of each."""
    if not (workdir / _EXAMPLES_MOVED).exists():
        for path in listing(workdir / EXAMPLES, "[0-9]*.parquet"):
            put(workdir / OLD_EXAMPLES / path.name, path.read_bytes())
            path.unlink()
        write_note(workdir / _EXAMPLES_MOVED, {})
    labels = {}
    for path in listing(workdir / OLD_EXAMPLES, "[0-9]*.parquet"):
        for row in read_sessions(path, ["session_id", "verdict", "scenario"]).to_pylist():
            labels[row["session_id"]] = row["verdict"], row["scenario"]
    return labels


def _with_old_labels(described: pa.Table, labels: dict[str, tuple[int, str]]) -> pa.Table:
    known = [labels.get(id_, (0, "")) for id_ in described["session_id"].to_pylist()]
    labelled = described.select(COLUMNS).append_column("verdict", pa.array([one[0] for one in known], pa.uint8()))
    return labelled.append_column("scenario", pa.array([one[1] for one in known], pa.string()))


def _convert_suppressions(workdir: Workdir) -> None:
    """Give each suppression the scope of the alert that it was made from, which its id shows."""
    alerts = all_alerts(workdir)
    for rule in suppressions(workdir):
        for id_, finding in alerts.items():
            if not rule.alert and suppression_id(id_, rule.at) == rule.id:
                scoped = made_from(finding, rule.until, rule.why, rule.by, rule.at)
                add_entry(workdir / SUPPRESSIONS, rule.at, scoped, tie="1")


def _carry_killed_backfill_over(workdir: Workdir) -> None:
    if tables := list(format_1.rewound_events(workdir)):
        aside = SetAside.new(workdir / SET_ASIDE)
        for events in tables:
            aside.add(events)
        aside.seal({})
        write_note(workdir / UNFINISHED_BACKFILL, {"archive": "an archive"})


def _remove_old_files(workdir: Workdir) -> None:
    for folder, suffix in (SCORED, ".parquet"), (GATHERED, ".parquet"), ("alerts", ".jsonl"):
        for shard_folder in {path.parent for path in format_1.shard_files(workdir, folder, suffix)}:
            remove_tree(shard_folder)
    # A run that was killed left its sorted copy of the events in a folder named spill.
    for folder_of_run in [*listing(workdir / "state", "spill*"), workdir / format_1.REWOUND, workdir / _BY_DAY]:
        remove_tree(folder_of_run)
    (workdir / _EXAMPLES_MOVED).unlink(missing_ok=True)
