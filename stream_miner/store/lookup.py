"""The current window's baskets, read back from the stored batches."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from stream_miner.errors import UnavailableError
from stream_miner.mining.baskets import Baskets, starts_of
from stream_miner.rules.records import Summary
from stream_miner.store.store import Store
from stream_miner.windows.batch import Batch

if TYPE_CHECKING:
    from stream_miner.engine.window_miner import WindowMiner


def read_window(
    store: Store, summary: Summary, miner: WindowMiner, only: Collection[str] | None = None
) -> Summary:
    """Move the miner to this window or a later one, and say which. `only` these items take little memory."""
    cursors: dict[int, int] = {}
    if miner.baskets.limits_basket_size:
        # A basket's size shows only with all its items.
        only = None
    # The window may move on meanwhile. Each round reads only what is new, until one fits between two updates.
    for _ in range(100):
        for partition in summary.partition_offsets:
            for batch, _ in store.batches(partition).since(cursors.get(partition, 0)):
                batch = batch.between(cursors.get(partition, 0), batch.next_offset)
                miner.add(batch if only is None else _with_only(batch, only))
                cursors[partition] = batch.next_offset
        read_for, summary = summary, store.current.summary() or summary
        if summary.version == read_for.version:
            break
    held = miner.held
    # A window by count spans only its baskets, and what cancels or replaces an order can lie outside.
    by_count = read_for.closed_until is None
    start_us, end_us = (
        (read_for.held_from_us, read_for.future_from_us) if by_count else (read_for.start_us, read_for.end_us)
    )
    eligible = held.below(read_for.partition_offsets) & (held.times_us >= start_us) & (held.times_us < end_us)
    baskets = read_for.baskets + read_for.too_large
    rows = held.last(baskets, held.winners(eligible))
    if held.baskets_in(rows) != baskets:
        raise UnavailableError("the miner is catching up, and Redis lacks part of the last window; try again")
    miner.move_to(rows)
    return read_for


def _with_only(batch: Batch, items: Collection[str]) -> Batch:
    baskets = batch.baskets
    wanted = np.array([name in items for name in baskets.names], np.bool_)
    kept = wanted[baskets.items]
    codes = starts_of(wanted)[baskets.items[kept]].astype(np.int32)
    names = [name for name in baskets.names if name in items]
    return replace(batch, baskets=Baskets(starts_of(kept)[baskets.starts], codes, names))
