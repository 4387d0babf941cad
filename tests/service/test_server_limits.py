"""Limits that a server sets, and that its client reports badly."""

import os

import pytest

from stream_miner.errors import InputError
from stream_miner.settings import STREAM_DEFAULTS, load
from stream_miner.store.store import Store
from stream_miner.topics.publisher import Publisher
from stream_miner.topics.writers import EventWriter
from tests import audit
from tests.service.test_daemon import SMALL, random_events


def test_an_update_gets_through_a_topic_that_takes_small_batches_only(shop):
    shop.settings |= SMALL
    shop.create(shop.input)
    shop.create(shop.output, cleanup_policy="compact", max_message_bytes=1_500)
    shop.send(random_events(0, 50))
    shop.run_until_idle()
    assert max(summary["added"] for summary in shop.audit()) > 50


def test_a_batch_of_events_is_split_but_one_that_is_too_large_is_refused(shop):
    shop.create(shop.input, max_message_bytes=10_000)
    events = [os.urandom(200) for _ in range(1_000)]
    with EventWriter(load(shop.settings)) as writer:
        writer.write(events)
        with pytest.raises(InputError, match="a basket is larger"):
            writer.write([os.urandom(20_000)])
    assert [record.value() for record in audit.read_topic(shop.kafka, shop.input)] == events


def test_a_transaction_timeout_past_the_brokers_is_not_taken_for_an_outage(shop):
    settings = load(shop.settings | {"kafka_option": "transaction_timeout_ms=9000000"}, STREAM_DEFAULTS)
    with Publisher(settings) as publisher, pytest.raises(InputError, match="no transaction this long"):
        publisher.take_over(None)


def test_another_programs_key_is_not_taken_for_an_outage(shop):
    shop.redis.lpush(f"{shop.name}:settings", "theirs")
    with Store(load(shop.settings)) as store, pytest.raises(InputError, match="another program's keys"):
        store.claim("topic")
