"""Alerts and rejects, one JSON object a line."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import asdict
from hashlib import blake2b
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from conro.sessionizer.reading.rejects import Reject
from conro.store.files.ledger import Ledger
from conro.store.files.locations import Location
from conro.store.workdir import Workdir

REJECT_FORMAT = 1
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


def json_line(record: dict[str, Any]) -> bytes:
    """ASCII alone, so that no text from a log can pass for a line end or a terminal's control code."""
    return _ENCODER.encode(record).encode()


class JsonLedger(Ledger):
    suffix, place, key = ".jsonl", "place", "key"

    @abstractmethod
    def place_and_key(self, record: dict[str, Any]) -> tuple[int, str]: ...

    def add(self, records: list[dict[str, Any]]) -> None:
        if records:
            self.merge(self._table(records, map(json_line, records)))

    def load(self, path: Location, columns: list[str] | None = None) -> pa.Table:
        lines = path.read_bytes().splitlines()
        return self._table(map(json.loads, lines), lines)

    def dump(self, rows: pa.Table) -> bytes:
        lines = rows.sort_by([(self.place, "ascending"), (self.key, "ascending")])["line"].to_pylist()
        return b"".join(line + b"\n" for line in lines)

    def _table(self, records: Iterable[dict[str, Any]], lines: Iterable[bytes]) -> pa.Table:
        found = [self.place_and_key(record) for record in records]
        columns = [[place for place, _ in found], [key for _, key in found], list(lines)]
        return pa.table(columns, pa.schema({self.place: pa.int64(), self.key: pa.string(), "line": pa.binary()}))


class AlertLedger(JsonLedger):
    def __init__(self, workdir: Workdir, shard: int) -> None:
        super().__init__(workdir / f"alerts/{shard:03}")

    def place_and_key(self, record: dict[str, Any]) -> tuple[int, str]:
        return record["time"], record["finding_info"]["uid"]


class RejectLedger(JsonLedger):
    def __init__(self, workdir: Workdir, source: str, partition: int | None) -> None:
        readable = re.sub(r"[^\w.-]+", "_", Path(source).name, flags=re.ASCII)[:60].lstrip(".")
        digest = blake2b(f"{source}:{partition}".encode(errors="replace"), digest_size=4).hexdigest()
        super().__init__(workdir / f"rejects/{readable}-{digest}")

    def place_and_key(self, record: dict[str, Any]) -> tuple[int, str]:
        # A file can be replaced by another of the same name, so a place alone does not name a record.
        place = record["line"] if "line" in record else record["offset"]
        return place, f"{place}:{record['record']}"


def reject_record(reject: Reject) -> dict[str, Any]:
    source, partition, position, reason, record = asdict(reject).values()
    in_file = partition is None
    place = (
        {"file": source, "line": position} if in_file else {"topic": source, "partition": partition, "offset": position}
    )
    return {"format": REJECT_FORMAT, **place, "reason": reason, "record": record}


def store_rejects(workdir: Workdir, rejects: list[Reject]) -> None:
    def origin(reject: Reject) -> tuple[str, int | None]:
        return reject.source, reject.partition

    for (source, partition), group in groupby(sorted(rejects, key=origin), origin):
        RejectLedger(workdir, source, partition).add([reject_record(reject) for reject in group])
