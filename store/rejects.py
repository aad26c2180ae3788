"""Stores the records that gave no event, each with its place and its reason, and never with its text."""

import json
import re
from collections.abc import Collection
from hashlib import blake2b
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from conro.sessionizer.reading.rejects import Reject, without_quotations
from conro.store.files.json_lines import drop_lines, json_line, read_json_lines
from conro.store.files.ledger import Ledger
from conro.store.files.locations import Location, listing
from conro.store.files.notes import FORMAT
from conro.store.workdir import Workdir

#: The files of sound records that came too late begin so. A backfill can read those.
_LATE_PREFIX = "late-"
REJECTS = "rejects"
TOO_LATE = "late: older than the setting late_limit; a backfill of this folder will add it"


class RejectLedger(Ledger):
    """The rejects of one file or partition, in the order of their lines or offsets."""

    suffix = ".jsonl"
    position = "position"

    def __init__(self, workdir: Workdir, source: str, partition: int | None, is_too_late: bool) -> None:
        readable = re.sub(r"[^\w.-]+", "_", PurePath(source).name, flags=re.ASCII)[:60].lstrip(".")
        digest = blake2b(f"{source}:{partition}".encode(errors="replace"), digest_size=4).hexdigest()
        super().__init__(workdir / f"{REJECTS}/{readable}-{digest}", _LATE_PREFIX if is_too_late else "")

    def load(self, path: Location, columns: list[str] | None = None) -> pa.Table:
        return _as_table(read_json_lines(path))

    def dump(self, rows: pa.Table) -> bytes:
        return b"".join(line + b"\n" for line in rows.sort_by("position")["line"].to_pylist())

    def superseded(self, stored: pa.Table, new: pa.Table) -> np.ndarray:
        return np.isin(stored["key"].to_numpy(), new["key"].to_numpy())


def reject_record(reject: Reject, with_event: bool = True) -> dict[str, Any]:
    """Return a reject as it is stored and published."""
    place: dict[str, Any] = {"file": reject.source, "line": reject.position}
    if reject.partition is not None:
        place = {"topic": reject.source, "partition": reject.partition, "offset": reject.position}
    about = {"reason": without_quotations(reject.reason), "record": reject.record, "log_time": reject.time}
    event = json.loads(reject.event) if reject.event and with_event else {}
    return {"format": FORMAT, **place, **about, **event}


def store_rejects(workdir: Workdir, rejects: list[Reject]) -> None:
    def ledger_of(reject: Reject) -> tuple[str, int | None, bool]:
        return reject.source, reject.partition, bool(reject.event)

    for ledger, group in groupby(sorted(rejects, key=ledger_of), ledger_of):
        RejectLedger(workdir, *ledger).merge(_as_table([reject_record(reject) for reject in group]))


def reject_files(workdir: Workdir) -> list[Location]:
    return listing(workdir / REJECTS, "*/*[0-9].jsonl")


def too_late_files(workdir: Workdir) -> list[Location]:
    return listing(workdir / REJECTS, f"*/{_LATE_PREFIX}*.jsonl")


def count_too_late(workdir: Workdir) -> int:
    return sum(path.read_bytes().count(b"\n") for path in too_late_files(workdir))


def remove_if_backfilled(workdir: Workdir, files_read: Collection[str]) -> None:
    """Remove the files of late records that a finished backfill has read."""
    read = {name if "://" in name else str(Path(name).resolve()) for name in files_read}
    for path in too_late_files(workdir):
        if str(path.resolve() if isinstance(path, Path) else path) in read:
            path.unlink()


def expire_rejects(workdir: Workdir, before: int, spared_users: list[str]) -> None:
    """Remove the rejects from before a log time, except the late events of the spared users."""
    for path in reject_files(workdir):
        drop_lines(path, lambda record: record["log_time"] < before and record.get("user") not in spared_users)


def _as_table(records: list[dict[str, Any]]) -> pa.Table:
    positions = [record["line"] if "line" in record else record["offset"] for record in records]
    # A file can be replaced by another of the same name, so a position alone does not identify a record.
    keys = [
        f"{position}:{record['record']}:{record.get('date')}"
        for position, record in zip(positions, records, strict=True)
    ]
    lines = pa.array(map(json_line, records), pa.binary())
    return pa.table({"position": pa.array(positions, pa.int64()), "key": pa.array(keys, pa.string()), "line": lines})
