"""Limits that a server sets, and that its client reports badly."""

import os
from contextlib import closing
from random import Random

import pytest

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import STREAM_DEFAULTS, load
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin
from stream_miner.topics.bulk import write_all
from stream_miner.topics.clients import producer
from stream_miner.topics.input_records import write_events
from stream_miner.topics.internals import Producer
from stream_miner.topics.publisher import Publisher
from tests import audit
from tests.service.test_daemon import SMALL, random_events


def test_an_update_gets_through_a_topic_that_takes_small_batches_only(shop):
    shop.settings |= SMALL
    shop.create(shop.input)
    shop.create(shop.output, cleanup_policy="compact", max_message_bytes=1_500)
    shop.send(random_events(0, 50))
    shop.run_until_idle()
    assert max(summary["added"] for summary in shop.audit()) > 50


@pytest.mark.parametrize("largest_batch", [20_000, 1_000_000])
def test_records_of_all_sizes_are_written_in_order(shop, largest_batch):
    shop.create(shop.output, max_message_bytes=largest_batch)
    random = Random(largest_batch)
    sizes = random.choices([0, 40, 900, 5_000], [10, 100, 100, 1], k=5_000)
    records = [(b"%d" % number, random.randbytes(size) or None) for number, size in enumerate(sizes)]
    with closing(producer(load(shop.settings))) as client:
        assert [write_all(client, shop.output, part) for part in (records[:1], records[1:])] == [0, 4_999]
    assert [(each.key(), each.value()) for each in audit.read_topic(shop.kafka, shop.output)] == records


def test_a_record_that_was_lost_without_a_word_is_missed(shop, monkeypatch):
    shop.create(shop.output)
    fill_batch = Producer.fill_batch
    monkeypatch.setattr(Producer, "fill_batch", lambda *given: next(given[-1], None) and fill_batch(*given))
    with closing(producer(load(shop.settings))) as client, pytest.raises(UnavailableError, match="not by 9"):
        write_all(client, shop.output, [(b"key", b"value")] * 9)


@pytest.mark.parametrize(
    ("topic", "client"), [({"max_message_bytes": 1_500}, {}), ({}, {"kafka_option": "max_request_size=1500"})]
)
def test_a_rule_that_is_too_large_is_not_taken_for_an_outage(shop, topic, client):
    shop.create(shop.input)
    shop.create(shop.output, cleanup_policy="compact", **topic)
    shop.send([[os.urandom(500).hex(), os.urandom(500).hex()]] * 5)
    assert f"topic {shop.output} cannot take a record of 4," in shop.command("run", expect=2, **client).stderr
    assert not shop.summaries()


def test_a_broker_that_has_yet_to_hear_of_a_topic_is_waited_for(shop, monkeypatch):
    with Admin(load(shop.settings)) as admin:
        admin.ensure_outputs()
        describe = admin._describe
        answers = iter([describe(shop.output), None])
        monkeypatch.setattr(
            admin, "_describe", lambda topic: next(answers) if topic == shop.output else describe(topic)
        )
        with pytest.raises(UnavailableError, match="does not know topic"):
            admin.ensure_outputs()


@pytest.mark.parametrize(("policy", "warning"), [("delete", "keeps 1h"), ("compact", "is compacted")])
def test_an_input_that_cannot_rebuild_the_window_is_reported(shop, caplog, policy, warning):
    shop.create(shop.input, cleanup_policy=policy, retention_ms=3_600_000)
    with Admin(load(shop.settings)) as admin:
        admin.ensure_input()
        admin.ensure_input()
    (line,) = (record.message for record in caplog.records if record.name.startswith("stream_miner"))
    assert warning in line


def test_a_batch_of_events_is_split_but_one_that_is_too_large_is_refused(shop):
    shop.create(shop.input, max_message_bytes=10_000)
    events = [os.urandom(200) for _ in range(1_000)]
    with pytest.raises(InputError, match="a basket is larger"):
        write_events(load(shop.settings), [[("", each) for each in events], [("", os.urandom(20_000))]])
    assert [record.value() for record in audit.read_topic(shop.kafka, shop.input)] == events


def test_a_transaction_timeout_past_the_brokers_is_not_taken_for_an_outage(shop):
    settings = load(shop.settings | {"kafka_option": "transaction_timeout_ms=9000000"}, STREAM_DEFAULTS)
    with Publisher(settings) as publisher, pytest.raises(InputError, match="no transaction this long"):
        publisher.take_over(None)


@pytest.mark.parametrize(("command", "value"), [("LPUSH", "theirs"), ("SET", "theirs"), ("SET", "7")])
def test_another_programs_key_is_not_taken_for_an_outage(shop, command, value):
    shop.redis.execute_command(command, f"{shop.name}:settings", value)
    with Store(load(shop.settings)) as store, pytest.raises(InputError, match="another program's keys"):
        store.claim("topic")
