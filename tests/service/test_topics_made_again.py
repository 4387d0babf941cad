"""Topics that are deleted and made again under a running daemon, or that have lost their end."""

import json
import os
import signal
from contextlib import contextmanager

import pytest

from stream_miner import subscribe
from tests import audit, oracle
from tests.deployment import event
from tests.servers import wait_until


def make_again(shop, topic, **configs):
    shop.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in shop.admin.list_topics(timeout=30).topics)
    shop.create(topic, **configs)


@contextmanager
def frozen(daemon):
    """So that it never finds the topic missing."""
    os.killpg(daemon.pid, signal.SIGSTOP)
    yield
    os.killpg(daemon.pid, signal.SIGCONT)


def test_a_new_input_topic_starts_afresh_and_says_so(shop):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 9)
    daemon, probes = shop.start_with_probes()
    probes.wait_for({"window_baskets": 9})
    with frozen(daemon):
        make_again(shop, shop.input)
        shop.send([event(2, "cd")] * 5)
    probes.wait_for({"new_input_topics_total": 1, "window_complete": 0, "window_baskets": 5})
    assert "made again" in daemon.log()
    assert shop.current_rules() == oracle.rules(["cd"] * 5, 5, 0)
    assert [summary["complete"] for summary in shop.summaries()] == [True, False]
    shop.stop(daemon)


def test_a_standby_that_outlives_the_input_topic_takes_over_the_new_one(shop):
    shop.create(shop.input)
    miner = shop.start()
    wait_until(lambda: "mining" in miner.log())
    standby = shop.start("run", "--role=mine")
    wait_until(lambda: "standing by" in standby.log())
    with frozen(miner):
        make_again(shop, shop.input)
    shop.send([event(1, "ab")] * 5)
    shop.wait_for_offsets(5)
    shop.stop(miner)
    shop.start("run", "--role=ingest")
    shop.send([event(2, "ab")])
    shop.wait_for_offsets(6)
    assert all(summary["complete"] for summary in shop.audit())
    assert "the input is a new topic" not in standby.log()


def test_a_new_rules_topic_gets_every_rule_and_subscribers_go_on(shop):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 5 + [event(1, "z", f"order-{number}") for number in range(5)])
    daemon = shop.start()
    shop.wait_for_offsets(10)
    updates = subscribe(kafka=shop.kafka, output_topic=shop.output)
    next(updates)
    with frozen(daemon):
        make_again(shop, shop.output, cleanup_policy="compact")
        # Edits, so that the standing rules keep their counts.
        shop.send(event(2, "xyz", f"order-{number}") for number in range(5))
    version = shop.wait_for_offsets(15)["version"]
    expected = oracle.rules(["ab", "xyz"] * 5, 5, 0.1)
    assert shop.current_rules() == shop.current_rules(committed=False) == expected
    assert oracle.as_integers(next(each for each in updates if each.version == version).rules) == expected
    shop.stop(daemon)


def test_a_rules_topic_that_is_deleted_while_the_stream_is_quiet_is_made_again_and_filled(shop):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 5)
    daemon = shop.start()
    version = shop.wait_for_offsets(5)["version"]
    shop.admin.delete_topics([shop.output])[shop.output].result()
    shop.wait_for_summary(lambda summary: summary["version"] > version)
    assert shop.current_rules() == oracle.rules(["ab"] * 5, 5, 0.1)
    shop.stop(daemon)


def test_a_subscriber_follows_new_output_topics_that_are_shorter_than_the_old(shop):
    shop.create(shop.input)
    shop.send([event(1, "abc")] * 5)
    shop.run_until_idle()
    updates = subscribe(kafka=shop.kafka, output_topic=shop.output)
    assert len(next(updates).rules) == 12
    for topic in (shop.output, f"{shop.output}.windows"):
        make_again(shop, topic, cleanup_policy="compact")
    # Two summaries, since the subscriber is past where the first will lie. Neither has as many rules.
    for _ in range(2):
        shop.send([event(1, "abc")])
        shop.run_until_idle(top=2)
    last = next(update for update in updates if update.summary.baskets == 7)
    assert oracle.as_integers(last.rules) == shop.current_rules()


@pytest.mark.parametrize("witness", ["Redis", "the last summary"])
def test_an_input_that_ends_before_what_was_read_stops_the_daemon(shop, witness):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 5)
    shop.run_until_idle()
    if witness == "Redis":
        shop.redis.hset(f"{shop.name}:batches:0", "next", 8)
    else:
        (record,) = audit.read_topic(shop.kafka, f"{shop.output}.windows")
        further = json.loads(record.value()) | {"version": 2, "offsets": {shop.input: {"0": 8}}}
        producer = shop.producer()
        producer.produce(record.topic(), json.dumps(further), key=record.key())
        producer.flush()
    assert "ends at 5, but was read up to 8: Kafka has lost data" in shop.command("run", expect=2).stderr
