"""Streams of a large organisation: a day of 100,000 people, and days on which a tenth of the events come late."""

import shutil
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.workforce import TODAY, with_full_profiles
from benchmarks.timing import CONRO, Command, compare
from conro.store.files.notes import read_note
from conro.store.health import HEARTBEAT
from conro.store.state.checkpoint import Checkpoint
from conro.store.workdir import CHECKPOINT, Workdir

MANY_PEOPLE = 100_000
#: With these, a backlog's cycle spans about an hour of log time, so an event an hour late is behind the watermark.
BUSY_PEOPLE = 30_000


def users(bench: Bench) -> None:
    folder = bench.fresh()
    people = bench.sized(MANY_PEOPLE)
    events = with_full_profiles(bench, people, folder / "w").write(folder / "logs", range(1))
    title = f"a stream of {events:,} events, a day of {people:,} people with full profiles"
    compare(title, {"conro": _following(folder / "w", folder / "logs")}, bench.rounds, warm=False)
    workdir = folder / "logs-w"
    *shards, organisation = sizes = _entry_sizes(workdir)
    print(f"  the checkpoint takes {_megabytes(workdir / 'state'):,.0f} MB on disk")
    print(f"  of that, the shards have {sum(map(sum, shards)) / 1e6:,.0f}")
    print(f"  and the organisation's state has {sum(organisation) / 1e6:,.1f}")
    print(
        f"  the largest value has {max(map(max, sizes)) / 1e6:.1f} MB, the index {_megabytes(workdir / CHECKPOINT):.2f}"
    )
    print(f"  {_megabytes(workdir / 'sessions') * 1e6 / events:.0f} bytes are stored for each event")
    print(f"  {_outcome(workdir)}")
    shutil.rmtree(folder)


def late(bench: Bench) -> None:
    folder = bench.fresh()
    people = bench.sized(BUSY_PEOPLE)
    workforce = with_full_profiles(bench, people, folder / "w")
    shares = {"none late": 0, "a tenth an hour late": 0.1}
    for name, share in shares.items():
        events = workforce.write(folder / name, range(TODAY), late_share=share)
    contenders = {name: _following(folder / "w", folder / name) for name in shares}
    compare(f"a stream of {events:,} events, two days of {people:,} people", contenders, bench.rounds, warm=False)
    for name in shares:
        print(f"  {name}: {_outcome(folder / f'{name}-w')}")
    shutil.rmtree(folder)


def _following(workdir: Path, logs: Path) -> Command:
    """Stream the logs into a new copy of the workdir, beside them. The model is pinned, so that no refit is timed."""

    def command() -> list[object]:
        copy = logs.with_name(f"{logs.name}-w")
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(workdir, copy)
        return [*CONRO, "stream", "--workdir", copy, "--model", copy, "--follow", logs, "--until-caught-up"]

    return command


def _outcome(workdir: Path) -> str:
    account = read_note(workdir / HEARTBEAT)["account"]
    return ", ".join(f"{name} {account[name]:,}" for name in ("sessions", "alerts", "late", "rescored_people"))


def _entry_sizes(workdir: Path) -> list[list[int]]:
    """Return the sizes of each journal's entries. On a cluster, each is a value of the runner's state."""
    checkpoint = Checkpoint(Workdir(workdir))
    return [list(map(len, checkpoint.entries(number))) for number in checkpoint.numbers]


def _megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6
