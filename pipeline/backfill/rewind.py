"""A backfill that reaches back into stored time: the sessions from there on are made again, from old events and new.

The old events are first set aside in the workdir, so that a backfill that is killed has lost none of them.
"""

import pyarrow as pa

from conro.pipeline.backfill.intake import Intake
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import from_bytes, millis, to_bytes
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import ConroError
from conro.sessionizer.events import END_OF_TIME, in_millis
from conro.sessionizer.sessions.presence import divide
from conro.sessionizer.sessions.table import SESSIONS, events_of
from conro.store.files.locations import Location, empty, put
from conro.store.json_lines import AlertLedger
from conro.store.sessions.parquet import GATHERED, SessionLedger
from conro.store.workdir import Workdir

ASIDE = "state/rewound"
_MARKER = "since"


def refuse_if_interrupted(workdir: Workdir) -> None:
    if (since := _interrupted_at(workdir)) < END_OF_TIME:
        raise ConroError(f"a backfill of {workdir.root} from {spell(since)} did not finish; run it again first")


def rewind(driver: DriverState, intake: Intake) -> int:
    """If need be, take the state back to the intake's first event. Gives the number of old events added to it."""
    job, aside = driver.job, driver.job.workdir / ASIDE
    since = min(intake.first_time(), _interrupted_at(job.workdir))
    ledgers = [SessionLedger(job.workdir, number) for number in range(job.shards)]
    gathered = [SessionLedger(job.workdir, number, GATHERED) for number in range(job.shards)]
    since = min([since, *(int(path.stem) for ledger in gathered for path in ledger.files())])
    watermark = driver.place.watermark
    if _interrupted_at(job.workdir) == END_OF_TIME:
        finish(job.workdir)  # with no marker, nothing had been dropped: whatever was set aside is a spare copy
        # Sessions past the watermark come from a cluster, or from a run that was killed before its commit.
        if since >= watermark and not any(ledger.files_from(watermark) for ledger in ledgers + gathered):
            return 0

    for number, ledger in enumerate(ledgers):
        _set_aside(aside, driver.shards[number].held)
        for path in ledger.files_from(since) + gathered[number].files():
            sessions = ledger.load(path, SESSIONS.names)
            _set_aside(aside, events_of(sessions.filter(millis(sessions["closed"]) >= since)))
    put(aside / _MARKER, str(since).encode())
    for number, ledger in enumerate(ledgers):
        ledger.drop_from(since)
        gathered[number].drop_from(0)
        AlertLedger(job.workdir, number).drop_from(since)
        shard = Shard(job)
        for path in ledger.files():
            sessions = ledger.load(path, SESSIONS.names)
            shard.learn(sessions.sort_by([(name, "ascending") for name in ("user", "closed", "start")]))
            lately = sessions.filter(millis(sessions["closed"]) >= since - in_millis(job.rules.longest))
            intake.side.add(divide(events_of(lately))[1])  # their users may still be logged on
        driver.replace(number, shard)

    carried = 0
    for path in aside.glob("*.arrow"):
        intake.add(events := from_bytes(path.read_bytes()))
        carried += len(events)
    return carried


def finish(workdir: Workdir) -> None:
    (workdir / ASIDE / _MARKER).unlink(missing_ok=True)
    empty(workdir / ASIDE)


def _set_aside(folder: Location, events: pa.Table) -> None:
    if len(events):
        put(folder / f"{sum(1 for _ in folder.glob('*.arrow'))}.arrow", to_bytes(events))


def _interrupted_at(workdir: Workdir) -> int:
    marker = workdir / ASIDE / _MARKER
    return int(marker.read_bytes()) if marker.exists() else END_OF_TIME
