"""Backfills: beside the baseline, and from each kind of file beside the library that reads it."""

import gzip
import sys
import tarfile
from pathlib import Path

from benchmarks.speed.bench import Bench, module, run
from benchmarks.timing import CONRO, compare
from conro.console.demo.exports import write_directory, write_ocsf, write_windows
from conro.console.demo.organisation import hire, live


def backfill(bench: Bench) -> None:
    for archive in bench.scaled:
        _beside_baseline(bench, archive, bench.trained)


def json_backfill(bench: Bench) -> None:
    if not bench.ocsf:
        print("a backfill of JSON needs --ocsf")
        return
    _beside_baseline(bench, bench.ocsf.parent, bench.trained_on_ocsf)


def _beside_baseline(bench: Bench, archive: Path, model: Path) -> None:
    contenders = {"conro": bench.scoring("backfill", archive, model=model)}
    if bench.baseline:
        contenders["baseline"] = lambda: [sys.executable, bench.baseline, archive, bench.folder / "out.parquet"]
    compare(f"backfill of {archive.name}", contenders, bench.rounds, bench.folder / "runs")


def with_reports(bench: Bench) -> None:
    model = bench.folder / "reportit"
    training = [*CONRO, "train", bench.cert, "--workdir", model, "--labels", bench.cert / "answers"]
    compare("train", {"plain": lambda: training, "--reportit": lambda: [*training, "--reportit"]}, 1, warm=False)
    archive = bench.scaled[0] if bench.scaled else bench.cert
    contenders = {
        "plain": bench.scoring("backfill", archive),
        "reports": bench.scoring("backfill", archive, model=model),
    }
    compare(f"backfill of {archive.name}", contenders, bench.rounds, bench.folder / "runs")


def files(bench: Bench) -> None:
    packed, sizes = bench.folder / "cert.tar.bz2", {"small": 10, "large": 300}
    if not packed.exists():
        with tarfile.open(packed, "w:bz2") as tar:
            for path in bench.cert.glob("*.csv.gz"):
                (plain := bench.folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
                tar.add(plain, plain.name)
    archives = {"gzip": bench.cert, "tar.bz2": packed}
    for size, people in sizes.items():
        made = {f"{kind}, {people} people": bench.folder / f"{kind}-{size}" for kind in ("OCSF", "Windows")}
        if not all(folder.exists() for folder in made.values()):
            records, _ = live(staff := hire(people, 0), 100, [])
            write_ocsf(bench.folder / f"OCSF-{size}", records)
            write_windows(bench.folder / f"Windows-{size}", records)
            for folder in made.values():
                write_directory(folder / "directory.csv", staff)
        archives |= made
    run(*bench.scoring("backfill", bench.cert)())
    for name, archive in archives.items():
        contenders = {"conro": bench.scoring("backfill", archive), "reading alone": module("reading", archive)}
        compare(f"backfill, {name}", contenders, bench.rounds, bench.folder / "runs", warm=False)
