"""State that a release stored must open in every later one. Add a file for each format, and change none."""

import base64
import json
import time
from itertools import groupby
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from stream_miner import subscribe
from stream_miner.settings import load
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin
from tests import audit, oracle
from tests.deployment import event
from tests.servers import wait_until

SAVED = Path(__file__).with_name("saved")
BASKETS = ["abc", "abc", "abd", "cd", "é", ""]


def restore_redis(shop, keys, renamed=lambda value: value):
    for key, value in keys.items():
        if isinstance(value, dict):
            fields = {name: renamed(base64.b64decode(each)) for name, each in value.items()}
            shop.redis.hset(f"{shop.name}:{key}", mapping=fields)
        else:
            shop.redis.set(f"{shop.name}:{key}", renamed(base64.b64decode(value)))


def restore_deployment(shop, name):
    """All that a released daemon left in Kafka and Redis, at the same offsets. Gives its last summary."""
    saved = json.loads((SAVED / "deployments" / f"{name}.json").read_text())
    shop.name, shop.input, shop.output = name, f"{name}-baskets", f"{name}-rules"
    shop.settings |= {"name": name, "input_topic": shop.input, "output_topic": shop.output} | saved[
        "settings"
    ]
    shop.create(shop.input, 2, message_timestamp_after_max_ms=2**63 - 1, retention_ms=-1)
    producer = shop.producer()
    for partition, _, written_ms, value in saved["input"]:
        producer.produce(shop.input, value, partition=partition, timestamp=written_ms)
    producer.flush()
    last = json.loads(saved["summaries"][-1][-1])
    with Admin(load(shop.settings)) as admin:
        # A topic's id cannot be chosen, so it is the one thing that is changed.
        ids = last["input_topic_id"].encode(), admin.ensure_input().id.encode()
        admin.ensure_outputs()
    producer = shop.producer(**{"transactional.id": name})
    producer.init_transactions()
    for topic, records in {shop.output: saved["rules"], f"{shop.output}.windows": saved["summaries"]}.items():
        # Each gap in the offsets is a transaction's marker.
        for _, update in groupby(enumerate(records), lambda each: each[1][0] - each[0]):
            producer.begin_transaction()
            for _, (_, key, value) in update:
                producer.produce(topic, value and value.encode().replace(*ids), key=key)
            producer.commit_transaction()
        wait_until(
            lambda topic=topic, records=records: len(audit.read_topic(shop.kafka, topic)) == len(records)
        )
        assert [each.offset() for each in audit.read_topic(shop.kafka, topic)] == [
            each[0] for each in records
        ]
    restore_redis(shop, saved["redis"], lambda value: value.replace(*ids))
    return last


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.json")), ids=lambda file: file.stem)
def test_redis_state_of_an_earlier_release_opens(shop, file):
    restore_redis(shop, json.loads(file.read_text()))
    assert audit.integers(shop.json("rules")) == oracle.rules(BASKETS, 2, 0.1)
    for items in ("a", "ab", "abc", "ad", "abd", "é"):
        assert shop.json("count", *items)[0]["count"] == sum(set(items) <= set(basket) for basket in BASKETS)
    assert shop.json("count", "e\N{COMBINING ACUTE ACCENT}")[0]["count"] == 1
    with Store(load(shop.settings | {"input_topic": "saved-baskets"})) as store:
        keys = shop.redis_keys()
        store.claim(store.current.summary().input_topic_id)
        assert (store.batches(0).drop_if_damaged(), shop.redis_keys()) == (False, keys)


@pytest.mark.parametrize(("name", "last_baskets"), [("format-1-by-time", None), ("format-1-by-count", 8)])
def test_a_deployment_of_an_earlier_release_goes_on_where_it_was(shop, name, last_baskets):
    last = restore_deployment(shop, name)
    rules = shop.current_rules()
    assert len(rules) == 4
    assert audit.integers(shop.json("rules")) == rules
    assert oracle.as_integers(next(subscribe(kafka=shop.kafka, output_topic=shop.output)).rules) == rules
    # The events are gone from Kafka, so only the stored batches can give the next windows.
    ends = [TopicPartition(shop.input, int(each), end) for each, end in last["offsets"][shop.input].items()]
    events = audit.accepted_events(shop.kafka, shop.input)
    for deleted in shop.admin.delete_records(ends).values():
        deleted.result()
    shop.run_until_idle()
    assert shop.summaries()[-1]["version"] == last["version"]
    shop.send([event(56, "ab"), event(61, "ac")])
    shop.run_until_idle()
    *_, (summary, rules) = audit.updates(shop.kafka, shop.output)
    assert (summary["version"] > last["version"], summary["complete"]) == (True, True)
    audit.check_update(
        events + audit.accepted_events(shop.kafka, shop.input), summary, rules, 0.1, last_baskets
    )
    assert min(rule["since"] for rule in rules.values()) < last["window_end"]


def test_a_deployment_that_five_orders_from_the_future_left_stuck_publishes_the_present_window(shop):
    last = restore_deployment(shop, "format-1-stuck-in-the-future")
    assert (last["window_end"], shop.current_rules()) == ("2100-01-02T00:00:00Z", {})
    shop.send([{"timestamp": time.time(), "items": ["c", "d"]}] * 5)
    assert "which is in the future: rebuilding" in shop.run_until_idle().stderr
    *_, (summary, rules) = audit.updates(shop.kafka, shop.output)
    audit.check_update(audit.accepted_events(shop.kafka, shop.input), summary, rules, 0.1)
    assert summary["version"] > last["version"]
    assert shop.current_rules() == audit.integers(shop.json("rules")) == oracle.rules(["cd"] * 5, 2, 0)
    assert "rebuilding" not in shop.run_until_idle().stderr
