"""Writing to a real broker."""

import random
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.record.memory_records import MemoryRecords

from conro.console.settings import load_settings
from conro.pipeline.kafka.broker import Broker, BrokerError
from conro.pipeline.kafka.fetcher import Fetcher


def test_more_records_than_the_producer_queues_arrive_in_order(kafka):
    values = [b"%d" % number for number in range(110_000)]
    arrived = []
    with Broker(kafka) as broker, closing(broker.fetcher(Fetcher)) as fetcher:
        broker.create(["logon"])
        broker.publish("logon", [(None, value) for value in values], partition=0)
        (partition,) = broker.partitions(["logon"])
        fetcher.assign({partition: 0})
        while len(arrived) < len(values):
            arrived += [record.value for record in fetcher.poll({partition}).get(partition, [])]
    assert arrived == values


def test_a_record_that_is_too_large_for_its_topic_is_an_error(kafka):
    with closing(KafkaAdminClient(bootstrap_servers=kafka.brokers)) as admin:
        limited = {"num_partitions": 1, "configs": {"max.message.bytes": "10000"}}
        admin.create_topics({kafka.topic("logon"): limited}, wait_for_metadata=True)
    with Broker(kafka) as broker, pytest.raises(BrokerError, match="too large"):
        broker.publish("logon", [(None, b"small"), (None, random.Random(0).randbytes(20_000))], partition=0)


@pytest.mark.parametrize(("compression", "codec"), [("none", 0), ("GZIP", 1), ("zstd", 4)])
def test_records_are_stored_in_the_chosen_compression(kafka, broker, compression, codec):
    with Broker(load_settings(None, compression=compression).kafka()) as client:
        client.create(["alerts"])
        client.publish("alerts", [(None, b"alert " * 1000)])
    (segment,) = broker.log.parent.glob(f"data/{kafka.topic('alerts')}-0/*.log")
    assert MemoryRecords(segment.read_bytes()).next_batch().compression_type == codec
