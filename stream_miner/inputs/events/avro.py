"""One Avro value, read by fastavro within limits.

Nulls and empty records take no bytes, so a few bytes can announce millions of them, and fastavro would build
them all. It does call our reader for a logical type, so we give them a logical type whose reader counts them.
"""

import re
import threading
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

from stream_miner.times import to_datetime

MAX_VALUES = 500_000
MAX_VALUES_A_BYTE = 100
_MAX_DECIMAL_BYTES = 64
# fastavro's own limit, less the record that we put around each schema.
_MAX_DEPTH = 199

# The other logical types add nothing here, and a bad value in an unused field would refuse the event.
_KEPT = re.compile(r"date|(local-)?timestamp-(millis|micros|nanos)")
_COUNTED, _DECIMAL = "stream-miner-counted", "stream-miner-decimal"


class _PastLimitError(ValueError):
    pass


class _Budget(threading.local):
    values = 0


_budget = _Budget()


class AvroSchema:
    def __init__(self, definition: Any, references: Iterable[Any] = ()) -> None:
        """`references` define the named types that it uses, each before its users."""
        named: dict[str, Any] = {}
        try:
            for reference in references:
                fastavro.parse_schema(_metered(reference), named)
            # Only a record carries the named types along.
            outermost = {"name": "StreamMinerEvent", "type": "record"}
            fields = [{"name": "event", "type": _metered(definition)}]
            self._parsed = fastavro.parse_schema(outermost | {"fields": fields}, named)
        except Exception:  # fastavro raises many kinds.
            raise ValueError("is not a valid Avro schema") from None

    def read(self, data: bytes) -> Any:
        _budget.values = min(MAX_VALUES, MAX_VALUES_A_BYTE * (len(data) + 1))
        stream = BytesIO(data)
        try:
            outermost: Any = fastavro.schemaless_reader(stream, self._parsed)
        except _PastLimitError:
            raise
        except RecursionError:
            raise ValueError(f"the event is nested over {_MAX_DEPTH} levels deep") from None
        except Exception:  # fastavro raises many kinds, and some quote the event.
            raise ValueError("the event does not fit its Avro schema") from None
        if stream.tell() != len(data):
            raise ValueError("the event is longer than its Avro schema says")
        return outermost["event"]


def _metered(schema: Any) -> Any:
    if isinstance(schema, list):
        # A null in a union takes a byte, so it needs no counting.
        return [choice if choice == "null" else _metered(choice) for choice in schema]
    if isinstance(schema, str):
        return {"type": schema, "logicalType": _COUNTED} if schema == "null" else schema
    kind, logical = schema["type"], schema.get("logicalType")
    metered = {k: v for k, v in schema.items() if k != "logicalType" or _KEPT.fullmatch(str(logical))}
    if kind in ("record", "error"):
        fields = [{"name": field["name"], "type": _metered(field["type"])} for field in schema["fields"]]
        return metered | {"fields": fields, "logicalType": _COUNTED}
    if kind == "null":
        return _metered(kind)
    if logical == "decimal":
        return metered | {"logicalType": _DECIMAL}
    inner = {"array": "items", "map": "values"}.get(kind)
    return metered | {inner: _metered(schema[inner])} if inner else metered


def _count(value: dict[str, Any] | None, _: object, __: object) -> Any:
    _budget.values -= 1 + len(value or ())
    if _budget.values < 0:
        raise _PastLimitError(f"the event has over {MAX_VALUES:,} values, or over {MAX_VALUES_A_BYTE} a byte")
    return value


def _decimal(data: bytes, schema: dict[str, Any], _: object) -> Any:
    # The time to convert one grows with the square of its length.
    if len(data) > _MAX_DECIMAL_BYTES:
        raise _PastLimitError(f"a decimal is over {_MAX_DECIMAL_BYTES} bytes")
    return _readers["bytes-decimal"](data, schema, None)


_readers: dict[str, Any] = LOGICAL_READERS
_readers |= {f"{kind}-{_COUNTED}": _count for kind in ("record", "error", "null")}
# fastavro leaves nanoseconds as numbers. That is read right as a time in UTC, but not as a local one.
_readers["long-local-timestamp-nanos"] = lambda ns, *_: to_datetime(ns // 1000).replace(tzinfo=None)
_readers |= {f"{kind}-{_DECIMAL}": _decimal for kind in ("bytes", "fixed")}
