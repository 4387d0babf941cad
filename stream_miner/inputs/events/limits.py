"""Limits on one event, well above real use: the largest public baskets hold 1,110 items."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

MAX_EVENT_BYTES = 1_000_000
MAX_BASKET_ITEMS = 10_000
MAX_ITEM_LENGTH = 1_000
# Lists and objects within each other, the event itself included.
MAX_DEPTH = 500
TOO_DEEP = f"the event is nested over {MAX_DEPTH} levels deep"

_TOO_MANY_DIGITS = 10**MAX_ITEM_LENGTH
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_MSGPACK_OPENERS = bytes(set(range(256)) - {*range(0x80, 0xA0), *range(0xDC, 0xE0)})
_LEVELS = np.zeros(256, np.int8)
_LEVELS[list(b"[{")], _LEVELS[list(b"]}")] = 1, -1
_skip_msgpack = msgspec.msgpack.Decoder(msgspec.Raw).decode


def check_bytes(value: bytes) -> None:
    if len(value) > MAX_EVENT_BYTES:
        raise ValueError(f"the event is over {MAX_EVENT_BYTES:,} bytes")


def check_json(value: bytes) -> None:
    """A level takes two bytes, so only an event of over twice MAX_DEPTH bytes needs this."""
    check_bytes(value)
    if value.count(b"[") + value.count(b"{") > MAX_DEPTH:
        unescaped = value.replace(b"\\\\", b"").replace(b'\\"', b"")
        marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
        in_text = np.logical_xor.accumulate(marks == ord('"'))
        if _LEVELS[marks[~in_text]].cumsum().max(initial=0) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)


def check_msgpack(value: bytes) -> None:
    """A level takes one byte, so only an event of over MAX_DEPTH bytes needs this."""
    check_bytes(value)
    # Skipping allocates nothing, and shows that each list is as long as it says.
    _skip_msgpack(value)
    if len(value.translate(None, _NOT_MSGPACK_OPENERS)) > MAX_DEPTH:
        level: list[Any] = [[msgspec.msgpack.decode(value)]]
        for _ in range(MAX_DEPTH + 1):
            parts = (part for outer in level for part in (outer.values() if type(outer) is dict else outer))
            if not (level := [part for part in parts if type(part) in (dict, list)]):
                return
        raise ValueError(TOO_DEEP)


def always_within_item_limits(input_format: str) -> int:
    """The bytes up to which an event needs no `check_items`. In Avro, an item may take none."""
    return 0 if input_format == "avro" else MAX_ITEM_LENGTH


def check_items(items: Sequence[Any]) -> None:
    if len(items) > MAX_BASKET_ITEMS:
        raise ValueError(f"the basket has over {MAX_BASKET_ITEMS:,} items")
    for item in items:
        if len(item) > MAX_ITEM_LENGTH if type(item) is str else item and abs(item) >= _TOO_MANY_DIGITS:
            raise ValueError(f"an item is over {MAX_ITEM_LENGTH:,} characters")
