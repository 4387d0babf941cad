"""Each source's own events through a real Kafka and Redis, and through `replay`."""

import json

import pytest

from stream_miner.errors import InputError
from stream_miner.settings import load
from stream_miner.store.packing import pack, unpack
from stream_miner.store.store import Store
from tests import audit, oracle, sources
from tests.deployment import START, event
from tests.registry import Registry, array, avro, record
from tests.servers import wait_until

SMALL = {"window": "60s", "slide": "20s", "grace": "0s", "min_count": 1, "min_confidence": 0.1}
SMALL |= {"skip_backlog": False}


def rules_of(baskets):
    return oracle.rules([set(map(str, basket)) for basket in baskets], 1, 0.1, 4)


def write_lines(file, events):
    file.write_text("".join(f"{json.dumps(each)}\n" for each in events))
    return file


def replayed(shop, file):
    """Each update's window, baskets and rules."""
    updates, rules = [], {}
    for line in shop.json("replay", file):
        if line["kind"] == "window":
            updates.append((line["window_end"], line["baskets"], audit.integers(rules.values())))
        elif line["kind"] == "rule":
            rules[str([line["antecedent"], line["consequent"]])] = line
        else:
            del rules[str([line["antecedent"], line["consequent"]])]
    return updates


def published(shop):
    return [
        (summary["window_end"], summary["baskets"], audit.integers(rules.values()))
        for summary, rules in audit.updates(shop.kafka, shop.output)
    ]


def assert_nothing_is_refused_or_leaked(shop, log):
    assert audit.read_topic(shop.kafka, f"{shop.output}.rejected") == []
    stored = [
        b"".join(shop.redis.hvals(key)) if shop.redis.type(key) == b"hash" else shop.redis.dump(key)
        for key in shop.redis_keys()
    ]
    assert stored
    assert sources.PERSONAL.encode() not in b"".join(stored) + log.encode()


@pytest.mark.parametrize("preset", sources.WHOLE_ORDERS)
def test_orders_that_are_repeated_edited_and_cancelled(shop, preset):
    source = sources.WHOLE_ORDERS[preset]
    events = [
        source(1, 1, 1, [1, 2]),
        source(2, 2, 2, [1, 2, 3]),
        source(1, 1, 1, [1, 2]),
        sources.NO_SALES[preset],
        # The edit arrives before the order.
        source(3, 22, 25, [2, 4]),
        source(3, 22, 22, [2, 3]),
        source(2, 2, 30, [1, 2, 3], cancelled=True),
        source(2, 2, 2, [1, 2, 3]),
        source(4, 45, 45, [1, 2, 4]),
    ]
    file = write_lines(shop.folder / "orders.jsonl", events)
    shop.settings |= SMALL | {"preset": preset}
    shop.create(shop.input, 2)
    shop.send(events, partitions=(0, 1))
    done = shop.run_until_idle()

    updates = published(shop)
    assert updates[-1] == ("2020-01-01T00:01:00Z", 3, rules_of([[1, 2], [2, 4], [1, 2, 4]]))
    assert updates == replayed(shop, file)
    assert_nothing_is_refused_or_leaked(shop, done.stderr)


def test_debezium_lines_in_avro_wait_for_the_registry(shop):
    row = record("Row", id="long", order_id="long", product_id="string", quantity="int", note="string")
    source = record("Source", connector="string", table="string", ts_ms="long")
    schema = record(
        "Change", before=["null", row], after=["null", "Row"], source=source, op="string", ts_ms="long"
    )
    changes = [
        *[("c", 1, 10, "a", 1), ("c", 1, 11, "b", 1), ("c", 1, 12, "c", 1), ("c", 1, 11, "b", 1)],
        *[("r", 2, 20, "a", 2), ("r", 2, 21, "b", 2), ("c", 3, 30, "a", 3), ("c", 3, 31, "c", 3)],
        # A deleted line is delivered again, one gets another item, and an order loses both its lines.
        *[("d", 1, 12, "c", 22), ("c", 1, 12, "c", 1), ("u", 2, 21, "d", 23)],
        *[("u", 3, 30, "a", 44, 0), ("d", 3, 31, "c", 45)],
    ]
    events = [sources.debezium(*change) for change in changes]
    events.insert(9, None)
    shop.create(shop.input, 3)
    with Registry("key:hush") as registry:
        frame, registry.failure = registry.register(schema), 503
        shop.send([each and frame + avro(schema, each) for each in events], partitions=(0, 1, 2))
        url = registry.url.replace("//", "//key:hush@")
        shop.settings |= SMALL | {"preset": "debezium", "input_format": "avro", "schema_registry": url}
        daemon = shop.start("run", "--until-idle")
        wait_until(lambda: "the schema registry at 127.0.0.1" in daemon.log(), 60)
        registry.failure = None
        assert daemon.wait(60) == 0, daemon.log()
    assert "hush" not in daemon.log()

    updates = published(shop)
    assert updates[0] == ("2020-01-01T00:00:20Z", 3, rules_of(["abc", "ab", "ac"]))
    assert updates[-1] == ("2020-01-01T00:01:00Z", 2, rules_of(["ab", "ad"]))
    assert updates == replayed(
        shop, write_lines(shop.folder / "lines.jsonl", map(sources.in_connect, events))
    )
    assert_nothing_is_refused_or_leaked(shop, daemon.log())


def test_windows_close_although_one_partition_has_only_events_that_the_filter_drops(shop):
    shop.settings |= SMALL | {"keep_if": "type=order"}
    shop.create(shop.input, 2)
    orders = [event(second, "ab") | {"type": "order"} for second in range(0, 50, 5)]
    shop.send(orders, partitions=(0,))
    shop.send([{"type": "view"}], partitions=(1,))
    (daemon, probes), producer = shop.start_with_probes(), shop.producer()

    def closed_while_views_keep_coming():
        producer.produce(shop.input, b'{"type": "view"}', partition=1)
        producer.flush(10)
        made = f"{shop.output}.windows" in shop.admin.list_topics(timeout=30).topics
        return made and [summary["baskets"] for summary in shop.summaries() if summary["final"]] == [4, 8]

    wait_until(closed_while_views_keep_coming, 60)
    views = len(audit.read_topic(shop.kafka, shop.input)) - len(orders)
    probes.wait_for({"filtered_events_total": views, "accepted_events_total": len(orders)})
    shop.stop(daemon)
    assert_nothing_is_refused_or_leaked(shop, daemon.log())


def test_feed_sends_json_lines_as_they_are_and_an_order_delivered_after_its_cancellation_is_no_basket(shop):
    def order(number, version, items, **more):
        return {"order": {"no": number, "made": START + number, "v": version, "lines": items, **more}}

    events = [order(1, 1, ["x", "y"]), order(1, 2, None, void=True), order(1, 1, ["x", "y"])]
    # Of one version the later line wins, which it could not be sure to do on another partition.
    events += [order(number, 1, ["a", item]) for number in range(2, 8) for item in "cb"]
    events.append({"page": "home"})
    file = write_lines(shop.folder / "orders.jsonl", events)
    shop.settings |= SMALL | {
        "id_field": "order.no",
        "time_field": "order.made",
        "items_field": "order.lines",
    }
    shop.settings |= {"version_field": "order.v", "cancel_if": "order.void=true", "keep_if": "order!="}
    shop.create(shop.input, 3)
    shop.command("feed", file)
    sent = [found.value() for found in audit.read_topic(shop.kafka, shop.input)]
    assert sorted(sent) == sorted(file.read_bytes().splitlines())
    shop.run_until_idle()
    assert published(shop) == [("2020-01-01T00:00:20Z", 6, rules_of(["ab"] * 6))] == replayed(shop, file)


@pytest.mark.parametrize("input_format", ["json", "msgpack"])
def test_feed_and_the_daemon_share_one_file_of_settings(shop, input_format):
    (file := shop.folder / "sales.csv").write_text(
        "Order No.,When,SKU,Name,Qty [pcs],Store,Channel,Status\n"
        "1,2020-01-01 01:00:01,a,Apple,1,north,web,paid\n"
        "1,2020-01-01 01:00:01,b,Bread,1,north,web,paid\n"
        "1,2020-01-01 01:00:01,c,Cream,0,north,web,paid\n"
        "2,2020-01-01 01:00:02,a,Apple,2,south,till,paid\n"
        "3,2020-01-01 01:00:03,a,Apple,1,south,web,draft\n"
        "4,2020-01-01 01:00:04,b,Bread,1,south,web,void\n"
    )
    (config := shop.folder / "shop.toml").write_text(
        'id_field = "Order No."\ntime_field = "When"\ntime_zone = "Europe/Berlin"\nitems_field = "SKU"\n'
        'name_field = "Name"\nquantity_field = "Qty [pcs]"\nsegment_field = "Store"\n'
        'dimension_field = "Channel"\nkeep_if = "Status=paid"\ncancel_if = "Status=void"\n'
    )
    shop.settings |= SMALL | {"config": config, "input_format": input_format}
    shop.command("feed", file)
    done = shop.run_until_idle()

    assert {summary["segment"]: summary["baskets"] for summary in shop.summaries()} == {
        None: 2,
        "north": 1,
        "south": 1,
    }
    rules = [json.loads(found.value()) for found in audit.read_topic(shop.kafka, shop.output)]
    overall = [rule for rule in rules if rule["segment"] is None]
    assert audit.integers(overall) == rules_of([["a", "b", "Channel=web"], ["a", "Channel=till"]])
    assert {"a": "Apple", "b": "Bread"} in [rule.get("names") for rule in overall]
    in_replay = [line for line in shop.json("replay", file) if line.pop("kind") == "rule"]
    assert sorted(map(json.dumps, rules)) == sorted(map(json.dumps, in_replay))
    assert_nothing_is_refused_or_leaked(shop, done.stderr)


def test_a_version_of_a_table_with_nothing_bought_cancels_its_order_in_the_daemon_too(shop):
    rows = [(1, "a", 1, 1), (1, "b", 1, 1), (1, "a", 0, 2), (2, "a", 1, 1), (2, "c", 1, 1)]
    events = [dict(zip(("order", "sku", "qty", "v"), row, strict=True), timestamp=START) for row in rows]
    file = write_lines(shop.folder / "rows.jsonl", events)
    shop.settings |= SMALL | {"id_field": "order", "items_field": "sku", "version_field": "v"}
    shop.command("feed", file)
    done = shop.run_until_idle()
    assert published(shop) == [("2020-01-01T00:00:20Z", 1, rules_of(["ac"]))] == replayed(shop, file)
    assert_nothing_is_refused_or_leaked(shop, done.stderr)


def test_preview_shows_the_end_of_the_topic_and_leaves_no_trace(shop):
    assert f"no topic {shop.input}" in shop.command("preview", expect=2).stderr
    shop.create(shop.input, 3)
    assert "read 0" in shop.command("preview").stderr
    shop.send([*(event(second, "ab") for second in range(1_500)), event(10**9, "c"), event(5, "d", "last")])
    last, ahead = shop.json("preview", "--limit=2")
    assert (last["place"], last["id"], last["items"]) == ("partition 0 offset 1501", "last", ["d"])
    assert (ahead["kind"], ahead["reason"]) == (
        "refused",
        "the event is over an hour ahead of its Kafka record; if its time has no zone, set time_zone",
    )
    assert shop.name not in [group.group_id for group in shop.admin.list_consumer_groups().result().valid]
    assert shop.redis_keys() == []


def test_the_id_of_a_schema_may_be_in_a_header(shop):
    schema = record("Basket", timestamp="long", items=array("string"))
    body, producer = avro(schema, {"timestamp": START, "items": ["a", "b"]}), shop.producer()
    shop.create(shop.input, 1)
    with Registry() as registry:
        for schema_id in (registry.register_guid(schema), registry.register(schema)):
            producer.produce(shop.input, body, headers={"__value_schema_id": schema_id})
        producer.produce(shop.input, registry.register(schema) + body)
        producer.flush(10)
        shop.settings |= SMALL | {"input_format": "avro", "schema_registry": registry.url}
        shop.run_until_idle()
    assert published(shop) == [("2020-01-01T00:00:20Z", 3, rules_of(["ab"] * 3))]


# The settings that version 0.1.0 stored in Redis for each preset, where today's differ.
FIRST_RELEASED = {
    "shopify": {"cancel_if": "cancelled_at!=, financial_status=refunded|voided"},
    "commercetools": {
        "keep_if": "type=OrderCreated|OrderImported",
        "cancel_if": "orderState|order.orderState=Cancelled, type=OrderDeleted",
    },
    "square": {"envelope": "payload|data?"},
    "debezium": {
        "envelope": "payload|data?",
        "time_field": "after.created_at|source.ts_ms",
        "version_field": "source.ts_ms|ts_ms?",
        "keep_if": "op!=t|m",
        "cancel_if": "op=d",
    },
}


@pytest.mark.parametrize("preset", FIRST_RELEASED)
@pytest.mark.parametrize("own", [{}, {"cancel_if": "note=void", "name_field": "none"}])
def test_state_that_the_first_release_stored_with_a_preset_still_opens(shop, preset, own):
    given = {"name": shop.name, "redis": shop.settings["redis"], "preset": preset} | own
    with Store(load(given)) as store:
        store.claim("topic-1")
    stored = unpack(shop.redis.get(key := f"{shop.name}:settings")) | FIRST_RELEASED[preset]
    if own and "cancel_if" in FIRST_RELEASED[preset]:
        stored["cancel_if"] += ", note=void"
    shop.redis.set(key, pack(stored))
    with Store(load(given)) as store:
        store.claim("topic-1")
    assert unpack(shop.redis.get(key)) == stored
    with (
        Store(load(given | {"cancel_if": "note=other"})) as store,
        pytest.raises(InputError, match="cancel_if"),
    ):
        store.claim("topic-1")


def test_a_cancelled_order_of_commercetools_is_opened_again(shop):
    def cancelled(order, second):
        return sources.commercetools(order, order, second, [], cancelled=True)

    def reopened(order, second):
        return cancelled(order, second) | {"orderState": "Open", "oldOrderState": "Cancelled"}

    events = [sources.commercetools(order, order, order, [order, 9]) for order in (1, 2, 3)]
    # The second order is cancelled once more, and the third one's messages come out of order.
    events += [cancelled(1, 5), cancelled(2, 5)]
    later = [reopened(1, 6), reopened(2, 6), cancelled(2, 7), reopened(3, 9), cancelled(3, 8)]
    shop.settings |= SMALL | {"preset": "commercetools"}
    shop.create(shop.input, 1)
    for part in (events, later):
        shop.send(part)
        shop.run_until_idle()
    right = ("2020-01-01T00:00:20Z", 2, rules_of([[1, 9], [3, 9]]))
    assert published(shop)[-1] == right
    assert replayed(shop, write_lines(shop.folder / "orders.jsonl", events + later)) == [right]
