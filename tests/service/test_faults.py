"""Crashes, outages and awkward logs, one at a time."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing

import kafka
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from stream_miner import subscribe
from stream_miner.errors import InputError
from stream_miner.local.stack import Stack
from stream_miner.settings import load
from stream_miner.topics.admin import Admin
from stream_miner.topics.election import Election
from tests import audit, oracle
from tests.deployment import Deployment, event
from tests.servers import wait_until
from tests.service.test_daemon import SMALL, random_events


def finish_and_check(shop, window_end):
    """Every update is right, and all who listen end with the same rules."""
    wait_until(lambda: shop.summaries()[-1]["window_end"] >= window_end)
    shop.audit()
    assert shop.current_rules(committed=False) == shop.current_rules()
    wait_until(lambda: audit.integers(shop.json("rules")) == shop.current_rules())


def test_a_standby_takes_over_from_a_killed_miner_and_from_a_frozen_one(shop):
    shop.create(shop.input, 3)
    shop.settings |= SMALL
    first = shop.start()
    shop.send(random_events(0, 100), partitions=(0, 1, 2))
    shop.wait_for_offsets(100)
    second = shop.start()
    wait_until(lambda: "standing by" in second.log())
    os.killpg(first.pid, signal.SIGSTOP)
    shop.send(random_events(1, 100, 100), partitions=(0, 1, 2))
    shop.wait_for_offsets(200)
    os.killpg(first.pid, signal.SIGCONT)
    shop.send(random_events(2, 100, 200), partitions=(0, 1, 2))
    wait_until(lambda: "standing by" in first.log())
    second.kill()
    shop.send(random_events(3, 100, 300), partitions=(0, 1, 2))
    shop.wait_for_offsets(400)
    finish_and_check(shop, "2020-01-01T00:06:40Z")
    shop.stop(first)


def test_an_aborted_update_is_repaired_and_its_version_is_spent(shop):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 5)
    shop.run_until_idle()
    right = shop.current_rules()
    crashed = shop.producer(**{"transactional.id": shop.name})
    crashed.init_transactions()
    crashed.begin_transaction()
    (_, template) = audit.read_topic(shop.kafka, shop.output)
    phantom = json.loads(template.value()) | {"antecedent": ["x"], "consequent": ["y"], "version": 2}
    crashed.produce(
        shop.output, json.dumps(phantom), key=b'{"segment":null,"antecedent":["x"],"consequent":["y"]}'
    )
    crashed.produce(shop.output, None, key=template.key())
    crashed.flush()
    assert shop.current_rules(committed=False) != right
    shop.run_until_idle()
    assert shop.current_rules(committed=False) == shop.current_rules() == right
    assert [summary["version"] for summary in shop.audit()] == [1, 3]


def test_a_transaction_that_the_broker_left_open_is_aborted(tmp_path):
    """Records that the coordinator never heard of hang just as those whose marker it skipped."""
    with Stack(free_ports=True) as stack, closing(Deployment(stack, tmp_path)) as shop:
        shop.create(shop.input)
        shop.send([event(1, "ab")] * 5)
        shop.run_until_idle()
        right, (_, template) = shop.current_rules(), audit.read_topic(shop.kafka, shop.output)
        name = "transaction.partition.verification.enable"
        unverified = ConfigEntry(name, "false", incremental_operation=AlterConfigOpType.SET)
        broker = ConfigResource("broker", "1", incremental_configs=[unverified])
        shop.admin.incremental_alter_configs([broker])[broker].result(60)
        wait_until(lambda: shop.admin.describe_configs([broker])[broker].result(60)[name].value == "false")
        lost = kafka.KafkaProducer(bootstrap_servers=shop.kafka, transactional_id=shop.name)
        lost.init_transactions()
        lost.begin_transaction()
        lost._transaction_manager._partitions_in_transaction.add(kafka.TopicPartition(shop.output, 0))
        lost.send(shop.output, None, template.key(), partition=0).get(60)
        lost.close()
        assert shop.current_rules(committed=False) != right
        assert "left a transaction open" in shop.run_until_idle().stderr
        assert shop.current_rules(committed=False) == shop.current_rules() == right
        assert [summary["version"] for summary in shop.audit()] == [1, 2]


def test_readers_get_past_compaction_and_the_markers_it_empties(shop):
    quick = {"segment_ms": 50, "delete_retention_ms": 1, "min_cleanable_dirty_ratio": 0}
    shop.create(shop.input)
    shop.create(shop.output, cleanup_policy="compact", **quick)
    shop.create(f"{shop.output}.windows", cleanup_policy="compact", **quick)
    daemon, rounds = shop.start(min_count=1), iter(range(1, 1000))

    def publish_once_more():
        number = next(rounds)
        shop.send([event(1, ["a", f"b{number}"], "the order")])
        shop.wait_for_offsets(number)
        return number

    publish_once_more()
    # The cleaner leaves an empty batch for the marker that fenced a producer.
    other = shop.producer(**{"transactional.id": f"{shop.name}-other"})
    other.init_transactions()
    other.begin_transaction()
    other.produce(shop.output, None, key=b'{"segment":null,"antecedent":["x"],"consequent":["y"]}')
    other.flush()
    shop.producer(**{"transactional.id": f"{shop.name}-other"}).init_transactions()
    wait_until(lambda: publish_once_more() and has_emptied_marker(shop))
    last = publish_once_more()
    shop.stop(daemon)

    current = next(subscribe(kafka=shop.kafka, output_topic=shop.output))
    assert oracle.as_integers(current.rules) == oracle.rules([["a", f"b{last}"]], 1, 0)
    shop.send([event(2, "cd")])
    shop.run_until_idle(min_count=1)
    assert shop.current_rules() == oracle.rules([["a", f"b{last}"], "cd"], 1, 0)


def has_emptied_marker(shop):
    """Whether kafka-python, as it comes, fails on the rules topic."""
    reader = f"""
import kafka
topic = kafka.TopicPartition({shop.output!r}, 0)
consumer = kafka.KafkaConsumer(bootstrap_servers={shop.kafka!r}, isolation_level="read_committed")
consumer.assign([topic])
consumer.seek(topic, 0)
end = consumer.end_offsets([topic])[topic]
while consumer.position(topic) < end:
    consumer.poll(100)
"""
    return (
        "RuntimeError"
        in subprocess.run([sys.executable, "-c", reader], capture_output=True, text=True).stderr
    )


def test_a_header_that_is_not_text_stops_nothing(shop):
    shop.create(shop.input)

    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    with kafka.KafkaProducer(bootstrap_servers=shop.kafka) as producer:
        producer.send(shop.input, b'["a", "b"]', headers=[(Latin1("café"), b"1")]).get(30)
        producer.send(shop.input, b'["a", "c"]').get(30)
    shop.run_until_idle()
    assert shop.json("count", "a")[0]["count"] == 2


def test_new_partitions_are_picked_up_while_workers_come_and_go(shop):
    shop.create(shop.input, 1)
    shop.settings |= SMALL
    workers = [shop.start(), shop.start("run", "--role=ingest")]
    shop.send(random_events(0, 50))
    shop.wait_for_offsets(50)
    shop.admin.create_partitions([NewPartitions(shop.input, 3)])[shop.input].result()
    shop.send(random_events(1, 60, 50), partitions=(0, 1, 2))
    shop.wait_for_offsets(110)
    shop.stop(workers.pop())
    shop.send(random_events(2, 60, 110), partitions=(0, 1, 2))
    shop.wait_for_offsets(170)
    finish_and_check(shop, "2020-01-01T00:03:00Z")


def test_a_standby_takes_over_partitions_that_came_while_it_waited(shop):
    shop.create(shop.input, 1)
    shop.settings |= SMALL
    miner = shop.start()
    wait_until(lambda: "mining" in miner.log())
    standby = shop.start()
    wait_until(lambda: "standing by" in standby.log())
    shop.admin.create_partitions([NewPartitions(shop.input, 2)])[shop.input].result()
    shop.send(random_events(0, 50), partitions=(0, 1))
    shop.wait_for_offsets(50)
    shop.stop(miner)
    shop.send(random_events(1, 50, 50), partitions=(0, 1))
    wait_until(lambda: "resuming" in standby.log() or standby.poll() is not None)
    assert standby.poll() is None
    shop.wait_for_offsets(100)
    finish_and_check(shop, "2020-01-01T00:01:40Z")


def test_input_that_retention_deleted_is_reported(shop):
    shop.create(shop.input)
    shop.send([event(second, "ab") for second in range(200)])
    (deleted,) = shop.admin.delete_records([TopicPartition(shop.input, 0, 50)]).values()
    deleted.result()
    daemon, probes = shop.start_with_probes(**SMALL)
    probes.wait_for({"lost_offsets_total": 50, "accepted_events_total": 150})
    shop.wait_for_summary(lambda summary: summary["window_start"] == "2020-01-01T00:01:00Z")
    assert "offsets 0 to 49 were deleted unread" in daemon.log()
    complete = {summary["window_start"]: summary["complete"] for summary in shop.audit()}
    assert (complete["2020-01-01T00:00:40Z"], complete["2020-01-01T00:01:00Z"]) == (False, True)


def test_a_window_by_count_that_retention_cut_short_is_published_as_incomplete(shop):
    shop.create(shop.input)
    shop.send([event(second, "ab") for second in range(100)])
    shop.run_until_idle(window=100, slide=50, skip_backlog=False)
    (deleted,) = shop.admin.delete_records([TopicPartition(shop.input, 0, 90)]).values()
    deleted.result()
    shop.command("reset", "--yes")
    shop.run_until_idle(window=100, slide=50)
    assert [(each["baskets"], each["complete"]) for each in shop.summaries()] == [
        (50, True),
        (100, True),
        (10, False),
    ]


def test_a_record_time_in_the_wrong_unit_is_rejected(shop):
    shop.create(shop.input, message_timestamp_after_max_ms=2**63 - 1)
    producer = shop.producer()
    producer.produce(shop.input, b'["a"]', timestamp=1_800_000_000_000_000)
    producer.flush()
    assert "usable time" in shop.run_until_idle().stderr


def test_a_missing_key_or_batch_is_rebuilt(shop):
    shop.create(shop.input)
    batches = f"{shop.name}:batches:0"
    for second in (1, 2):
        shop.send([event(second, "ab")] * 5)
        shop.run_until_idle()
    assert shop.redis.hdel(batches, 0)
    daemon = shop.start()
    wait_until(lambda: "resuming" in daemon.log())
    assert "lacks a batch" in daemon.log()
    for key in shop.redis_keys():
        shop.redis.delete(key)
        wait_until(lambda: len(shop.redis_keys()) == 3)
    shop.send([event(3, "ab")])
    shop.wait_for_offsets(11)
    assert [summary["baskets"] for summary in shop.audit()] == [5, 10, 11]


def test_a_rollback_of_redis_that_no_event_follows_is_made_good(shop):
    shop.create(shop.input)
    batches, current = f"{shop.name}:batches:0", f"{shop.name}:current"
    daemon = shop.start()

    def redis_has(events, version):
        stored = [*shop.redis.hmget(batches, "next", "cursor"), shop.redis.hget(current, "version")]
        return stored == [b"%d" % number for number in (events, events, version)]

    def publish(items, events):
        shop.send([event(1, items)] * 5)
        version = shop.wait_for_offsets(events)["version"]
        wait_until(lambda: redis_has(events, version))
        return version

    publish("ab", 5)
    snapshot = {key: shop.redis.dump(key) for key in (batches, current)}
    version = publish("ac", 10)
    # In a Cluster, each key can go back alone.
    for keys in ([batches, current], [batches], [current]):
        with shop.redis.pipeline() as at_once:
            for key in keys:
                at_once.restore(key, 0, snapshot[key], replace=True)
            at_once.execute()
        wait_until(lambda: redis_has(10, version))
    assert audit.integers(shop.json("rules")) == oracle.rules(["ab", "ac"] * 5, 5, 0.1)
    assert shop.summaries()[-1]["version"] == version
    publish("bc", 15)
    assert shop.audit()[-1]["baskets"] == 15
    shop.stop(daemon)


def test_workers_that_disagree_are_refused(shop):
    shop.create(shop.input)
    shop.send([event(1, "ab")] * 5)
    daemon = shop.start()
    shop.wait_for_offsets(5)
    others = [shop.start(min_count=2), shop.start(name=f"{shop.name}-other")]
    for other in others:
        assert other.wait(60) == 2
        assert "another name or with other settings" in other.log()
    shop.stop(daemon)
    assert f"rules of miner {shop.name}" in shop.command("run", name=f"{shop.name}-other", expect=2).stderr
    assert len(shop.summaries()) == 1


def test_a_miner_that_is_busy_for_longer_than_a_session_keeps_its_place(shop):
    with Admin(settings := load(shop.settings)) as admin:
        admin.ensure_outputs()
    with Election(settings) as busy:
        assert busy.won.wait(60)
        # It gives up only when the first has outlasted a whole session.
        with Election(load(shop.settings | {"min_count": 2})) as other, pytest.raises(InputError):
            wait_until(lambda: other.check() or other.won.is_set())
        busy.check()


def test_a_restart_remembers_what_min_change_left_unwritten(shop):
    shop.create(shop.input)
    shop.settings |= {"min_change": 0.1}
    shop.send([event(1, "ab")] * 50 + [event(1, "c")] * 50)
    for _ in range(3):
        shop.run_until_idle()
        shop.send([event(2, "c")] * 4)
    shop.run_until_idle()
    assert [summary["updated"] for summary in shop.summaries()] == [0, 0, 0, 2]
    shop.run_until_idle(output_format="msgpack")
    assert all(record.value()[0] != ord("{") for record in audit.read_topic(shop.kafka, shop.output)[-2:])


@pytest.mark.parametrize(("partitions", "policy"), [(1, "delete"), (2, "compact"), (1, "compact,delete")])
def test_an_unfit_output_topic_is_refused(shop, partitions, policy):
    shop.create(shop.output, partitions, cleanup_policy=policy)
    assert "needs compact and one" in shop.command("run", expect=2).stderr


def test_it_waits_out_a_restart_of_either_server(tmp_path):
    with Stack(tmp_path / "data", free_ports=True) as stack:
        shop = Deployment(stack, tmp_path)
        try:
            shop.create(shop.input, 2)
            daemon, probes = shop.start_with_probes(**SMALL)
            shop.send(random_events(0, 100), partitions=(0, 1))
            shop.wait_for_offsets(100)
            probes.wait_for({"ready": 1})
            stack.redis_server.kill()
            shop.send(random_events(1, 100, 100), partitions=(0, 1))
            wait_until(lambda: "Redis is unavailable" in daemon.log())
            probes.wait_for({"alive": 1, "ready": 0, ("server_up", "redis"): 0, ("server_up", "kafka"): 1})
            stack.redis_server.start()
            shop.wait_for_offsets(200)
            stack.kafka_server.kill()
            probes.wait_for({("server_up", "kafka"): 0, ("server_up", "redis"): 1})
            assert (probes.says("/healthz"), probes.says("/readyz")) == ("ok", "Kafka does not answer")
            stack.kafka_server.start()
            shop.send(random_events(2, 100, 200), partitions=(0, 1))
            shop.wait_for_offsets(300)
            finish_and_check(shop, "2020-01-01T00:05:00Z")
            assert probes.wait_for({"ready": 1})["restarts_total", "ingest"] > 0
            shop.stop(daemon)
        finally:
            shop.close()
