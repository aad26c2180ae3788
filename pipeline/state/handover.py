"""What passes between the driver and a cluster through the workdir: an archive's batches out, and the state back."""

import json
from dataclasses import asdict, dataclass, field

import pyarrow as pa

from conro.pipeline.elements import Batch
from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.reading.share import combined
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.organisation import OrganisationState
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.columnar.compact import plain
from conro.sessionizer.errors import ConroError
from conro.sessionizer.events import no_events
from conro.store.files.locations import Location, empty, listing, put
from conro.store.workdir import Workdir

FOLDER = "state/handover"
#: A worker leaves this note when a batch reaches it behind its watermark.
OVERTAKEN = f"{FOLDER}/overtaken.json"


@dataclass(frozen=True)
class SharedBatch(Batch):
    """A shard's batch whose events stay in a file that every worker can read, and so out of the runner's state."""

    path: Location = field(kw_only=True)

    @classmethod
    def of(cls, workdir: Workdir, shard: int, batch: Batch) -> "SharedBatch":
        path = workdir / FOLDER / f"events-{shard}-{batch.since}"
        put(path, to_bytes(plain(batch.table, only_sparse=True)))
        return cls(no_events(), batch.since, batch.watermark, batch.final, close_open=batch.close_open, path=path)

    def events(self) -> pa.Table:
        return from_bytes(self.path.read_bytes())


def leave_state(workdir: Workdir, key: int, snapshot: list[bytes]) -> None:
    put(workdir / FOLDER / str(key), b"".join(snapshot))


def leave_position(workdir: Workdir, reader: int, position: ReaderPosition) -> None:
    put(workdir / FOLDER / f"position-{reader}", json.dumps(asdict(position)).encode())


def discard(workdir: Workdir) -> None:
    empty(workdir / FOLDER)


def nothing_left(workdir: Workdir) -> ConroError:
    return ConroError(f"the job left nothing in {workdir / FOLDER}: every worker must see the workdir at that path")


def collect(driver: DriverState) -> None:
    """Take over the state that a cluster's job left when it ended."""
    job = driver.job
    folder = job.workdir / FOLDER
    try:
        driver.shards = [Shard(job, [(folder / str(number)).read_bytes()]) for number in range(job.shards)]
    except FileNotFoundError as error:
        raise nothing_left(job.workdir) from error
    if positions := listing(folder, "position-*"):  # A backfill keeps these two on the driver.
        driver.position = combined([ReaderPosition(**json.loads(path.read_bytes())) for path in positions])
        driver.organisation = OrganisationState(job, [(folder / str(job.organisation_key)).read_bytes()])
    driver.rewrite_journals()
    discard(job.workdir)
