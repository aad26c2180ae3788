"""A backfill, beside a baseline that reads the same archive and scores its sessions."""

import argparse
import sys
import tempfile

from benchmarks.timing import CONRO, compare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--model", required=True)
    parser.add_argument("--baseline", required=True, help="a Python script that takes ARCHIVE OUT.parquet")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        contenders = {
            "conro": lambda k: [*CONRO, "backfill", given.archive, "--workdir", f"{out}/{k}", "--model", given.model],
            "baseline": lambda k: [sys.executable, given.baseline, given.archive, f"{out}/{k}.parquet"],
        }
        compare(contenders, given.rounds)


if __name__ == "__main__":
    main()
