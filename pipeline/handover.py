"""A cluster's state at the end of a run, on its way back to the workdir's checkpoint."""

import json
import shutil
from dataclasses import asdict

from conro.pipeline.reader import Place
from conro.pipeline.resident import Resident
from conro.pipeline.shard import Shard
from conro.sessionizer.errors import ConroError
from conro.store.files import put
from conro.store.workdir import Workdir

FOLDER = "state/handover"


def leave_shard(workdir: Workdir, number: int, snapshot: bytes) -> None:
    put(workdir / FOLDER / str(number), snapshot)


def leave_place(workdir: Workdir, place: Place) -> None:
    put(workdir / FOLDER / "place", json.dumps(asdict(place)).encode())


def discard(workdir: Workdir) -> None:
    shutil.rmtree(workdir / FOLDER, ignore_errors=True)


def collect(resident: Resident) -> None:
    folder = resident.job.workdir / FOLDER
    for number in range(resident.job.shards):
        if not (folder / str(number)).exists():
            raise ConroError(f"the job left no state in {folder}: every worker must see the workdir at that same path")
        resident.replace(number, Shard(resident.job, [(folder / str(number)).read_bytes()]))
    if (folder / "place").exists():
        resident.place = Place(**json.loads((folder / "place").read_bytes()))
    discard(resident.job.workdir)
