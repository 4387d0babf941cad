"""What it costs to read events of other shapes, for each byte, against the default shape."""

from collections.abc import Callable
from typing import Any

import msgspec

from benchmarks.datasets import zipf
from benchmarks.events import Stream
from benchmarks.run import BenchmarkError, Run
from benchmarks.tables import Figure, Row, Table, Target
from benchmarks.timing import best_time
from stream_miner.inputs.events import EventCodec
from stream_miner.settings import load
from tests import sources
from tests.registry import Registry, array, avro, record

_AVRO = record("Basket", id="string", timestamp="string", items=array("string"))
_RENAMED = {"id_field": "no", "time_field": "createdAt", "items_field": "goods"}
_NESTED = {"id_field": "order.id", "time_field": "order.at", "items_field": "order.lines[].sku"}
_TARGET = Target("at most", 2)

Event = dict[str, Any]


def measure(run: Run) -> Table:
    plain = Stream(zipf(run.size(20_000, 500))).as_json()
    events = list(map(msgspec.json.decode, plain))
    default_cost = _cost(plain, {})
    rows = []

    def add(work: str, values: list[bytes], **settings: object) -> None:
        cost = _cost(values, settings)
        label = f"{sum(map(len, values)) // len(values):,} bytes each"
        ratio = Figure(cost / default_cost, "x")
        rows.append(
            Row(work, Figure(cost * 1e6, "s", label), Figure(default_cost * 1e6, "s"), ratio, _TARGET)
        )

    def add_json(work: str, reshape: Callable[[int, Event], object], **settings: object) -> None:
        values = [msgspec.json.encode(reshape(number, event)) for number, event in enumerate(events)]
        add(work, values, **settings)

    add_json(
        "other names", lambda _, event: dict(zip(_RENAMED.values(), event.values(), strict=True)), **_RENAMED
    )
    add_json("nested paths", lambda _, event: _nested(event), **_NESTED)
    add_json("in a CloudEvent", lambda _, event: sources.in_cloud_event(event), envelope="data")
    for name, source in sources.WHOLE_ORDERS.items():
        add_json(name, lambda n, event, source=source: source(n, n, n, event["items"]), preset=name)
    add_json(
        "debezium", lambda n, event: sources.debezium("c", n, n, event["items"][0], n), preset="debezium"
    )
    with Registry() as registry:
        frame = registry.register(_AVRO)
        values = [frame + avro(_AVRO, event) for event in events]
        add("Avro", values, input_format="avro", schema_registry=registry.url)
    note = (
        "Time to decode a megabyte, against the default shape in JSON. The presets' events hold little "
        "beyond the fields that are read, so real ones cost less for each byte. Avro's "
        "time is mostly fastavro's, and its bytes are fewer."
    )
    return Table("Events of other shapes", note, rows)


def _nested(event: Event) -> Event:
    lines = [{"sku": item} for item in event["items"]]
    return {"order": {"id": event["id"], "at": event["timestamp"], "lines": lines}}


def _cost(values: list[bytes], settings: dict[str, object]) -> float:
    """Seconds a byte."""
    codec = EventCodec(load(settings))
    seconds, (events, reasons) = best_time(lambda: codec.decode(values))
    if len(events) != len(values) or not len(events.baskets.items):
        raise BenchmarkError(f"events were lost under {settings}: {set(reasons.values())}")
    return seconds / sum(map(len, values))
