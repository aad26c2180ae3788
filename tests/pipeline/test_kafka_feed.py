"""The feed of Kafka's topics, on a real broker."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict

import pytest
from kafka import KafkaAdminClient

from conro.pipeline.kafka import broker as broker_module
from conro.pipeline.kafka import subscription
from conro.pipeline.kafka.broker import Broker
from conro.pipeline.kafka.feed import KafkaFeed
from conro.pipeline.reading.position import ReaderPosition
from conro.sessionizer.errors import ConroError
from conro.sessionizer.reading.parser import Parser
from tests.support import wait_for


def opened(kafka, place, skip_lost=False):
    return closing(KafkaFeed(kafka, Parser().formats, place, skip_lost))


def read(feed):
    feed.look()
    found = []
    while feed.behind():
        found += [block.lines.raw(row) for _, block in feed.poll(feed.behind()) for row in range(len(block.lines))]
    return found


def fill(kafka, values, partitions=1):
    with Broker(kafka) as broker:
        broker.create(["logon"], partitions)
        broker.publish("logon", [(None, value) for value in values], partition=0)
    return values


def delete(kafka):
    with KafkaAdminClient(bootstrap_servers=kafka.brokers) as admin:
        admin.delete_topics([kafka.topic("logon")])
        wait_for(lambda: kafka.topic("logon") not in admin.list_topics())


def numbered(word, count):
    return [b"%s %d" % (word, number) for number in range(count)]


def test_a_topic_made_again_while_the_stream_is_stopped(kafka):
    fill(kafka, numbered(b"old", 56), partitions=2)
    with opened(kafka, place := ReaderPosition()) as feed:
        assert len(read(feed)) == 56
    delete(kafka)
    new = fill(kafka, numbered(b"new", 70))
    place = ReaderPosition(**json.loads(json.dumps(asdict(place))))
    with opened(kafka, place) as feed, pytest.raises(ConroError, match=r"logon was deleted and .* --skip-lost"):
        read(feed)
    with opened(kafka, place, skip_lost=True) as feed:
        assert read(feed) == new
    with opened(kafka, place) as feed:
        assert read(feed) == []


@pytest.mark.parametrize("count", [56, 70])
def test_a_topic_made_again_under_a_running_stream(kafka, count):
    fill(kafka, numbered(b"old", 56))
    with opened(kafka, ReaderPosition()) as strict, opened(kafka, ReaderPosition(), skip_lost=True) as lenient:
        assert len(read(strict)) == len(read(lenient)) == 56
        delete(kafka)
        new = fill(kafka, numbered(b"new", count))
        with pytest.raises(ConroError, match="deleted and created again"):
            wait_for(lambda: read(strict), 20)
        assert wait_for(lambda: read(lenient), 20) == new


def test_a_topic_that_stays_deleted_is_named(kafka, monkeypatch):
    fill(kafka, [b"one"])
    with opened(kafka, ReaderPosition()) as feed:
        read(feed)
        delete(kafka)
        monkeypatch.setattr(broker_module, "CONNECT_MS", 300)
        monkeypatch.setattr(subscription, "OUTAGE_SECONDS", 1)
        with pytest.raises(ConroError, match=f"no longer has {kafka.topic('logon')}"):
            wait_for(lambda: read(feed), 20)


def test_offsets_from_a_checkpoint_without_topic_ids_are_kept(kafka):
    values = fill(kafka, numbered(b"record", 5))
    with opened(kafka, place := ReaderPosition({f"{kafka.topic('logon')}/0": 3})) as feed:
        assert read(feed) == values[3:]
    assert kafka.topic("logon") in place.topic_ids


def test_an_idle_feed_seldom_asks_for_metadata_and_only_of_its_own_topics(kafka, monkeypatch):
    fill(kafka, [b"one"])
    asked = []
    describe = KafkaAdminClient.describe_topics
    monkeypatch.setattr(KafkaAdminClient, "list_topics", lambda _: pytest.fail("it listed every topic"))
    monkeypatch.setattr(subscription, "DESCRIBE_SECONDS", 600)
    with opened(kafka, ReaderPosition()) as feed:
        monkeypatch.setattr(
            KafkaAdminClient, "describe_topics", lambda admin, names: asked.append(names) or describe(admin, names)
        )
        for _ in range(10):
            read(feed)
    (names,) = asked
    assert all(name.startswith(kafka.prefix) for name in names)


def test_a_lost_broker_and_its_return_are_logged(kafka, broker, monkeypatch, caplog):
    fill(kafka, [b"one"])
    logging.disable(logging.NOTSET)  # An earlier command may have silenced this process.
    caplog.set_level(logging.INFO, "conro")
    with opened(kafka, ReaderPosition()) as feed:
        read(feed)
        monkeypatch.setattr(broker_module, "CONNECT_MS", 500)
        broker.kill()
        with ThreadPoolExecutor(1) as thread:
            looking = thread.submit(feed.look)
            try:
                wait_for(lambda: f"lost Kafka at {kafka.brokers}" in caplog.text, 60)
            finally:
                broker.start()
            looking.result()
    assert f"Kafka at {kafka.brokers} is back" in caplog.text


def test_schema_registrys_header_is_taken_off_json(kafka):
    record = b'{"id": "1", "date": "01/13/2025 08:00:00", "user": "U", "pc": "A", "activity": "Logon"}'
    header = b"\0\0\0\1\n"
    fill(kafka, [header + record, record, header + b"\2avro", b"\0"])
    with opened(kafka, ReaderPosition()) as feed, Broker(kafka) as broker:
        broker.publish("labels", [(None, header + b'{"verdict": "benign"}')])
        assert read(feed) == [record, record, header + b"\2avro", b"\0"]
        assert [message.value for message in feed.verdicts()] == [b'{"verdict": "benign"}']
