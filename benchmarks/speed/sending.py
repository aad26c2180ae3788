"""A baseline for `conro replay`, which only sends the lines of an archive's five logs with confluent-kafka."""

import io
import sys
from pathlib import Path

import pyarrow as pa
from confluent_kafka import Producer

from conro.sessionizer.sources.cert import LOGS

SETTINGS = {"enable.idempotence": True, "compression.type": "lz4", "linger.ms": 20, "batch.size": 1 << 18}

if __name__ == "__main__":
    brokers, prefix, archive = sys.argv[1:]
    producer = Producer({"bootstrap.servers": brokers, "delivery.report.only.error": True, **SETTINGS})
    for log in LOGS:
        with io.BufferedReader(pa.input_stream(next(Path(archive).glob(f"{log}.csv*"))), 1 << 20) as lines:
            for line in lines:
                try:
                    producer.produce(prefix + log, line, partition=0)
                except BufferError:
                    producer.flush()
                    producer.produce(prefix + log, line, partition=0)
    sys.exit(producer.flush())
