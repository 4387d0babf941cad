"""The bytes that Redis holds: msgpack maps, with each column in the narrowest integers that hold it."""

from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.counting.levels import Candidates
from stream_miner.data.baskets import Baskets, starts_of
from stream_miner.data.batch import Batch
from stream_miner.data.details import ARRAYS, Details
from stream_miner.errors import InputError
from stream_miner.rules.records import ENCODERS, Summary, decode
from stream_miner.rules.rule_sets import NamedRules, Order
from stream_miner.rules.snapshot import SegmentRules
from stream_miner.store.connection import FOREIGN_KEYS

# Raise this only when an older release would misread a value. A new optional key does not need that.
FORMAT = 1


def pack(fields: dict[str, Any]) -> bytes:
    packed: bytes = msgpack.packb({"format": FORMAT, **fields}, default=_pack_column)
    return packed


def unpack(packed: bytes, lists: bool = True) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = msgpack.unpackb(packed, use_list=lists)
        found = fields["format"]
    except ValueError, TypeError, KeyError:
        raise InputError(FOREIGN_KEYS) from None
    if found != FORMAT:
        raise InputError(f"Redis holds state in format {found}, and this release reads {FORMAT}: upgrade it")
    return fields


def _pack_column(column: NDArray[Any]) -> list[Any]:
    base, top = (int(column.min()), int(column.max())) if column.size else (0, 0)
    narrow = np.min_scalar_type(top - base).newbyteorder("<")
    return [base, narrow.str, column.shape, (column - base if base else column).astype(narrow).tobytes()]


def _column(packed: list[Any], dtype: type[np.generic] = np.int64) -> NDArray[Any]:
    base, narrow, shape, data = packed
    column: NDArray[Any] = np.frombuffer(data, narrow).reshape(shape).astype(dtype)
    column += dtype(base)
    return column


def _pack_baskets(baskets: Baskets) -> dict[str, Any]:
    return {"names": baskets.names, "lengths": np.diff(baskets.starts), "items": baskets.items}


def _baskets(fields: dict[str, Any]) -> Baskets:
    return Baskets(starts_of(_column(fields["lengths"])), _column(fields["items"], np.int32), fields["names"])


def _pack_details(details: Details) -> dict[str, Any]:
    fields = details.arrays()
    if details.segments is not None:
        fields["segments"] = _pack_baskets(details.segments)
    if details.names:
        fields["display_names"] = details.names
    return fields


def _details(fields: dict[str, Any]) -> Details:
    return Details(
        **{name: _column(fields[name], dtype) for name, dtype in ARRAYS.items() if name in fields},
        segments=_baskets(fields["segments"]) if "segments" in fields else None,
        names=fields.get("display_names", {}),
    )


def pack_batch(batch: Batch) -> bytes:
    return pack(
        {
            "partition": batch.partition,
            "first_offset": batch.first_offset,
            "next_offset": batch.next_offset,
            **_pack_baskets(batch.baskets),
            **_pack_details(batch.details),
            "times_us": batch.times_us,
            "ids": batch.ids,
            "offsets": batch.offsets,
            "arrived_us": batch.written_us,
            "history_written_us": batch.history_written_us,
            "lost_until_us": batch.lost_until_us,
        }
    )


def unpack_batch(packed: bytes) -> Batch:
    fields = unpack(packed)
    return Batch(
        fields["partition"],
        fields["first_offset"],
        fields["next_offset"],
        _baskets(fields),
        _column(fields["times_us"]),
        _column(fields["ids"], np.uint64),
        _column(fields["offsets"]),
        fields["arrived_us"],
        fields["lost_until_us"],
        _details(fields),
        fields.get("history_written_us", fields["arrived_us"]),
    )


def pack_segment(part: SegmentRules, written: NamedRules) -> bytes:
    rules = part.rules
    return pack(
        {
            "summary": ENCODERS["msgpack"](part.summary),
            "popular": part.popular,
            "sides": rules.sides,
            "antecedents": rules.antecedents,
            "consequents": rules.consequents,
            "integers": rules.integers,
            "written_less_integers": written.integers - rules.integers,
            "order": rules.order,
            "display_names": rules.names,
            "trends": rules.trends,
            "since_us": rules.since_us,
        }
    )


def unpack_segment(packed: bytes, as_written: bool, summary: Summary | None = None) -> SegmentRules:
    fields = unpack(packed, lists=False)
    summary = summary or decode(fields["summary"], Summary)
    integers = _column(fields["integers"]) + (_column(fields["written_less_integers"]) if as_written else 0)
    trends, since_us = (fields.get(name) for name in ("trends", "since_us"))
    rules = NamedRules(
        fields["sides"],
        _column(fields["antecedents"]),
        _column(fields["consequents"]),
        integers,
        summary.segment,
        Order(*fields.get("order", ())),
        fields.get("display_names", {}),
        _column(trends) if trends else None,
        _column(since_us) if since_us else None,
    )
    return SegmentRules(summary, rules, list(fields.get("popular", ())))


def pack_counts(counts: Checkpoint) -> bytes:
    passes = [
        {"prefixes": each.prefixes, "sizes": np.diff(each.starts), "last": each.last, "counts": each.counts}
        for each in counts.passes
    ]
    return pack({"names": counts.names, "item_counts": counts.item_counts, "passes": passes})


def unpack_counts(packed: bytes) -> Checkpoint:
    fields = unpack(packed)
    passes = [
        Candidates(
            _column(each["prefixes"], np.int32),
            starts_of(_column(each["sizes"])),
            _column(each["last"], np.int32),
            _column(each["counts"], np.int32),
        )
        for each in fields["passes"]
    ]
    return Checkpoint(fields["names"], _column(fields["item_counts"]), passes)
