"""Events of other shapes: paths, conditions and presets."""

import json

import msgpack
import numpy as np
import pytest

from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec
from stream_miner.settings import load
from stream_miner.times import NO_TIME
from tests import sources
from tests.deployment import START

START_US = START * 10**6


def sift(*events, **settings):
    values = [event if isinstance(event, bytes | None) else json.dumps(event).encode() for event in events]
    return EventCodec(load(settings)).sift(values)


def accepted(*events, **settings):
    sifted = sift(*events, **settings)
    assert (sifted.refused, sifted.skipped) == ({}, {})
    return sifted.events


@pytest.mark.parametrize(
    ("path", "event", "items"),
    [
        ("a.b", {"a": {"b": ["x", 1]}}, ["x", "1"]),
        (
            "a[].b.c",
            {"a": [{"b": {"c": "x"}}, {"b": None}, {}, None, {"b": {"c": 2**70}}]},
            ["x", str(2**70)],
        ),
        ("a[*].b[].c", {"a": [{"b": [{"c": "x"}, {"c": "y"}]}, {}, {"b": [{"c": "z"}]}]}, ["x", "y", "z"]),
        ("a[1].b", {"a": [{"b": ["x"]}, {"b": ["y"]}]}, ["y"]),
        ("a[][0]", {"a": [["x", 2], [], ["y", 1]]}, ["x", "y"]),
        ("[].sku", [{"sku": "x"}], ["x"]),
        ("a[].sku|a[].id", {"a": [{"sku": "x", "id": 1}, {"sku": "", "id": 2}, {"id": 0}]}, ["x", "2", "0"]),
        ("a[].sku|b", {"b": ["x"]}, ["x"]),
        ("a[].sku", {"a": []}, []),
        ("a[].sku?", {}, []),
        (r"a\.b", {"a.b": ["x"], "a": {"b": ["y"]}}, ["x"]),
        ("Größe [kg]", {"Größe [kg]": ["x"]}, ["x"]),
    ],
)
def test_a_path_finds_the_items(path, event, items):
    assert accepted(event, items_field=path).baskets.to_lists() == [items]
    if str(2**70) not in items:
        packed = accepted(msgpack.packb(event), items_field=path, input_format="msgpack")
        assert packed.baskets.to_lists() == [items]


@pytest.mark.parametrize(
    ("setting", "path", "reason"),
    [
        ("items_field", "lines[].skew", "the event lacks its list of items (lines[].skew)"),
        ("items_field", "lines[].parts[].sku", "the event lacks its list of items (lines[].parts[].sku)"),
        ("items_field", "street", "the event lacks its list of items (street)"),
        ("items_field", "lines", "lines is neither text nor a number"),
        ("id_field", "inexact", "inexact is a floating-point number too large to be exact"),
        ("items_field", "prices", "prices is neither text nor an integer"),
        ("id_field", "street.id", "the event lacks its id (street.id)"),
        ("time_field", "street", "street is neither ISO 8601 nor an epoch number"),
        ("version_field", "street", "street is neither a number nor a time"),
        ("version_field", "v", "the event lacks its version (v)"),
        ("line_field", "line", "the event lacks its id (id)"),
        ("segment_field", "store", "the event lacks its segment (store)"),
        ("dimension_field", "channel", "the event lacks its dimension (channel)"),
        ("range_field", "street=1:2", "street is not a number"),
        ("quantity_field", "lines[].sku", "lines[].sku is not a number"),
        ("quantity_field", "lines[].qty", "the event lacks its quantities (lines[].qty)"),
        ("name_field", "two", "two and lines[].sku differ in length"),
        ("envelope", "payload", "the event lacks its envelope (payload)"),
    ],
)
def test_a_reason_names_the_field_and_no_value(setting, path, reason):
    event = {"lines": [{"sku": "x"}], "street": sources.PERSONAL, "two": ["a", "b"]}
    event |= {"inexact": 8.2e17, "prices": [1.5]}
    assert sift(event, **{"items_field": "lines[].sku", setting: path}).refused == {0: reason}


def test_a_compound_id_keeps_its_parts_apart():
    events = [
        {"shop": {"id": a}, "no": b, "items": []}
        for a, b in [("a,b", "c"), ("a", "b,c"), (1, 2), ("1", " 2")]
    ]
    ids = accepted(*events, id_field=["shop.id", "no"]).ids
    assert len(set(ids)) == 3
    assert ids[2] == ids[3]


def test_an_event_has_only_one_id():
    with pytest.raises(InputError, match="cannot go through a list"):
        sift(id_field="lines[].id")


@pytest.mark.parametrize("fields", [{}, {"time_field": "timestamp"}])
def test_the_zone_applies_only_to_times_that_have_none(fields):
    times = ["2020-01-01T01:00:00", "2020-01-01T00:00:00Z", START, "2020-07-01T02:00:00"]
    events = accepted(*({"items": [], "timestamp": t} for t in times), time_zone="Europe/Berlin", **fields)
    assert (events.times_us - START_US).tolist() == [0, 0, 0, 182 * 86_400 * 10**6]
    with pytest.raises(InputError, match="time_zone cannot be"):
        load({"time_zone": "Europe/Atlantis"})


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        ("status=paid|sent", [0, 1]),
        ("status!=paid", [1, 2, 3]),
        ("status=", [2, 3]),
        ("status == paid", [0]),
        ("status='paid'|\"sent\"", [0, 1]),
        ("test=true", [1]),
        ("test!=TRUE", [0, 2, 3]),
        ("code=7", [0, 1]),
        ("tags[]=vip", [0]),
        ("tags[]!=vip", [1, 2, 3]),
        ("tags!=", [0]),
        (["status!=", "test!=true"], [0]),
    ],
)
def test_the_filter_drops_events_without_refusing_them(conditions, kept):
    events = [
        {"status": " paid ", "code": 7, "tags": ["new", "vip"]},
        {"status": "sent", "code": "7", "tags": [], "test": True},
        {"status": None, "test": False},
        {},
    ]
    sifted = sift(*(event | {"items": []} for event in events), keep_if=conditions)
    assert (sifted.positions.tolist(), sifted.refused) == (kept, {})


@pytest.mark.parametrize("condition", ["total>=5", "total <= 0", "total>5", "paid"])
def test_a_comparison_is_no_condition(condition):
    with pytest.raises(InputError, match="is no condition"):
        sift(cancel_if=condition)


def test_only_lines_with_a_quantity_above_zero_are_purchases():
    quantities = {"a": 1, "b": 0, "c": -1, "d": "0.5", "e": "0", "f": None}
    lines = [{"sku": sku, "n": n, "name": f" {sku.upper()} "} for sku, n in quantities.items()]
    fields = {"items_field": "lines[].sku", "quantity_field": "lines[].n", "name_field": "lines[].name"}
    nameless = [{"sku": "a", "n": 1, "name": None}]
    events = accepted(*({"lines": each} for each in (lines, lines[1:3], [], nameless)), **fields)
    assert events.baskets.to_lists() == [["a", "d", "f"], [], [], ["a"]]
    assert events.details.cancelled.tolist() == [False, True, False, False]
    assert events.details.names == {sku: sku.upper() for sku in quantities}


@pytest.mark.parametrize(
    "rising",
    [
        [-1, 0, 1, "1.5", 2, "10", "20270102", 10**11 - 1, 10**11, 2**42 - 1, 2**42, 2**61, 2**61 + 1],
        ["2020-01-01T02:00:00+02:00", "2020-01-01T00:00:00.000001Z", "2019-12-31T19:00:01-05:00"],
    ],
)
def test_versions_keep_their_order(rising):
    versions = accepted(*({"v": v, "items": []} for v in rising), version_field="v").details.versions.tolist()
    assert versions == sorted(set(versions))


def test_a_cancellation_needs_only_its_id():
    fields = {"time_field": "at", "version_field": "v", "segment_field": "store", "dimension_field": "store"}
    order = {"id": 1, "at": START, "v": 2**61, "store": "x", "items": ["a"], "status": "paid"}
    events, _, refused, _ = sift(
        order,
        {"id": 1, "status": "void"},
        {"status": "void"},
        keep_if="status=paid",
        cancel_if="status=void",
        **fields,
    )
    assert (events.ids, events.details.cancelled.tolist()) == (["1", "1"], [False, True])
    assert events.times_us.tolist() == [START_US, NO_TIME]
    assert events.details.versions[1] > events.details.versions[0]
    assert refused == {2: "the event lacks its id (id)"}


def test_segments_and_dimensions():
    events = accepted(
        {"items": ["a"], "to": {"country": " DE "}, "web": True, "total": "50.00", "codes": ["x", "y"]},
        {"items": ["a"], "to": None, "web": None, "total": 49.99},
        segment_field="to.country",
        dimension_field=["web", "codes[]?"],
        range_field="total=50:100",
    )
    assert events.details.segments.to_lists() == [["DE"], []]
    assert events.baskets.to_lists() == [
        ["a", "web=true", "codes[]=x", "codes[]=y", "total=[50,100)"],
        ["a", "total=(-inf,50)"],
    ]


def test_the_settings_alone_decide_which_details_there_are():
    assert sift(None, id_field="id").events.details.arrays() == {}
    details = sift(None, preset="debezium", segment_field="after.store").events.details
    assert (list(details.arrays()), len(details.segments)) == (["versions", "cancelled", "lines"], 0)


def test_the_default_shape_in_an_envelope_or_a_frame():
    event = {"items": ["a"]}
    assert accepted(sources.in_cloud_event(event), envelope="data").ids == [""]
    assert accepted(sources.in_connect(["a"]), envelope="payload").baskets.to_lists() == [["a"]]
    assert accepted(b"\0\0\0\0\7" + json.dumps(event).encode()).baskets.to_lists() == [["a"]]
    assert "for Avro, set input_format" in sift(b"\0\0\0\0\7\2\2a\0").refused[0]


@pytest.mark.parametrize("wrap", [lambda event: event, sources.in_connect, sources.in_cloud_event])
@pytest.mark.parametrize("preset", sources.WHOLE_ORDERS)
def test_each_preset_reads_its_source_bare_or_in_an_envelope(preset, wrap):
    source = sources.WHOLE_ORDERS[preset]
    given = source(1, 0, 0, [3, 4]), sources.NO_SALES[preset], source(1, 0, 9, [3, 4], True)
    events, _, refused, skipped = sift(*map(wrap, given), preset=preset, time_zone="Asia/Tokyo")
    assert (refused, list(skipped)) == ({}, [1])
    assert (events.baskets.to_lists(), events.details.cancelled.tolist()) == ([["3", "4"], []], [False, True])
    assert events.details.names == {"3": "Product 3", "4": "Product 4"}
    assert events.ids[0] == events.ids[1]
    assert events.times_us[0] == START_US <= events.times_us[1]


def test_shopify_refunds_and_large_ids():
    orders = [sources.shopify(number, 0, 0, [1, None, 3]) for number in range(3)]
    orders[0] |= {"financial_status": "partially_refunded"}
    orders[0]["line_items"][0]["current_quantity"] = 0
    del orders[1]["line_items"][0]["current_quantity"]
    orders[2] |= {"financial_status": "refunded"}
    events = accepted(*orders, preset="shopify")
    assert events.baskets.to_lists() == [["3"], ["1", "3"], []]
    assert events.details.cancelled.tolist() == [False, False, True]
    assert events.ids == [str(order["id"]) for order in orders]


def test_placeholders_join_neither_orders_nor_items():
    nameless = sources.ga4(1, 0, 0, [1]) | {"ecommerce": {"transaction_id": "(not set)"}}
    by_name = [{"item_id": "(not set)", "item_name": name} for name in ("Tea", "(not set)")]
    events, _, refused, _ = sift(nameless, sources.ga4(2, 0, 0, []) | {"items": by_name}, preset="ga4")
    assert (events.baskets.to_lists(), list(refused)) == ([["Tea"]], [0])
    assert accepted([" NONE ", "a"], placeholder="NONE").baskets.to_lists() == [["a"]]
    assert accepted(sources.woocommerce(1, 0, 0, [0, 5]), preset="woocommerce").baskets.to_lists() == [["5"]]


def test_a_woocommerce_order_that_stops_being_a_sale_is_taken_back():
    orders = [sources.woocommerce(1, 0, 0, [5]) | {"status": s} for s in ("completed", "on-hold", "failed")]
    assert accepted(*orders, preset="woocommerce").details.cancelled.tolist() == [False, True, True]


@pytest.mark.parametrize("wrap", [lambda event: event, sources.in_connect])
def test_debezium_lines_deletes_and_tombstones(wrap):
    changes = [("r", 1, 10, "a", 0), ("c", 1, 11, "b", 1), ("u", 1, 10, "a", 2, 0), ("d", 1, 11, "b", 3)]
    given = [*(sources.debezium(*change) for change in changes), None, {"op": "t", "after": None}]
    events, _, refused, skipped = sift(*map(wrap, given), b"", preset="debezium", id_field="after.order_id")
    assert (list(skipped), list(refused)) == ([4, 5], [6])
    assert (events.ids, events.baskets.to_lists()) == (["1"] * 4, [["a"], ["b"], [], []])
    assert events.details.cancelled.tolist() == [False, False, True, True]
    lines = events.details.lines.tolist()
    assert lines[0] != lines[1]
    assert lines[:2] == lines[2:]


def test_a_delete_that_names_no_order_is_refused():
    delete = sources.debezium("d", None, 10, None, 0)
    assert sift(delete, preset="debezium").refused == {
        0: "the event lacks its id (after.order_id|before.order_id)"
    }


def test_a_setting_changes_only_its_part_of_a_preset():
    settings = load({"preset": "Segment", "keep_if": "context.locale=de", "name_field": "none"})
    assert settings.keep_if == ("event=Order Completed|Order Updated", "context.locale=de")
    assert (settings.name_field, settings.id_field) == (None, ("properties.order_id",))
    assert load({"preset": "segment", "keep_if": "event=Paid"}).keep_if == ("event=Paid",)
    assert load({"preset": "segment", "cancel_if": "none"}).cancel_if == ()
    with pytest.raises(InputError, match="the presets are shopify, segment"):
        load({"preset": "shop"})


def test_shopify_deletions_and_expired_payments_cancel():
    order = sources.shopify(1, 0, 0, [1])
    events = accepted(order, order | {"financial_status": "expired"}, {"id": order["id"]}, preset="shopify")
    assert (len(set(events.ids)), events.details.cancelled.tolist()) == (1, [False, True, True])
    assert events.details.versions.argmax() == 2
    assert accepted(sources.in_cloud_event({"id": 7}), preset="shopify").details.cancelled.tolist() == [True]
    assert list(sift({"id": 7, "items": ["a"]}, preset="shopify").refused) == [0]


@pytest.mark.parametrize("written_s", [None, [1, 5, 10]])
def test_a_woocommerce_order_is_trashed_and_restored(written_s):
    given = sources.woocommerce(1, 0, 0, [5]), {"id": 701}, sources.woocommerce(1, 0, 9, [5])
    written_us = written_s and START_US + np.array(written_s) * 10**6
    values = [json.dumps(event).encode() for event in given]
    details = EventCodec(load({"preset": "woocommerce"})).sift(values, written_us).events.details
    assert details.cancelled.tolist() == [False, True, False]
    assert details.versions[0] < details.versions[1] < details.versions[2]


def test_a_recurring_order_of_commercetools_counts():
    message = sources.commercetools(1, 0, 0, [5]) | {"type": "OrderCreatedFromRecurringOrder"}
    assert accepted(message, preset="commercetools").baskets.to_lists() == [["5"]]


@pytest.mark.parametrize("wrap", [lambda event: event, sources.in_connect, sources.in_cloud_event])
def test_square_wraps_its_order(wrap):
    assert accepted(wrap({"order": sources.square(1, 0, 0, [5])}), preset="square").ids == ["o-1"]


@pytest.mark.parametrize(
    ("created_at", "hours"),
    [
        *(((START + 9 * 3_600) * scale, 0) for scale in (10**3, 10**6, 10**9)),
        (START // 86_400, -9),
        ("2020-01-01T00:00:00Z", 0),
        (None, 0),
    ],
)
def test_debezium_writes_local_times_as_if_they_were_utc(created_at, hours):
    change = sources.debezium("c", 1, 10, "a", 0)
    change["after"]["created_at"] = created_at
    events = accepted(change, preset="debezium", time_zone="Asia/Tokyo")
    assert events.times_us.tolist() == [START_US + hours * 3_600 * 10**6]


@pytest.mark.parametrize("wrap", [lambda rows: rows, sources.in_connect])
def test_debezium_as_cloud_events(wrap):
    changes = [sources.debezium(op, 1, 10, "a", second) for second, op in enumerate("cdt")]
    given = [
        sources.in_cloud_event(wrap({"before": change["before"], "after": change["after"]}))
        | {"iodebeziumop": change["op"], "iodebeziumtsms": str(change["source"]["ts_ms"])}
        for change in changes
    ]
    events, _, refused, skipped = sift(*given, preset="debezium")
    assert (events.details.cancelled.tolist(), refused, list(skipped)) == ([False, True], {}, [2])
    assert events.times_us.tolist() == [START_US, START_US + 10**6]
    assert (
        events.details.versions.tolist()
        == accepted(*changes[:2], preset="debezium").details.versions.tolist()
    )


def test_an_event_is_read_alike_whatever_comes_with_it():
    events = [{"id": 1, "items": [1]}, {"id": 2, "items": [True]}, {"id": 3, "items": [1.0, None]}, {"id": 4}]
    events += [
        {"source": "stream-miner feed", "id": "5", "items": ["b"]},
        ["c"],
        None,
        {"id": 6, "items": [0]},
    ]

    def outcomes(*given):
        events, positions, refused, _ = sift(*given, time_field="at?")
        found = refused | dict(
            zip(positions, zip(events.ids, events.baskets.to_lists(), strict=True), strict=True)
        )
        return [found[position] for position in range(len(given))]

    assert outcomes(*events * 40) == [outcomes(event)[0] for event in events] * 40
