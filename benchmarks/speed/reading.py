"""A baseline that only unpacks and parses an archive's files, with the fastest library that conro has for each."""

import sys
import tarfile
from pathlib import Path

import orjson
from pyarrow import csv

if __name__ == "__main__":
    archive = Path(sys.argv[1])
    if archive.is_file():
        with tarfile.open(archive, "r|bz2") as tar:
            for member in tar:
                csv.read_csv(tar.extractfile(member))
    for path in archive.glob("*.csv*"):
        csv.read_csv(path)
    for path in archive.glob("*.*json*"):
        with path.open("rb") as lines:
            for line in lines:
                orjson.loads(line)
