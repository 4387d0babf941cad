"""Wrong, slow, sparse and blocked partitions, and what the daemon and its monitoring make of them."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from stream_miner.settings import DAEMON_DEFAULTS, load
from stream_miner.topics import input_ends
from stream_miner.topics.admin import Admin
from stream_miner.topics.election import Election
from stream_miner.topics.input_ends import InputEnds
from tests import audit, oracle
from tests.chaos.background import Background
from tests.deployment import event
from tests.servers import wait_until

DAY = 86_400
YEAR = 365 * DAY
QUICK = {"window": "10s", "slide": "2s", "grace": "0s", "min_count": 1}
# As on Kafka 3, which takes records from the future.
ANY_RECORD_TIME = {"message_timestamp_after_max_ms": 2**63 - 1, "retention_ms": -1}


def send(producer, shop, items, partition=0, ahead_s=0, written_ahead_s=0):
    now = time.time()
    value = json.dumps({"timestamp": now + ahead_s, "items": list(items)})
    producer.produce(shop.input, value, partition=partition, timestamp=int((now + written_ahead_s) * 1000))
    producer.flush(60)


class Trade(Background):
    """Calls `sell(producer, turn)` again and again."""

    def __init__(self, shop, sell, every_s=0.1):
        self._producer, self._sell, self._every_s = shop.producer(), sell, every_s
        super().__init__()

    def work(self):
        for turn in count():
            self._sell(self._producer, turn)
            if self.closing.wait(self._every_s):
                return

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def end_s(summary):
    return audit.microseconds(summary["window_end"]) / 10**6


def wait_for_a_window_from_now(shop):
    now = time.time()
    summary = shop.wait_for_summary(lambda summary: summary["final"] and end_s(summary) > now)
    assert end_s(summary) <= time.time()
    return summary


def start_mining(shop, **settings):
    daemon, probes = shop.start_with_probes(**settings)
    probes.wait_for({"ready": 1, "mining": 1})
    return daemon, probes


def test_tills_with_wrong_clocks_and_partitions_that_are_behind_stop_no_window(shop):
    shop.create(shop.input, 4, **ANY_RECORD_TIME)
    daemon, probes = start_mining(shop, **QUICK | {"window": "7d"})
    producer = shop.producer()
    for ahead_s in [YEAR] * 5 + [3000] * 5:
        send(producer, shop, "xy", 1, ahead_s, written_ahead_s=ahead_s)

    def sell(producer, _):
        send(producer, shop, "ab")
        send(producer, shop, "cd", 2, -DAY)
        send(producer, shop, "ef", 3, -8 * DAY)

    with Trade(shop, sell):
        wait_for_a_window_from_now(shop)
        wait_for_a_window_from_now(shop)
        assert {left for left, _ in shop.current_rules()} == {("a",), ("b",), ("c",), ("d",)}
        assert probes.wait_for({"ready": 1, "window_stale": 0})["late_events_total"] > 0
    shop.stop(daemon)
    shop.audit()


def test_two_orders_a_second_over_200_partitions_close_windows_from_a_cold_start(shop):
    shop.create(shop.input, 200)
    daemon = shop.start(**QUICK)
    with Trade(shop, lambda producer, turn: send(producer, shop, "ab", turn % 200), every_s=0.5):
        wait_until(lambda: "mining" in daemon.log())
        assert wait_for_a_window_from_now(shop)["too_late"] == 0
    shop.stop(daemon)


def test_orders_behind_an_open_transaction_show_as_lag_and_none_is_dropped(shop):
    shop.create(shop.input, 2)
    daemon, probes = start_mining(shop, **QUICK | {"window": "2s", "skip_backlog": False})
    upstream = shop.producer(**{"transactional.id": f"{shop.name}-upstream"})
    upstream.init_transactions()
    with Trade(shop, lambda producer, turn: send(producer, shop, "ab", turn % 2)):
        wait_for_a_window_from_now(shop)
        upstream.begin_transaction()
        send(upstream, shop, "ab", 1)
        # For longer than the window, and than it takes a partition to count as idle.
        wait_until(lambda: probes.metrics().get(("open_transaction_seconds", "1"), 0) > 6)
        assert probes.metrics()["lag_offsets", "ingest"] > 1
        assert shop.json("status")[0]["lag"] > 1
        upstream.commit_transaction()
        wait_for_a_window_from_now(shop)
    shop.stop(daemon)
    closed = [summary for summary in shop.audit() if summary["final"]]
    times_us = [time_us for time_us, *_ in audit.accepted_events(shop.kafka, shop.input)]
    # The windows tumble, so each order is in exactly one.
    assert sum(summary["baskets"] for summary in closed) == sum(t < end_s(closed[-1]) * 1e6 for t in times_us)


def test_a_hanging_transaction_is_waited_for_no_longer(shop, monkeypatch):
    shop.create(shop.input)
    shop.send([["a"]] * 2)
    upstream = shop.producer(**{"transactional.id": f"{shop.name}-upstream"})
    upstream.init_transactions()
    upstream.begin_transaction()
    send(upstream, shop, "a")
    with Admin(load(shop.settings)) as admin:
        ends = InputEnds(admin)
        assert (ends.fetch([0]).awaited, ends.fetch([0]).hanging) == ({0: 3}, [])
        monkeypatch.setattr(input_ends, "LONGEST_TRANSACTION_S", 0)
        assert (ends.fetch([0]).awaited, ends.fetch([0]).hanging) == ({0: 2}, [0])
    upstream.abort_transaction()


def test_the_first_order_after_45_silent_days_is_published(shop):
    shop.create(shop.input, **ANY_RECORD_TIME)
    producer = shop.producer()
    for _ in range(10):
        send(producer, shop, "xy", ahead_s=-45 * DAY, written_ahead_s=-45 * DAY)
    send(producer, shop, "ab")
    shop.run_until_idle(min_count=1)
    assert shop.current_rules() == oracle.rules(["ab"], 1, 0)


def test_a_stream_that_never_pauses_has_its_first_rules_long_before_a_window_closes(shop):
    shop.create(shop.input)
    daemon = shop.start(slide="7d")
    with Trade(shop, lambda producer, _: send(producer, shop, "ab"), every_s=0.005):
        assert not shop.wait_for_summary(lambda summary: summary["rules"])["final"]
    shop.stop(daemon)


def test_a_few_orders_rewrite_no_rule_and_a_hundredth_of_the_window_does(shop):
    shop.create(shop.input)
    # The last order closes a window. Though it is alone, it does not wait, since it ends the backlog.
    shop.send([event(1, "ab")] * 999 + [event(400, "ab")])
    daemon, probes = shop.start_with_probes()
    shop.wait_for_summary(lambda summary: summary["baskets"] == 1000)
    for total in range(1001, 1011):
        shop.send([event(401, "ab")])
        probes.wait_for({"accepted_events_total": total, ("lag_offsets", "miner"): 0})
    shop.wait_for_offsets(1010)
    shop.send([event(402, "ab")])
    shop.stop(daemon)
    shop.run_until_idle()
    assert [summary["baskets"] for summary in shop.audit()] == [999, 1000, 1010, 1011]


@pytest.mark.parametrize("hours", [9, -8])
def test_times_with_no_zone_from_another_zone_make_the_log_name_the_setting(shop, hours):
    shop.create(shop.input)
    local = datetime.now(UTC) + timedelta(hours=hours)
    shop.send([{"timestamp": local.isoformat(), "items": ["a"]}])
    assert "event times have no zone" not in shop.run_until_idle().stderr
    shop.send([{"timestamp": local.replace(tzinfo=None).isoformat(), "items": ["a"]}])
    way = "ahead of" if hours > 0 else "behind"
    assert f"are {abs(hours)} hours {way} their Kafka records: set time_zone" in shop.run_until_idle().stderr


def test_monitoring_says_when_the_window_is_far_behind_the_orders(shop):
    shop.create(shop.input, **ANY_RECORD_TIME)
    producer = shop.producer()

    def stale():
        return shop.json("status")[0]["stale"]

    for _ in range(5):
        send(producer, shop, "xy", ahead_s=-45 * DAY, written_ahead_s=-45 * DAY)
    assert "no window" in stale()
    shop.run_until_idle()
    assert stale() is None
    send(producer, shop, "xy", ahead_s=-DAY, written_ahead_s=-DAY)
    assert "still unread" in stale()
    shop.run_until_idle()

    # A live order is stored, and nobody mines it.
    send(producer, shop, "ab")
    shop.command("run", "--role=ingest", "--until-idle")
    assert stale() == "the window is far behind the newest orders"
    server, of_server = shop.start_with_probes("run", "--role=serve")
    of_server.wait_for({"window_stale": 1, "ready": 1})
    assert of_server.get("/status").json()["stale"] == stale()
    assert of_server.get("/recommend?item=x").json()["stale"] is True

    with Election(load(shop.settings, DAEMON_DEFAULTS)) as idle_miner:
        assert idle_miner.won.wait(60)
        standby, of_standby = shop.start_with_probes()
        wait_until(lambda: of_standby.says("/readyz") == "the window is far behind the newest orders")
    of_standby.wait_for({"window_stale": 0, "ready": 1, "mining": 1})
    assert stale() is None
    shop.stop(standby)
    shop.stop(server)
