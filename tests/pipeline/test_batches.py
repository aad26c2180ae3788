"""Whole batches give the values that kafka-python would give one by one."""

import random
from contextlib import closing, suppress

import pytest
from confluent_kafka import Producer
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaProducer
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatchBuilder

from conro.pipeline.kafka import batches as module
from conro.pipeline.kafka.batches import BatchFetcher, Unpacked, values_of
from conro.pipeline.kafka.broker import Broker, BrokerError
from conro.pipeline.kafka.fetcher import Fetcher

BYTES = st.none() | st.binary(max_size=200)
RECORDS = st.lists(st.tuples(st.integers(0, 2**42), BYTES, BYTES, st.lists(st.tuples(st.text(max_size=3), BYTES))))


def packed(records, base):
    """With every other offset missing, as after compaction."""
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 20)
    for k, record in enumerate(records):
        builder.append(2 * k, *record)
    return Unpacked(memoryview(builder.build())[builder.header_size_in_bytes() :], len(records), base)


def found(lines):
    spans = zip(lines.positions, lines.starts, lines.ends, strict=True)
    return [(offset, lines.data[start:end].tobytes()) for offset, start, end in spans]


@given(st.lists(RECORDS, min_size=1, max_size=3), st.integers(0, 6))
def test_values_are_found_among_keys_and_headers(batches, position):
    expected = [(1000 * n + 2 * k, record[2] or b"") for n, its in enumerate(batches) for k, record in enumerate(its)]
    lines = values_of([packed(records, 1000 * n) for n, records in enumerate(batches)], position)
    assert found(lines) == [(offset, value) for offset, value in expected if offset >= position]


@given(
    st.binary(max_size=40) | st.lists(st.sampled_from(b"\0\1\2\x0c\xff\xfe"), max_size=40).map(bytes),
    st.integers(-1, 3),
)
def test_any_bytes_are_refused_or_give_values_within_them(data, size):
    with suppress(CorruptRecordError):
        lines = values_of([Unpacked(memoryview(data), size, 0)], 0)
        assert ((lines.starts >= 0) & (lines.starts <= lines.ends) & (lines.ends < len(data))).all()


def test_a_batch_that_is_cut_short_is_refused():
    whole = packed([(0, None, b"value", [])], 0)
    with pytest.raises(CorruptRecordError):
        values_of([whole._replace(records=whole.records[:-2])], 0)


def test_reading_goes_on_from_the_middle_of_a_batch(kafka):
    with Broker(kafka) as broker, closing(broker.fetcher(BatchFetcher)) as fetcher:
        broker.create(["logon"])
        with closing(KafkaProducer(bootstrap_servers=kafka.brokers, linger_ms=1000, compression_type="gzip")) as sender:
            for k in range(50):
                sender.send(kafka.topic("logon"), b"record %d" % k)
        (partition,) = broker.partitions(["logon"])
        fetcher.assign({partition: 48})
        while not (fetched := fetcher.fetch({partition})):
            pass
        assert found(fetched[partition]) == [(48, b"record 48"), (49, b"record 49")]
        assert fetcher.position(partition) == 50


def fetches(broker, end):
    """What each call of `fetch` returns, and the position after it, up to the end of the one partition."""
    (partition,) = broker.partitions(["logon"])
    with closing(broker.fetcher(BatchFetcher)) as fetcher, broker.talking():
        fetcher.assign({partition: 0})
        while fetcher.position(partition) < end:
            if fetched := fetcher.fetch({partition}):
                yield found(fetched[partition]), fetcher.position(partition)


def test_whole_batches_equal_the_public_consumer_in_every_codec_and_transaction(kafka):
    chance = random.Random(0)
    with Broker(kafka) as broker, closing(broker.fetcher(Fetcher)) as public:
        broker.create(["logon"])
        for codec in "none", "gzip", "snappy", "lz4", "zstd":
            settings = {"transactional.id": kafka.prefix, "compression.type": codec, "linger.ms": 100}
            producer = Producer({"bootstrap.servers": kafka.brokers, **settings})
            producer.init_transactions()
            for finish in producer.abort_transaction, producer.commit_transaction:
                producer.begin_transaction()
                for _ in range(40):
                    value = chance.choice([None, b"", chance.randbytes(9) * 50])
                    producer.produce(kafka.topic("logon"), value, chance.randbytes(3), headers={"h": b"v"})
                producer.flush()
                finish()
        end = 5 * 2 * 41  # Each transaction ends with a marker.
        (partition,) = broker.partitions(["logon"])
        public.assign({partition: 0})
        expected = []
        while public.position(partition) < end:
            expected += [(record.offset, record.value or b"") for record in public.poll({partition}).get(partition, [])]
        assert len(expected) == 5 * 40
        assert [record for records, _ in fetches(broker, end) for record in records] == expected


def test_tiny_records_come_a_limited_number_at_a_time(kafka, monkeypatch):
    monkeypatch.setattr(module, "MOST_RECORDS", 1000)
    with Broker(kafka) as broker:
        broker.create(["logon"])
        broker.publish("logon", [(None, b"x")] * 20_500)
        offsets = []
        for records, position in fetches(broker, 20_500):
            offsets += [offset for offset, _ in records]
            assert len(records) <= 1000
            assert position == len(offsets)  # A checkpoint must not pass the records that are still waiting.
    assert offsets == list(range(20_500))


def test_a_batch_that_decompresses_past_the_limit_is_refused(kafka, monkeypatch):
    monkeypatch.setattr(module, "MOST_BATCH_BYTES", 100_000)
    with Broker(kafka) as broker:
        broker.create(["logon"])
        broker.publish("logon", [(None, b"x" * 500_000)])
        with pytest.raises(BrokerError, match="offset 0 decompresses to over"):
            list(fetches(broker, 1))
