"""The exact count of any itemset in the current window."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from stream_miner.engine.records import Summary
from stream_miner.errors import UnavailableError
from stream_miner.mining.baskets import Baskets, starts_of
from stream_miner.store.store import Store
from stream_miner.windows.batch import Batch


def count_itemset(store: Store, items: Collection[str]) -> tuple[Summary, int] | None:
    """From the saved counts if the itemset was a candidate, or else from the window's baskets."""
    if (found := store.current.counts()) is None:
        return None
    summary, counts = found
    count = counts.count_of(items)
    return (summary, count) if count is not None else _count_in_batches(store, summary, items)


def _count_in_batches(store: Store, summary: Summary, items: Collection[str]) -> tuple[Summary, int]:
    from stream_miner.windows.held import HeldEvents

    held, cursors = HeldEvents(), dict[int, int]()
    # The window may move on meanwhile. Each round reads only what is new, until one fits between two updates.
    for _ in range(100):
        for partition in summary.partition_offsets:
            for batch, _ in store.batches(partition).since(cursors.get(partition, 0)):
                held.add(_marked(batch.between(cursors.get(partition, 0), batch.next_offset), items))
                cursors[partition] = batch.next_offset
        read_for, summary = summary, store.current.summary() or summary
        if summary.version == read_for.version:
            break
    eligible = held.below(read_for.partition_offsets) & (held.times_us >= read_for.start_us)
    rows = held.last(read_for.baskets, eligible & (held.times_us < read_for.end_us))
    if np.count_nonzero(rows) != read_for.baskets:
        raise UnavailableError("the miner is catching up, and Redis lacks part of the last window; try again")
    return read_for, int(np.count_nonzero(rows & (np.diff(held.log.starts) == len(items))))


def _marked(batch: Batch, items: Collection[str]) -> Batch:
    """The batch with only these items, so that a window of any size takes little memory."""
    baskets = batch.baskets
    wanted = np.array([name in items for name in baskets.names], np.bool_)
    kept = wanted[baskets.items]
    codes = starts_of(wanted)[baskets.items[kept]].astype(np.int32)
    names = [name for name in baskets.names if name in items]
    return replace(batch, baskets=Baskets(starts_of(kept)[baskets.starts], codes, names))
