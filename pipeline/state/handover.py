"""What passes between the driver and a cluster through the workdir: an archive's slices out, and the state back."""

import json
from dataclasses import asdict, dataclass

import pyarrow as pa

from conro.pipeline.reading.position import ReaderPosition
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.shard import restore
from conro.sessionizer.columnar.columns import from_bytes, to_bytes
from conro.sessionizer.errors import ConroError
from conro.sessionizer.events import EVENTS
from conro.sessionizer.sessions.external_sort import Slice
from conro.store.files import locations
from conro.store.files.locations import empty, put
from conro.store.workdir import Workdir

FOLDER = "state/handover"


def leave_shard(workdir: Workdir, number: int, snapshot: bytes) -> None:
    put(workdir / FOLDER / str(number), snapshot)


@dataclass(frozen=True)
class SharedSlice:
    """A slice of an archive, put where every worker can read it."""

    path: locations.Location
    start: int
    end: int

    @classmethod
    def of(cls, workdir: Workdir, number: int, part: Slice) -> "SharedSlice":
        put(path := workdir / FOLDER / f"events-{number}-{part.start}", to_bytes(part.read(EVENTS)))
        return cls(path, part.start, part.end)

    def read_compact(self, schema: pa.Schema) -> pa.Table:
        return from_bytes(self.path.read_bytes())


def leave_place(workdir: Workdir, place: ReaderPosition) -> None:
    put(workdir / FOLDER / "place", json.dumps(asdict(place)).encode())


def discard(workdir: Workdir) -> None:
    empty(workdir / FOLDER)


def collect(driver: DriverState) -> None:
    folder = driver.job.workdir / FOLDER
    for number in driver.journals:
        if (folder / str(number)).exists():
            driver.replace(number, restore(driver.job, number, [(folder / str(number)).read_bytes()]))
        elif number != driver.job.presence:  # a backfill keeps that on the driver
            raise ConroError(f"the job left no state in {folder}: every worker must see the workdir at that same path")
    if (folder / "place").exists():
        driver.place = ReaderPosition(**json.loads((folder / "place").read_bytes()))
    discard(driver.job.workdir)
