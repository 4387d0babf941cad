"""Faults in which Kafka forgets: compaction of the output topics, and retention or loss of the input."""

from contextlib import closing, contextmanager, suppress

from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from stream_miner.settings import load
from stream_miner.store.store import Store
from tests import audit
from tests.chaos.archive import Loss
from tests.chaos.listeners import first_update
from tests.chaos.service import NEVER_MS, create_input
from tests.deployment import START
from tests.servers import wait_until


def compact_outputs(run):
    """Only closed segments are compacted, so the archive and the listeners can have all of them first."""
    shop = run.shop
    _configure_outputs(shop, "segment.ms", 1)
    run.wait_for_fresh_update()
    run.wait_for_fresh_update()
    _configure_outputs(shop, "segment.ms", NEVER_MS)
    run.wait_for_fresh_update()
    last, _ = run.archive.updates()[-1]
    run.service.wait_until(lambda: run.listeners_have(last))
    oldest = {topic: _offsets(shop, topic) for topic in (shop.output, f"{shop.output}.windows")}
    _configure_outputs(shop, "min.compaction.lag.ms", 0)
    run.service.wait_until(lambda: all(held - _offsets(shop, topic) for topic, held in oldest.items()))
    _configure_outputs(shop, "min.compaction.lag.ms", NEVER_MS)
    run.first_updates.append(first_update(shop))
    # With no rules in Redis, the next miner has only the compacted topics to go by.
    shop.redis.delete(f"{shop.name}:current")


def _offsets(shop, topic):
    return {record.offset() for record in audit.read_topic(shop.kafka, topic)}


def _configure_outputs(shop, name, value):
    entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
    topics = shop.output, f"{shop.output}.windows"
    resources = [ConfigResource("topic", topic, incremental_configs=[entry]) for topic in topics]
    for altered in shop.admin.incremental_alter_configs(resources).values():
        altered.result(60)

    def broker_has_it():
        described = shop.admin.describe_configs([ConfigResource("topic", topic) for topic in topics])
        return all(configs.result(60)[name].value == str(value) for configs in described.values())

    wait_until(broker_has_it)


def delete_input(run, wipe_redis):
    """While no worker runs, so that what is lost is known exactly."""
    shop, workers = run.shop, len(run.workers.running)
    run.workers.stop(*run.workers.running)
    with Store(load({"redis": shop.settings["redis"], "name": shop.name})) as store:
        stored = {partition: store.batches(partition).head().next_offset for partition in run.traffic.ends}
    last = shop.summaries()[-1]
    version, was_full = last["version"], last["baskets"] == shop.settings["window"]
    # A rebuild is left with the end of its window.
    cuts = {p: max(1, offset - 20) if wipe_redis else offset + 10 for p, offset in stored.items()}

    def is_archived():
        reached = {
            partition for _, partition, offset, *_ in run.archive.events() if offset > cuts[partition] + 10
        }
        return reached == cuts.keys()

    run.service.wait_until(is_archived)
    wanted = [TopicPartition(shop.input, partition, cut) for partition, cut in cuts.items()]
    for deleted in shop.admin.delete_records(wanted).values():
        deleted.result(60)
    if wipe_redis:
        shop.redis.flushall()
    lost = {partition: range(0 if wipe_redis else stored[partition], cut) for partition, cut in cuts.items()}
    floor_us = audit.microseconds(last["window_start"]) if was_full else 0
    run.archive.losses.append(Loss(version, lost, floor_us))
    run.deleted_unread |= {(p, offset) for p, cut in cuts.items() for offset in range(stored[p], cut)}
    started = [run.workers.start() for _ in range(workers)]
    run.wait_for_fresh_update()
    # Another fault before then would blur which events an incomplete window can have.
    run.service.wait_until(lambda: run.summaries.last()["complete"])
    # Skipping a backlog may pass over every window that the loss touched. The audit checks the others.
    if not shop.settings["skip_backlog"]:
        assert any(not summary["complete"] for summary in shop.summaries() if summary["version"] > version)
    assert "were deleted unread" in "".join(map(run.workers.log, started))


@contextmanager
def input_made_again(run):
    """Under running workers, once the traffic has ended and been audited. New traffic flows in the block."""
    shop, last, malformed = run.shop, run.summaries.last(), run.traffic.malformed
    shop.admin.delete_topics([shop.input])[shop.input].result(60)
    # A worker may be first to create it.
    with suppress(KafkaException):
        create_input(shop)
    run.archive.forget_input(last)
    next_second = audit.microseconds(last["window_end"]) // 10**6 - START
    with closing(type(run.traffic)(shop, run.seed + 1, next_second)) as run.traffic:
        run.traffic.malformed |= malformed
        run.service.wait_until(lambda: run.summaries.last()["input_topic_id"] != last["input_topic_id"])
        run.service.wait_until(lambda: run.summaries.last()["complete"])
        assert "made again" in "".join(map(run.workers.log, run.workers.running))
        run.fired["the input made again"] += 1
        yield
