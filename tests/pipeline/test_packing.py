"""Batches that conro packs are those that kafka-python would build, and a real broker takes them."""

from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import KafkaAdminClient
from kafka.codec import lz4_decode
from kafka.record.default_records import DefaultRecordBatchBuilder

from conro.pipeline.kafka.broker import Broker, BrokerError
from conro.pipeline.kafka.fetcher import Fetcher
from conro.pipeline.kafka.publisher import BATCH_BYTES
from conro.pipeline.kafka.record_packing import packed
from conro.sessionizer.columnar.texts import Spans


def batches(values):
    return list(packed(Spans.of(pa.array(values[::-1], pa.binary())), np.arange(len(values))[::-1].copy()))


@settings(deadline=None)
@given(st.lists(st.integers(0, 70) | st.integers(8180, 8200) | st.integers(0, 2 * BATCH_BYTES)), st.integers(1, 70))
def test_records_are_laid_out_as_the_client_would(sizes, empty):
    values = [b""] * empty + [bytes([k % 256]) * size for k, size in enumerate(sizes)]
    for batch in batches(values):
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 30)
        for offset in range(batch.size):
            builder.append(offset, 0, None, values.pop(0), [])
        assert lz4_decode(batch) == builder.build()[builder.header_size_in_bytes() :]
        assert batch.size == 1 or len(lz4_decode(batch)) <= BATCH_BYTES
    assert not values


def test_no_values_make_no_batch():
    assert batches([]) == []


def test_packed_and_single_records_arrive_in_order(kafka):
    values, arrived = [b"%d " % k * 20 for k in range(10_000)], []
    with Broker(kafka) as broker, closing(broker.fetcher(Fetcher)) as fetcher:
        broker.create(["logon"])
        parts = [values[0], *batches(values[1:9000]), values[9000], *batches(values[9001:])]
        broker.publish("logon", [(None, part) for part in parts], partition=0)
        (partition,) = broker.partitions(["logon"])
        fetcher.assign({partition: 0})
        while len(arrived) < len(values):
            arrived += fetcher.poll({partition}).get(partition, [])
    assert [(record.offset, record.value) for record in arrived] == list(enumerate(values))


def test_a_batch_that_is_too_large_for_its_topic_is_an_error(kafka):
    with closing(KafkaAdminClient(bootstrap_servers=kafka.brokers)) as admin:
        limited = {"num_partitions": 1, "configs": {"max.message.bytes": "10000"}}
        admin.create_topics({kafka.topic("logon"): limited}, wait_for_metadata=True)
    (batch,) = batches([b"small", np.random.default_rng(0).bytes(20_000)])
    with Broker(kafka) as broker, pytest.raises(BrokerError, match="TooLarge"):
        broker.publish("logon", [(None, batch)], partition=0)
