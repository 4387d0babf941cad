"""Limits on one event, well above real use: the largest public baskets hold 1,110 items."""

from typing import Any

import msgspec
import numpy as np

from stream_miner.inputs.arrays import Events

MAX_EVENT_BYTES = 1_000_000
MAX_BASKET_ITEMS = 10_000
MAX_ITEM_LENGTH = 1_000
# How deeply lists and objects may be nested. The event itself is the first level.
MAX_DEPTH = 500
TOO_DEEP = f"the event is nested over {MAX_DEPTH} levels deep"

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_MSGPACK_OPENERS = bytes(set(range(256)) - {*range(0x80, 0xA0), *range(0xDC, 0xE0)})
_LEVELS = np.zeros(256, np.int8)
_LEVELS[list(b"[{")], _LEVELS[list(b"]}")] = 1, -1
_skip_msgpack = msgspec.msgpack.Decoder(msgspec.Raw).decode


def reason_for(error: ValueError | RecursionError) -> str:
    return TOO_DEEP if isinstance(error, RecursionError) else str(error)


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


def past_limits(events: Events) -> dict[int, str]:
    """The reason for each basket that is too large. Files have these limits too, since `feed` sends them."""
    baskets, reasons = events.baskets, {}
    # A character takes at most four bytes, so a shorter basket cannot be too large.
    for row in np.flatnonzero(np.diff(baskets.starts) > MAX_EVENT_BYTES // (4 * MAX_ITEM_LENGTH)).tolist():
        items = baskets.items[baskets.starts[row] : baskets.starts[row + 1]]
        if len(items) > MAX_BASKET_ITEMS:
            reasons[row] = f"the basket has over {MAX_BASKET_ITEMS:,} items"
        elif len(msgspec.json.encode([baskets.names[item] for item in items.tolist()])) > MAX_EVENT_BYTES:
            reasons[row] = f"the basket is over {MAX_EVENT_BYTES:,} bytes"
    for part in filter(None, (baskets, events.details.segments)):
        if max(map(len, part.names), default=0) > MAX_ITEM_LENGTH:
            is_long = np.array([len(name) > MAX_ITEM_LENGTH for name in part.names])[part.items]
            rows = np.searchsorted(part.starts, np.flatnonzero(is_long), "right") - 1
            reasons |= dict.fromkeys(rows.tolist(), f"an item is over {MAX_ITEM_LENGTH:,} characters")
    return reasons
