"""The daemon on a real Kafka and a real Redis."""

import json
import random
import subprocess
import sys
import time
from itertools import islice

import msgpack
import pytest

from stream_miner import subscribe
from tests import audit, oracle
from tests.deployment import START, event
from tests.servers import wait_until

DAY = 86_400
SMALL = {"window": "60s", "slide": "20s", "grace": "0s", "min_count": 2, "skip_backlog": False}


def random_events(seed, size, first_second=0):
    chance = random.Random(seed)
    baskets = oracle.random_baskets(chance, size, 10)
    return [
        event(first_second + n, basket, f"order-{first_second + n - chance.randint(0, 3)}")
        for n, basket in enumerate(baskets)
    ]


def test_the_records_of_five_shoppers(shop):
    shop.create(shop.input, 2)
    shop.settings |= {"min_support": 0.4, "min_confidence": 0.6}
    baskets = [
        "bread milk",
        "bread diaper beer eggs",
        "milk diaper beer coke",
        "bread milk diaper beer",
        "bread milk diaper coke",
    ]
    shop.send([event(1, basket.split()) for basket in baskets], partitions=(0, 1))
    shop.run_until_idle()

    window = {"window_start": "2019-12-25T00:05:00Z", "window_end": "2020-01-01T00:05:00Z"}
    records = {record.key(): record for record in audit.read_topic(shop.kafka, shop.output)}
    value = json.loads(
        records[b'{"segment":null,"antecedent":["diaper","milk"],"consequent":["beer"]}'].value()
    )
    assert value == {
        "segment": None,
        "antecedent": ["diaper", "milk"],
        "consequent": ["beer"],
        "change": "added",
        "version": 1,
        "baskets": 5,
        "count": 2,
        "antecedent_count": 3,
        "consequent_count": 3,
        **window,
        "support": 0.4,
        "confidence": 2 / 3,
        "lift": 10 / 9,
        "interest": 1 / 15,
        "leverage": 0.04,
        "conviction": 1.2,
        "zhangs_metric": 0.25,
        "jaccard": 0.5,
        "certainty": 1 / 6,
        "kulczynski": 2 / 3,
        "since": window["window_end"],
    }
    (record,) = audit.read_topic(shop.kafka, f"{shop.output}.windows")
    expected = {
        "version": 1,
        "segment": None,
        "final": False,
        "baskets": 5,
        "min_count": 2,
        "rules": 27,
        **window,
        "added": 27,
        "updated": 0,
        "removed": 0,
        "too_late": 0,
        "max_length": 4,
        "complete": True,
        "offsets": {shop.input: {"0": 3, "1": 2}},
        "last_offset": 26,
    }
    assert record.key() == b'{"segment":null}'
    assert json.loads(record.value()).items() >= expected.items()

    assert audit.integers(shop.json("rules")) == shop.current_rules()
    # An item, a frequent pair, a candidate, and then three that only the baskets can answer.
    for items, count in {
        "eggs": 1,
        "beer milk": 2,
        "beer bread milk": 1,
        "beer eggs": 1,
        "coke eggs": 0,
        "tea": 0,
    }.items():
        assert shop.json("count", *items.split())[0]["count"] == count
    (status,) = shop.json("status")
    assert (status["lag"], status["unpublished"], status["baskets"], status["rules"]) == (0, 0, 5, 27)


def test_sigterm_stops_it_and_a_restart_resumes(shop):
    shop.create(shop.input, 3)
    shop.settings |= SMALL
    shop.send(random_events(0, 150), partitions=(0, 1, 2))
    daemon = shop.start()
    shop.wait_for_summary(
        lambda summary: not summary["final"] and summary["window_end"] == "2020-01-01T00:02:40Z"
    )
    shop.stop(daemon)
    before = shop.summaries()
    shop.run_until_idle()
    assert shop.summaries() == before

    shop.send(random_events(1, 150, first_second=150), partitions=(0, 1, 2))
    shop.run_until_idle()
    summaries = shop.audit(thresholds={"min_count": 2})
    closed = [
        audit.microseconds(summary["window_end"]) // 10**6 - START
        for summary in summaries
        if summary["final"]
    ]
    assert closed == list(range(20, 300, 20))
    assert sum(summary["too_late"] for summary in summaries) == 0

    shop.run_until_idle(min_count=4)
    assert shop.audit()[-1]["min_count"] == 4
    assert audit.integers(shop.json("rules")) == shop.current_rules()


def test_a_worker_that_has_finished_waits_for_no_teardown(shop):
    program = """
import atexit, threading
from stream_miner.cli.main import main
atexit.register(threading.Event().wait)
main()
"""
    command = [sys.executable, "-c", program, "run", "--until-idle", *shop.flags()]
    assert subprocess.run(command, timeout=100).returncode == 0


def test_a_stop_that_hangs_ends_and_shows_where():
    program = """
import signal, threading
from stream_miner.daemon import processes
def stuck():
    threading.Event().wait()
processes._LONGEST_STOP_S = 0.5
processes.stop_on_signals()
signal.raise_signal(signal.SIGTERM)
stuck()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, " in stuck" in done.stderr) == (1, True)


def test_a_new_window_takes_effect_after_a_reset(shop):
    shop.create(shop.input)
    shop.send([event(second, "ab") for second in range(1001)])
    for window in ("1000s", "50s", "200s", "30"):
        shop.command("reset", "--yes")
        shop.run_until_idle(window=window, slide=10 if window == "30" else "50s", grace="0s")
    assert [summary["baskets"] for summary in shop.summaries()[-4:]] == [1001, 51, 201, 30]


def test_a_live_stream_reaches_subscribers_whole(shop):
    daemon = shop.start(**SMALL, output_format="msgpack")
    updates = subscribe(kafka=shop.kafka, output_topic=shop.output)
    wait_until(lambda: "mining" in daemon.log())
    shop.send([event(1, "ab"), event(2, "ab", "edited")])
    first = next(updates)
    assert (len(first.added), first.updated, first.removed, first.rules) == (2, [], [], first.added)

    shop.send([event(3, "cd", "edited"), event(3, "cd")])
    second = next(updates)
    assert [(rule.antecedent, rule.consequent) for rule in second.removed] == [
        (("a",), ("b",)),
        (("b",), ("a",)),
    ]
    assert oracle.as_integers(second.rules) == {
        (("c",), ("d",)): (3, 2, 2, 2),
        (("d",), ("c",)): (3, 2, 2, 2),
    }

    shop.send([event(-100, "cd"), event(4, "e")], partitions=(1,))
    third = next(updates)
    assert (len(third.updated), third.summary.too_late, third.summary.baskets) == (2, 1, 4)

    (current,) = islice(subscribe(kafka=shop.kafka, output_topic=shop.output), 1)
    assert (current.version, oracle.as_integers(current.added)) == (
        third.version,
        oracle.as_integers(third.rules),
    )
    assert [line["kind"] for line in shop.json("watch", "--once")] == ["rule", "rule", "window"]
    assert msgpack.unpackb(audit.read_topic(shop.kafka, shop.output)[0].value())["conviction"] is None
    shop.audit()
    shop.stop(daemon)


def test_bad_events_go_to_the_rejected_topic_and_the_rest_count(shop):
    shop.create(shop.input)
    bad = {
        b"{not json": "malformed",
        b"\xff\xfe": "malformed",
        b'{"id": 1}': "items",
        b'{"items": "milk"}': "items",
        b'{"items": [{"sku": 1}]}': "items[0]",
        b'{"items": [], "timestamp": "yesterday"}': "ISO 8601",
        json.dumps({"items": ["a"], "timestamp": time.time() + 7200}).encode(): "over an hour",
        json.dumps(list(range(10_001))).encode(): "10,000 items",
        b'{"x":' + b"[" * 100_000: "",
        None: "empty",
    }
    producer = shop.producer()
    for value in bad:
        producer.produce(shop.input, value, key=b"key", headers=[("trace", b"7")])
        producer.produce(shop.input, b'["a", "b"]')
    producer.produce(shop.input, None, headers=[("blank", None)])
    producer.flush()
    assert "sent 11 event(s)" in shop.run_until_idle().stderr

    assert shop.json("count", "a", "b")[0]["count"] == 10
    *rejected, all_null = audit.read_topic(shop.kafka, f"{shop.output}.rejected")
    assert [(record.key(), record.value()) for record in rejected] == [(b"key", value) for value in bad]
    for number, (record, cause) in enumerate(zip(rejected, bad.values(), strict=True)):
        headers = {name: value.decode() for name, value in record.headers()}
        assert cause in headers.pop("reason")
        assert headers == {"trace": "7", "topic": shop.input, "partition": "0", "offset": str(2 * number)}
    assert dict(all_null.headers())["offset"] == b"20"


def test_msgpack_events_in_every_compression_and_only_committed_ones(shop):
    shop.create(shop.input)
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        shop.send(
            [msgpack.packb(event(1, ["a", codec, 7]))] * 50, **{"compression.type": codec, "linger.ms": 50}
        )
    producer = shop.producer(**{"transactional.id": f"{shop.name}-till"})
    producer.init_transactions()
    for end in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(shop.input, msgpack.packb(event(2, "a")))
        producer.flush()
        end()
    shop.run_until_idle(input_format="msgpack")
    assert shop.audit()[-1]["baskets"] == 201


def test_three_idle_partitions_then_months_of_which_one_arrives_first(shop):
    shop.create(shop.input, 3)
    daemon = shop.start(window="7d", slide="7d", min_count=2, skip_backlog=False)
    shop.send([event(0, "ab")])
    shop.wait_for_offsets(1)
    months = [event(hour * 3600, "ab") for hour in range(1, 90 * 24)]
    shop.send(months, partitions=(0,))
    shop.send(months * 2, partitions=(1,) * len(months) + (2,) * len(months))
    shop.wait_for_summary(lambda summary: not summary["final"] and summary["window_end"] > "2020-03-30")
    shop.stop(daemon)
    summaries = shop.audit()
    assert sum(summary["too_late"] for summary in summaries) == 0
    assert [summary["baskets"] for summary in summaries if summary["final"]][1:] == [3 * 7 * 24] * 12


def test_an_event_with_no_time_does_not_harm_a_replay_of_old_ones(shop):
    shop.create(shop.input)
    events = [event(hour * 3600, "ab") for hour in range(96)]
    shop.send([*events[:30], ["x", "y"], *events[30:]])
    shop.run_until_idle(window="1d", slide="1d", skip_backlog=False)
    assert [(summary["baskets"], summary["too_late"]) for summary in shop.audit()] == [(24, 0)] * 3 + [
        (48, 0)
    ]


def test_a_partition_of_refused_events_holds_no_window_back(shop):
    shop.create(shop.input, 2)
    daemon, producer, seconds = shop.start(**SMALL), shop.producer(), iter(range(10**6))

    def closed_amid_traffic():
        producer.produce(shop.input, b"noise", partition=0)
        producer.produce(shop.input, json.dumps(event(next(seconds), "ab")), partition=1)
        producer.flush()
        return daemon.log().count("version") > daemon.log().count("provisional") + 1

    wait_until(closed_amid_traffic)
    shop.stop(daemon)
    shop.audit()


@pytest.mark.parametrize("window", [{}, {"window": 50, "slide": 20}], ids=["time", "count"])
def test_after_a_wipe_the_next_update_is_for_the_current_window(shop, window):
    shop.create(shop.input, 2)
    shop.settings |= SMALL | window
    shop.send(random_events(2, 400), partitions=(0, 1))
    shop.run_until_idle()
    before = shop.summaries()
    daemon = shop.start()
    wait_until(lambda: "resuming" in daemon.log())
    shop.command("reset", "--yes")
    shop.send([event(399, "ab")])
    shop.wait_for_offsets(401)
    shop.stop(daemon)
    (update,) = shop.audit(last=window.get("window"))[len(before) :]
    assert update["version"] == before[-1]["version"] + 1
    assert update["window_start"] >= before[-1]["window_start"]
    assert audit.integers(shop.json("rules")) == shop.current_rules()


def test_reset_asks_first_and_can_republish(shop):
    shop.create(shop.input)
    shop.settings |= SMALL
    shop.send(random_events(3, 100))
    shop.run_until_idle()
    first = shop.summaries()
    shop.command("reset", input="n\n", expect=1)
    assert "run `stream-miner reset`" in shop.command("run", window="2m", expect=2).stderr
    shop.command("reset", input="y\n")
    assert shop.redis_keys() == []
    shop.command("reset", "--yes", "--republish")
    shop.run_until_idle(skip_backlog=True)
    assert [summary["window_end"] for summary in shop.audit()] == [
        summary["window_end"] for summary in first
    ] * 2


def test_by_default_a_backlog_gives_the_newest_window_and_leaves_little_in_redis(shop):
    shop.create(shop.input, 3)
    shop.send(
        [event(second, [f"item-{second // 1000}", "bag"]) for second in range(150_000)], partitions=(0, 1, 2)
    )
    shop.command("run", "--until-idle", window="1h", slide="1m")
    assert [(summary["final"], summary["baskets"]) for summary in shop.audit()] == [
        (True, 3600),
        (False, 3660),
    ]
    stored = b"".join(
        value for key in shop.redis_keys() if b"settings" not in key for value in shop.redis.hvals(key)
    )
    assert b"item-149" in stored
    assert b"item-10\xa8" not in stored


def test_roles_run_apart_and_small_batches_are_merged(shop):
    shop.create(shop.input)
    ingest, producer = shop.start("run", "--role=ingest"), shop.producer()
    for offset in range(40):
        producer.produce(shop.input, json.dumps(event(offset, ["a", "b", offset % 7])))
        producer.flush()
        wait_until(lambda: shop.redis.hget(f"{shop.name}:batches:0", "next") == b"%d" % (offset + 1))  # noqa: B023
    shop.stop(ingest)
    shop.command("run", "--role=mine", "--until-idle")
    assert shop.audit()[-1]["baskets"] == 40
    assert shop.json("status")[0]["batches"] == 2 + 8
    assert shop.json("count", "a", "b", "6", "5")[0]["count"] == 0
    shop.command("run", "--role=mine", "--until-idle", min_count=6)
    assert shop.audit()[-1]["min_count"] == 6
