"""What passes between the driver and a cluster through the workdir: an archive's batches out, and the state back."""

import json
from dataclasses import asdict, dataclass, replace

from conro.pipeline.elements import Batch
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.organisation import OrganisationState
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.errors import ConroError
from conro.sessionizer.events import no_events
from conro.store.files.locations import Location, empty, put
from conro.store.workdir import Workdir

FOLDER = "state/handover"


@dataclass(frozen=True)
class SharedBatch:
    """A shard's batch, with its events in a file that every worker can read."""

    shard: int
    path: Location
    without_events: Batch

    @classmethod
    def of(cls, workdir: Workdir, shard: int, batch: Batch) -> "SharedBatch":
        path = workdir / FOLDER / f"events-{shard}-{batch.since}"
        put(path, to_bytes(batch.table))
        return cls(shard, path, replace(batch, table=no_events()))

    def read(self) -> Batch:
        return replace(self.without_events, table=from_bytes(self.path.read_bytes()))


def leave_state(workdir: Workdir, key: int, snapshot: list[bytes]) -> None:
    put(workdir / FOLDER / str(key), b"".join(snapshot))


def leave_position(workdir: Workdir, position: ReaderPosition) -> None:
    put(workdir / FOLDER / "position", json.dumps(asdict(position)).encode())


def discard(workdir: Workdir) -> None:
    empty(workdir / FOLDER)


def collect(driver: DriverState) -> None:
    """Take over the state that a cluster's job left when it ended."""
    job = driver.job
    folder = job.workdir / FOLDER
    try:
        driver.shards = [Shard(job, [(folder / str(number)).read_bytes()]) for number in range(job.shards)]
    except FileNotFoundError as error:
        advice = "every worker must see the workdir at that same path"
        raise ConroError(f"the job left no state in {folder}: {advice}") from error
    if (folder / "position").exists():  # A backfill keeps these two on the driver.
        driver.position = ReaderPosition(**json.loads((folder / "position").read_bytes()))
        driver.organisation = OrganisationState(job, [(folder / str(job.organisation_key)).read_bytes()])
    driver.rewrite_journals()
    discard(job.workdir)
