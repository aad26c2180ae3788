"""What a large organisation costs: a backfill of one working day, and a stream of the next."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import CONRO, timed

MONDAY, VISITS = 1_704_067_200, 70


def write_day(folder: Path, users: int, day: int) -> int:
    """Everyone logs on by 09:00, visits 70 pages on 40 sites of their own, and logs off after 17:00."""
    random, start = np.random.default_rng(day), MONDAY + day * 86_400
    folder.mkdir()
    with (folder / "logon.csv").open("w") as file:
        for hour, activity in (8, "Logon"), (17, "Logoff"):
            file.writelines(
                f"{activity}{day}-{k},{start + hour * 3600 + k * 3600 // users},U{k},PC{k},{activity}\n"
                for k in range(users)
            )
    with (folder / "http.csv").open("w") as file:
        count = users * VISITS
        for n, (k, site, page) in enumerate(
            zip(*(random.integers(top, size=count).tolist() for top in (users, 40, 2**60)), strict=True)
        ):
            url = f"https://site{(k * 7 + site) % 20_000}.example/a/rather/long/path/{page:x}.html"
            file.write(f"{{{page:X}}},{start + 9 * 3600 + n * 8 * 3600 // count},U{k},PC{k},{url},\n")
    return users * (VISITS + 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--users", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scoring = ["--workdir", str(folder / "w"), "--model", given.model]
        for day, command in enumerate((["backfill"], ["stream", "--until-caught-up", "--follow"])):
            events = write_day(folder / str(day), given.users, day)
            seconds, memory = timed([*CONRO, *command, str(folder / str(day)), *scoring])
            stored = sum(path.stat().st_size for path in folder.glob("w/sessions/*/*")) / events / (day + 1)
            figures = f"{events / seconds:,.0f}/s, {memory:.2f} GB, {stored:.0f} bytes stored each"
            print(f"{command[0]}: {events:,} events, {figures}", flush=True)


if __name__ == "__main__":
    main()
