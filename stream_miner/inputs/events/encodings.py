"""An event's bytes to a given type, from JSON, msgpack or Avro, within the limits on size and nesting."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

import msgspec

from stream_miner.inputs.events.limits import MAX_DEPTH, check_bytes, check_json, check_msgpack
from stream_miner.settings import Settings

Decode = Callable[[bytes], Any]

# Confluent's framing: a zero byte and a four-byte schema id.
_FRAME = 5
_BRACE = ord("{")


def decoder(settings: Settings, kind: Any) -> Decode:
    """It takes one byte or more. It raises ValueError or RecursionError for a bad event."""
    if settings.input_format == "avro":
        return _framed(settings, kind)
    return _json(kind) if settings.input_format == "json" else _msgpack(kind)


def _json(kind: Any) -> Decode:
    parse, always_within_limits = msgspec.json.Decoder(kind).decode, 2 * MAX_DEPTH

    def decode(value: bytes) -> Any:
        if value[0] != _BRACE:
            value = value.removeprefix(BOM_UTF8) if value[0] else _framed_json(value)
        if len(value) > always_within_limits:
            check_json(value)
        return parse(value)

    return decode


def _framed_json(value: bytes) -> bytes:
    if not value[_FRAME:].lstrip().startswith((b"{", b"[")):
        raise ValueError(
            "the event is framed, but holds no JSON: for Avro, set input_format and schema_registry"
        )
    return value[_FRAME:]


def _msgpack(kind: Any) -> Decode:
    parse = msgspec.msgpack.Decoder(kind).decode

    def decode(value: bytes) -> Any:
        if len(value) > MAX_DEPTH:
            check_msgpack(value)
        return parse(value)

    return decode


def _framed(settings: Settings, kind: Any) -> Decode:
    from stream_miner.inputs.events.registry import Registry

    registry, from_json = Registry(settings.schema_registry or ""), _json(kind)
    # Within a struct, msgspec works out the type once and not for each event.
    holder: Any = msgspec.defstruct("Holder", [("event", kind)])

    def decode(value: bytes) -> Any:
        check_bytes(value)
        if value[0] or len(value) < _FRAME:
            raise ValueError("the event lacks Confluent's framing, a zero byte and a schema id")
        schema = registry.schema(int.from_bytes(value[1:_FRAME]))
        if schema is None:
            return from_json(value)
        return msgspec.convert({"event": schema.read(value[_FRAME:])}, holder).event

    return decode
