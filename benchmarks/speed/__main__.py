"""Times conro beside its alternatives, as whole processes with default settings."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import archives, commands, growth, latency, pages, readers, streams, users
from benchmarks.speed.bench import Bench

ROWS = {
    "backfill": archives.backfill,
    "backfill-json": archives.json_backfill,
    "backlog": streams.backlog,
    "backlog-json": streams.json_backlog,
    "replay": streams.replay,
    "latency": latency.latency,
    "users": users.users,
    "late": users.late,
    "growth": growth.growth,
    "training": commands.training,
    "flink": streams.flink,
    "commands": commands.commands,
    "files": archives.files,
    "readers": readers.readers,
    "reports": archives.with_reports,
    "pages": pages.pages,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cert", type=Path, help="a folder of gzipped CERT logs, with their answers/")
    parser.add_argument("--scaled", type=Path, nargs="*", default=[], help="larger archives, of plain CSV")
    parser.add_argument("--ocsf", type=Path, help="a file of OCSF records in order of time, one a line")
    parser.add_argument("--samples", type=Path, help="a folder of vendors' logs, with one record a line")
    parser.add_argument("--baseline", type=Path, help="a Python script that takes ARCHIVE OUT.parquet")
    parser.add_argument("--quix-python", default=sys.executable, help="a Python that has quixstreams and torch")
    parser.add_argument("--only", nargs="*", choices=ROWS, default=list(ROWS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", type=float, default=1, help="a factor on the size of the streams' rows")
    parser.add_argument("--folder", type=Path, help="keep the made-up inputs and the model here")
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process may compile its libraries anew
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (given.folder or Path(scratch)).absolute()).mkdir(exist_ok=True)
        bench = Bench(
            given.cert.absolute(),
            given.scaled,
            given.baseline,
            folder,
            given.rounds,
            given.ocsf,
            given.size,
            given.quix_python,
            given.samples,
        )
        for name in given.only:
            ROWS[name](bench)


if __name__ == "__main__":
    main()
