"""Whether the published window has fallen far behind the orders, judged without asking the miner."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from stream_miner.real_time import real_time_us
from stream_miner.rules.records import Summary
from stream_miner.store.batches import Head
from stream_miner.times import MINUTE_US, NO_TIME
from stream_miner.topics.admin import Admin
from stream_miner.topics.input_ends import Ends, InputEnds

_FAR_BEHIND_US = 5 * MINUTE_US
# One live order may be an outlier in a replay, which must not make the rules stale for good.
_LIVE_ORDER_COUNTS_FOR_US = 15 * MINUTE_US


class Input(NamedTuple):
    ends: Ends
    # By partition, the offset below which the records were written so long ago that they should be read.
    overdue: dict[int, int]


NO_INPUT = Input(Ends({}, {}, {}), {})


def look_at_input(admin: Admin, input_ends: InputEnds) -> Input:
    topic = admin.input_topic()
    if topic is None:
        return NO_INPUT
    ends = input_ends.fetch(topic.partitions)
    recent = admin.input_offsets_since(topic.partitions, real_time_us() - _FAR_BEHIND_US)
    return Input(ends, {p: min(end, recent.get(p, end)) for p, end in ends.readable.items()})


def newest_order_us(heads: Iterable[Head]) -> int:
    since_us = real_time_us() - _LIVE_ORDER_COUNTS_FOR_US
    times_us = (max(head.newest_us, head.live_us if head.live_us > since_us else NO_TIME) for head in heads)
    return max(times_us, default=NO_TIME)


def unpublished(ends: Ends, summary: Summary | None) -> int:
    published = summary.partition_offsets if summary else {}
    return sum(max(0, end - published.get(partition, 0)) for partition, end in ends.written.items())


def why_stale(seen: Input, newest_us: int, summary: Summary | None, heads: Mapping[int, Head]) -> str | None:
    """Give `seen` and `newest_us` from a moment before the rest, so that work in flight does not count."""
    if summary is None:
        is_unread = any(heads[partition].miner_cursor < end for partition, end in seen.ends.readable.items())
        has_orders = is_unread or newest_order_us(heads.values()) != NO_TIME
        return "there are orders, and no window of them has been published yet" if has_orders else None
    if any(heads[partition].miner_cursor < offset for partition, offset in seen.overdue.items()):
        return "orders that were written over five minutes ago are still unread"
    # A window by count waits for events, however much time passes.
    is_due = summary.closed_until is not None or unpublished(seen.ends, summary) > summary.baskets
    if is_due and newest_us > summary.next_close_us + _FAR_BEHIND_US:
        return "the window is far behind the newest orders"
    return None
