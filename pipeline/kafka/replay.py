"""Sends an archive to the raw topics, merged by time, and says on the progress topic how far it has come."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.kafka.broker import Broker
from conro.pipeline.kafka.marks import encode_mark
from conro.pipeline.kafka.publisher import Addressed
from conro.pipeline.kafka.subscription import partition_name
from conro.pipeline.topics import MOST_RECORD_BYTES, Kafka
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.events import TIME
from conro.sessionizer.progress import Progress
from conro.sessionizer.reading.archive import Archive
from conro.sessionizer.reading.json_records import own_records
from conro.sessionizer.reading.parser import Block, Parsed, Parser
from conro.sessionizer.sessions.external_sort import ExternalSort, shard_of
from conro.sessionizer.sources.cert import LOGS, MIXED

RECORDS = pa.schema({"time": TIME, "user": pa.string(), "log": pa.int8(), "record": pa.binary()})
TOPICS = (*LOGS, MIXED)
RECORDS_A_MARK = 20_000
PACE_SECONDS = 0.2


@dataclass
class Sent:
    records: int = 0
    too_large: int = 0


def replay(archive: Archive, broker: Broker, speed: float | None, partitions: int, progress: Progress) -> Sent:
    """Send the archive, at `speed` seconds of log time for each real second, or as fast as possible.

    Unreadable records are sent first, for the stream to reject.
    """
    broker.create(LOGS, partitions)
    broker.create(["progress"])
    with closing(broker.consumer()) as consumer:
        by_time = ExternalSort(RECORDS)
        sent = Sent()
        roles = broker.partitions(LOGS)

        def mark(log_time: int, done: bool = False) -> None:
            ends = {partition_name(p): end for p, end in broker.offsets(consumer.end_offsets, roles).items()}
            broker.publish("progress", [(None, encode_mark(log_time, ends, done))], partition=0)

        mark(0)
        archive.read(
            lambda block, parsed: by_time.add(_records(archive.parser, block, parsed)),
            lambda _: progress("reading records", archive.records, None),
        )
        archive.require_events()
        if any(file.log not in LOGS for file in archive.files.values()):
            broker.create([MIXED], partitions)
            roles |= broker.partitions([MIXED])
        end = archive.end
        for records, rows, reached in _paced(by_time, speed, end):
            broker.send(_addressed(records, rows, broker.kafka, list(roles.values()), sent))
            mark(min(reached, end))
            progress("sending records", sent.records, archive.records - archive.ignored)
        mark(end, done=True)
    return sent


def _addressed(records: pa.Table, rows: np.ndarray, kafka: Kafka, roles: list[str], sent: Sent) -> Iterator[Addressed]:
    """Address the given rows so that one user's records share a partition, and count them in `sent`.

    `roles` names each log once for each of its partitions.
    """
    chosen = records.take(rows)
    fitting = chosen.filter(pc.less_equal(pc.binary_length(chosen["record"]), MOST_RECORD_BYTES))
    sent.records += len(fitting)
    sent.too_large += len(chosen) - len(fitting)
    for number in pc.unique(fitting["log"]).to_pylist():
        log = TOPICS[number]
        of_log = fitting.filter(pc.equal(fitting["log"], number))
        partitions = shard_of(of_log["user"], roles.count(log)).tolist()
        yield from zip(repeat(kafka.topic(log)), partitions, repeat(None), of_log["record"].to_pylist())


def _records(parser: Parser, block: Block, parsed: Parsed) -> pa.Table:
    """Return a block's records for sorting: unchanged if a stream can read them without their file, or else as JSON."""
    log = parser.formats[block.log]
    events = parsed.events
    as_it_is = (log.is_cert or log.name == MIXED) and block.dialect.is_bare(log) and not parser.dropped.sites
    sound = block.lines[parsed.rows].all_raw() if as_it_is else pa.array(own_records(events), pa.binary())
    columns = [
        np.append(parsed.times, np.zeros(len(parsed.rejects), np.int64)),
        pa.concat_arrays([*events["user"].chunks, pa.repeat("", len(parsed.rejects))]),
        np.full(len(events) + len(parsed.rejects), TOPICS.index(log.name if log.name in LOGS else MIXED), np.int8),
        pa.concat_arrays([sound, pa.array(_rejected(parser, block, parsed), pa.binary())]),
    ]
    return pa.table(columns, schema=RECORDS)


def _rejected(parser: Parser, block: Block, parsed: Parsed) -> list[bytes]:
    rows = np.searchsorted(block.lines.positions, [reject.position for reject in parsed.rejects]).tolist()
    return [
        block.lines.raw(row) if not parser.dropped.sites else reject.record.encode()
        for row, reject in zip(rows, parsed.rejects, strict=True)
    ]


def _paced(by_time: ExternalSort, speed: float | None, end: int) -> Iterator[tuple[pa.Table, np.ndarray, int]]:
    """Yield a table, some of its rows in order of time, and a log time before which no row is left to send."""
    began: tuple[float, int] | None = None  # The wall time and the log time of the first paced row.
    for part in by_time.slices(10 * RECORDS_A_MARK):
        records = part.rows.cast(RECORDS)
        order = np.argsort(millis(records["time"]), kind="stable")
        times = millis(records["time"])[order]
        at = 0
        while at < len(records):
            stop = min(at + RECORDS_A_MARK, len(records))
            limit = part.end
            if speed and times[at] == 0:  # Unreadable records have no time, and are not paced.
                stop = min(stop, int(np.searchsorted(times, 1)))
            elif speed and times[at] < end:
                began = began or (time.monotonic(), int(times[at]))
                behind = time.monotonic() - began[0] - (times[stop - 1] - began[1]) / speed / 1000
                time.sleep(np.clip(-behind, 0, PACE_SECONDS))
                limit = began[1] + int((time.monotonic() - began[0]) * speed * 1000) + 1
                stop = min(stop, int(np.searchsorted(times, limit)))
            yield records, order[at:stop], min(limit, int(times[stop]) if stop < len(records) else part.end)
            at = stop
