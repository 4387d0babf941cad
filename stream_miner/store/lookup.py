"""The current window's baskets, read back from the stored batches."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stream_miner.data.baskets import Baskets, starts_of
from stream_miner.data.batch import Batch
from stream_miner.errors import UnavailableError
from stream_miner.rules.records import Summary
from stream_miner.store.store import Store
from stream_miner.windows.extent import Extent

if TYPE_CHECKING:
    from stream_miner.engine.window_counter import WindowCounter


def read_window(
    store: Store, summary: Summary, counter: WindowCounter, only: Collection[str] | None = None
) -> Summary:
    """Move the counter to this window or a later one, and say which. With `only`, keep no other items."""
    cursors: dict[int, int] = {}
    # The window may move on meanwhile. Each round reads only what is new, until one fits between two updates.
    for _ in range(100):
        for partition in summary.partition_offsets:
            for batch, _ in store.batches(partition).since(cursors.get(partition, 0)):
                batch = batch.between(cursors.get(partition, 0), batch.next_offset)
                counter.add(batch if only is None else _with_only(batch, only))
                cursors[partition] = batch.next_offset
        read_for, summary = summary, store.current.summary() or summary
        if summary.version == read_for.version:
            break
    if read_for.closed_until is None:
        # A window by count spans only its baskets, and what cancels or replaces an order can lie outside.
        eligible = Extent.between(read_for.held_from_us, read_for.future_from_us)
    else:
        eligible = Extent.between(read_for.start_us, read_for.end_us)
    baskets = read_for.baskets + read_for.too_large
    window = counter.events.last(baskets, eligible.below(read_for.partition_offsets))
    if counter.events.baskets_in(window) != baskets:
        raise UnavailableError("the miner is catching up, and Redis lacks part of the last window; try again")
    counter.move_to(window, None)
    return read_for


def _with_only(batch: Batch, items: Collection[str]) -> Batch:
    baskets = batch.baskets
    wanted = np.array([name in items for name in baskets.names], np.bool_)
    kept = wanted[baskets.items]
    codes = starts_of(wanted)[baskets.items[kept]].astype(np.int32)
    names = [name for name in baskets.names if name in items]
    return replace(batch, baskets=Baskets(starts_of(kept)[baskets.starts], codes, names))
