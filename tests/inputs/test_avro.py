"""Avro and JSON in Confluent's framing, with a schema registry."""

import json
import logging
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from stream_miner.errors import InputError, UnavailableError
from stream_miner.inputs.events import EventCodec
from stream_miner.settings import load
from tests.deployment import START
from tests.registry import Registry, array, avro, record

BASKET = record("Basket", id="string", items=array("string"))
BODY = avro(BASKET, {"id": "o-1", "items": ["milk", "beer"]})


@pytest.fixture
def registry():
    with Registry() as running:
        yield running


def codec(url, **fields):
    return EventCodec(load({"input_format": "avro", "schema_registry": url} | fields))


def test_each_event_is_read_by_its_own_schema_which_is_fetched_once(registry):
    # By the Avro specification: a length is doubled, and a block of none ends an array.
    first = registry.register(BASKET) + b"\6o-1\4\10milk\10beer\0"
    second = registry.register(record("Basket", items=array(["null", "long"]), id="int")) + b"\4\2\16\0\0\4"
    third = registry.register({"type": "object"}, schemaType="JSON") + json.dumps({"items": ["tea"]}).encode()
    events, reasons = codec(registry.url).decode([first, second, third] * 2)
    assert (events.baskets.to_lists(), reasons) == ([["milk", "beer"], ["7"], ["tea"]] * 2, {})
    assert events.ids == ["o-1", "2", ""] * 2
    assert len(registry.requests) == 3


def test_references_and_logical_types(registry):
    amount = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    product = record("shop.Product", sku="string")
    line = record("shop.Line", product=product, amount=amount)
    at = {"type": "long", "logicalType": "timestamp-millis"}
    local = {"type": "long", "logicalType": "local-timestamp-millis"}
    day = {"type": "int", "logicalType": "date"}
    lines = [{"product": {"sku": sku}, "amount": Decimal(n)} for sku, n in [("a", "0.25"), ("b", "0")]]
    order = {
        "at": datetime.fromtimestamp(START, UTC),
        "local": datetime(2020, 1, 1, 9),
        "day": date(2020, 1, 1),
        "lines": lines,
    }
    body = avro(record("shop.Order", at=at, local=local, day=day, lines=array(line)), order)

    def uses(*names):
        return [{"name": f"shop.{name}", "subject": f"shop/{name}", "version": 1} for name in names]

    registry.register(product, "shop/Product")
    registry.register(
        record("shop.Line", product="Product", amount=amount), "shop/Line", references=uses("Product")
    )
    schema = record("shop.Order", at=at, local=local, day=day, lines=array("shop.Line"))
    value = registry.register(schema, references=uses("Line", "Product")) + body
    fields = {"items_field": "lines[].product.sku", "quantity_field": "lines[].amount"}
    for time_field, zone in [("at", "Asia/Tokyo"), ("local", "Asia/Tokyo"), ("day", "UTC")]:
        events, reasons = codec(registry.url, time_field=time_field, time_zone=zone, **fields).decode([value])
        assert (events.baskets.to_lists(), events.times_us.tolist(), reasons) == (
            [["a"]],
            [START * 10**6],
            {},
        )


def test_events_that_no_registry_could_explain_are_refused(registry):
    frame, unknown = registry.register(BASKET), b"\0\0\0\1\0"
    cases = {
        unknown + BODY: "schema 256 is not in the registry",
        unknown: "schema 256 is not in the registry",
        b"\0\xff\xff\xff\xff": "schema 4294967295 is not in the registry",
        registry.register("syntax", schemaType="PROTOBUF"): "is PROTOBUF, and only Avro and JSON are read",
        registry.register({"type": "record"}): "is not a valid Avro schema",
        frame + BODY[:-1]: "does not fit its Avro schema",
        frame + BODY + b"\0": "longer than its Avro schema says",
        b'{"items": []}': "lacks Confluent's framing",
    }
    _, reasons = codec(registry.url).decode(cases)
    for position, expected in enumerate(cases.values()):
        assert expected in reasons[position]
    assert registry.requests.count("/schemas/ids/256") == 1


@pytest.mark.parametrize("failure", ["hang up", 200, 302, 401, 404, 429, 500])
def test_a_failing_registry_means_waiting_and_its_secret_stays_out_of_sight(failure, caplog):
    caplog.set_level(logging.DEBUG)
    with Registry("key:hush/hush") as registry:
        value, registry.failure = registry.register(BASKET) + BODY, failure
        reader = codec(registry.url.replace("//", "//key:hush%2Fhush@"))
        with pytest.raises(UnavailableError, match=r"the schema registry at 127\.0\.0\.1") as raised:
            reader.decode([value])
        registry.failure = None
        assert reader.decode([value])[0].ids == ["o-1"]
    assert "hush" not in str(raised.value) + caplog.text


@pytest.mark.parametrize(
    "url", ["key:hush@127.0.0.1", "http://key:hush/1@127.0.0.1", "http://key:1/hush@127.0.0.1", None]
)
def test_a_wrong_address_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="schema_registry") as raised:
        codec(url)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(("kind", "hours"), [("timestamp-nanos", 0), ("local-timestamp-nanos", 9)])
def test_times_in_nanoseconds(registry, kind, hours):
    schema = record("Basket", timestamp={"type": "long", "logicalType": kind}, items=array("string"))
    value = registry.register(schema) + avro("long", (START + hours * 3_600) * 10**9 + 1_999) + b"\0"
    events, reasons = codec(registry.url, time_zone="Asia/Tokyo").decode([value])
    assert (events.times_us.tolist(), reasons) == ([START * 10**6 + 1], {})


def test_a_reference_to_a_soft_deleted_version_still_resolves(registry):
    registry.register(record("Line", sku="string"), "lines")
    registry.soft_deleted.add("lines")
    uses = [{"name": "Line", "subject": "lines", "version": 1}]
    value = registry.register(record("Order", lines=array("Line")), references=uses) + b"\2\2a\0"
    events, reasons = codec(registry.url, items_field="lines[].sku").decode([value])
    assert (events.baskets.to_lists(), reasons) == ([["a"]], {})
