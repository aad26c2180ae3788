"""Sends an archive to the raw topics, merged by time, and says on the progress topic how far it has come."""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from conro.pipeline.broker import MOST_RECORD_BYTES, Broker
from conro.pipeline.kafka_feed import partition_name
from conro.sessionizer.archive import Archive
from conro.sessionizer.columns import millis
from conro.sessionizer.events import TIME
from conro.sessionizer.logs import LOGS
from conro.sessionizer.parser import Block, Parsed
from conro.sessionizer.progress import Progress
from conro.sessionizer.records import standalone
from conro.sessionizer.spill import Spill, shard_of

RECORDS = pa.schema({"time": TIME, "user": pa.string(), "log": pa.int8(), "record": pa.binary()})
RECORDS_A_MARK = 20_000
PACE_SECONDS = 0.2


@dataclass
class Sent:
    records: int = 0
    too_large: int = 0


def replay(archive: Archive, broker: Broker, speed: float | None, partitions: int, progress: Progress) -> Sent:
    """`speed` is seconds of log time for each real one. Unreadable records go first, for the stream to reject."""
    broker.create(LOGS, partitions)
    broker.create(["progress"])
    with tempfile.TemporaryDirectory(prefix="conro-replay-") as folder, closing(broker.consumer()) as consumer:
        spill, sent, roles = Spill(Path(folder), 1), Sent(), broker.partitions(LOGS)

        def mark(log_time: int, done: bool = False) -> None:
            ends = {partition_name(p): end for p, end in broker.offsets(consumer.end_offsets, roles).items()}
            text = json.dumps({"format": 1, "time": log_time, "ends": ends, "done": done})
            broker.publish("progress", [(None, text.encode())], partition=0)

        mark(0)
        archive.read(
            lambda block, parsed: spill.add(_records(block, parsed)),
            lambda _: progress("reading records", archive.records, None),
        )
        end = archive.end
        for records, reached in _paced(spill, speed, end):
            logs = records["log"].to_numpy()
            for number, log in enumerate(LOGS):
                rows = records.filter(logs == number)
                places = shard_of(rows["user"], list(roles.values()).count(log))
                for partition in np.unique(places).tolist():
                    values = rows["record"].filter(places == partition).to_pylist()
                    fitting = [(None, value) for value in values if len(value) <= MOST_RECORD_BYTES]
                    broker.publish(log, fitting, partition)
                    sent.records += len(fitting)
                    sent.too_large += len(values) - len(fitting)
            mark(min(reached, end))
            progress("sending records", sent.records, archive.records - archive.ignored)
        mark(end, done=True)
    return sent


def _records(block: Block, parsed: Parsed) -> pa.Table:
    rejected = np.searchsorted(block.lines.positions, [reject.position for reject in parsed.rejects]).astype(np.int64)
    rows = np.append(parsed.rows, rejected)
    columns = [
        np.append(parsed.times, np.zeros_like(rejected)),
        pa.concat_arrays([*parsed.events["user"].chunks, pa.repeat("", len(rejected))]),
        np.full(len(rows), LOGS.index(block.log), np.int8),
        standalone(block.log, block.lines[rows], block.dialect),
    ]
    return pa.table(columns, schema=RECORDS)


def _paced(spill: Spill, speed: float | None, end: int) -> Iterator[tuple[pa.Table, int]]:
    """Runs of records, each with a time before which none is left."""
    began: tuple[float, int] | None = None  # on the wall, and in the logs
    for part in spill.slices(0, 10 * RECORDS_A_MARK):
        records = part.read(RECORDS).sort_by("time")
        times, at = millis(records["time"]), 0
        while at < len(records):
            stop, limit = min(at + RECORDS_A_MARK, len(records)), part.end
            if speed and times[at] == 0:
                stop = min(stop, int(np.searchsorted(times, 1)))
            elif speed and times[at] < end:
                began = began or (time.monotonic(), int(times[at]))
                behind = time.monotonic() - began[0] - (times[stop - 1] - began[1]) / speed / 1000
                time.sleep(np.clip(-behind, 0, PACE_SECONDS))
                limit = began[1] + int((time.monotonic() - began[0]) * speed * 1000) + 1
                stop = min(stop, int(np.searchsorted(times, limit)))
            yield records[at:stop], min(limit, int(times[stop]) if stop < len(records) else part.end)
            at = stop
