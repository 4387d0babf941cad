"""An event's bytes to a given type, from JSON, msgpack or Avro, within the limits on size and nesting."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any
from uuid import UUID

import msgspec

from stream_miner.inputs.limits import MAX_DEPTH, check_bytes, check_json, check_msgpack
from stream_miner.settings import Settings

Decode = Callable[[bytes], Any]

# The size of Confluent's frame, by its first byte. A schema's id follows a 0, and its GUID follows a 1.
_FRAME_BYTES = {0: 5, 1: 17}
_BRACE = ord("{")


def decoder(settings: Settings, kind: Any) -> Decode:
    """A function that decodes a value that is not empty. A bad one raises ValueError or RecursionError."""
    if settings.input_format == "avro":
        return _framed(settings, kind)
    return _json(kind) if settings.input_format == "json" else _msgpack(kind)


def _json(kind: Any) -> Decode:
    parse, always_within_limits = msgspec.json.Decoder(kind).decode, 2 * MAX_DEPTH

    def decode(value: bytes) -> Any:
        if value[0] != _BRACE:
            value = _framed_json(value) if value[0] in _FRAME_BYTES else value.removeprefix(BOM_UTF8)
        if len(value) > always_within_limits:
            check_json(value)
        return parse(value)

    return decode


def _framed_json(value: bytes) -> bytes:
    if not (body := value[_FRAME_BYTES[value[0]] :]).lstrip().startswith((b"{", b"[")):
        raise ValueError(
            "the event is framed, but holds no JSON: for Avro, set input_format and schema_registry"
        )
    return body


def _msgpack(kind: Any) -> Decode:
    parse = msgspec.msgpack.Decoder(kind).decode

    def decode(value: bytes) -> Any:
        if len(value) > MAX_DEPTH:
            check_msgpack(value)
        return parse(value)

    return decode


def _framed(settings: Settings, kind: Any) -> Decode:
    from stream_miner.inputs.events.registry import SchemaRegistry

    registry, from_json = SchemaRegistry(settings.schema_registry or ""), _json(kind)
    # Within a struct, msgspec works out the type once and not for each event.
    holder: Any = msgspec.defstruct("Holder", [("event", kind)])

    def decode(value: bytes) -> Any:
        check_bytes(value)
        if not (size := _FRAME_BYTES.get(value[0])) or len(value) < size:
            raise ValueError("the event lacks Confluent's framing, a zero byte and a schema id")
        schema = registry.schema(UUID(bytes=value[1:size]) if value[0] else int.from_bytes(value[1:size]))
        if schema is None:
            return from_json(value)
        return msgspec.convert({"event": schema.read(value[size:])}, holder).event

    return decode
