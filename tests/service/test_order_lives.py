"""Versions, cancellations, order lines and segments, through a restart and a rebuild."""

from random import Random

import pytest

from stream_miner.client.queries import count_itemset
from stream_miner.settings import load
from tests import audit, oracle
from tests.deployment import START, event
from tests.service.test_rule_kinds import by_store, on_the_topic

FIELDS = {"version_field": "revision", "cancel_if": "state=void", "segment_field": "store"}


def lives(random, seconds):
    """Each event is one of three lines of a recent order. Revisions come in any order."""
    for second in seconds:
        order = second // 3 - random.randrange(3)
        yield event(second, [random.choice("abcd")], f"order-{order}") | {
            "line": random.randrange(3),
            "revision": random.randrange(3),
            "state": "void" if random.random() < 0.2 else "paid",
            "store": "NS"[order % 2],
        }


def orders_in(events, start, end):
    lines, orders = {}, {}
    # Ties go to the higher partition, which has the odd seconds, and then to the higher offset.
    for each in sorted(events, key=lambda each: (each["revision"], each["timestamp"] % 2)):
        if start <= each["timestamp"] < end:
            lines[each["id"], each["line"]] = each
    for each in lines.values():
        if each["state"] == "paid":
            orders.setdefault((each["id"], each["store"]), set()).update(each["items"])
    return orders


def test_order_lines_in_segments_survive_a_restart_and_a_wipe(shop):
    shop.create(shop.input, 2)
    shop.settings |= FIELDS | {"window": "100s", "slide": "20s", "grace": "0s", "min_count": 2}
    random, events, since = Random(0), [], {}
    for seconds, wipe in ((range(150), False), (range(150, 180), False), (range(180, 210), True)):
        events += (more := list(lives(random, seconds)))
        shop.send(more, partitions=(0, 1))
        if wipe:
            shop.redis.delete(*shop.redis_keys())
        shop.run_until_idle(line_field="line", skip_backlog=False)
        last, rules = shop.summaries()[-1], on_the_topic(shop)
        start, end = (audit.microseconds(last[name]) // 10**6 for name in ("window_start", "window_end"))
        assert start > START
        assert end > events[-1]["timestamp"]
        orders, expected = orders_in(events, start, end), {}
        for store in (None, "N", "S"):
            baskets = [items for (_, own), items in orders.items() if store in (None, own)]
            expected[store] = oracle.rules(baskets, 2, 0.1, 4)
            counted = count_itemset(load(shop.settings), {"a", "b", "c"}, store)[1:]
            assert counted == (len(baskets), sum(items >= set("abc") for items in baskets))
        assert by_store(rules) == {store: found for store, found in expected.items() if found}
    # Every record of a rule carries the end of the window that added it.
    for record in audit.read_topic(shop.kafka, shop.output):
        if record.value():
            rule = audit.decode(record.value())
            if rule["change"] == "added":
                since[record.key()] = rule["window_end"]
            assert rule["since"] == since[record.key()]


@pytest.mark.parametrize("cancelled_at", [9, 1], ids=["after the last basket", "before the first"])
def test_a_count_in_a_window_by_count_leaves_out_a_cancelled_order(shop, cancelled_at):
    shop.create(shop.input)
    orders = [event(2, "ab", "1"), event(3, "ab", "2"), event(4, "cd", "3"), event(5, "ef", "4")]
    events = [each | {"revision": 1, "store": "N"} for each in orders]
    events.append(event(cancelled_at, [], "3") | {"revision": 2, "state": "void"})
    shop.send(sorted(events, key=lambda each: each["timestamp"]))
    shop.run_until_idle(**FIELDS, window=3, slide=3)
    counts = [count_itemset(load(shop.settings), set(items), "N")[1:] for items in ("ab", "cd")]
    assert counts == [(3, 2), (3, 0)]


def test_counts_of_categories_are_not_taken_over_from_another_catalogue(shop, tmp_path):
    shop.create(shop.input)
    # Each item and category keeps its count when b and c change places.
    baskets = ["abx", "aby", "acx", "bxy", "cxy", "cxy", "abx", "acy"]
    shop.send(event(1, items) for items in baskets)
    for shelves in ({"b": 1, "c": 2}, {"b": 2, "c": 1}):
        (path := tmp_path / "catalogue.csv").write_text(
            "sku,category\n" + "".join(f"{item},{shelf}\n" for item, shelf in shelves.items())
        )
        shop.run_until_idle(catalogue=path, level="category", min_count=1)
    rules = shop.current_rules()
    assert (rules[("a", "x"), ("category=1",)][1], rules[("a", "x"), ("category=2",)][1]) == (1, 2)
