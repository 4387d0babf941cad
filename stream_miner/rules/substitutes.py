"""Pairs of frequent items that occur together far less than chance would have it."""

import math

import numpy as np

from stream_miner.counting.carried import WindowCounts
from stream_miner.counting.levels import Level, OverBudgetError
from stream_miner.mining.baskets import Flags, Int64s, starts_of
from stream_miner.rules.chance import DEFAULT_SIGNIFICANCE, log_chance_of_as_few
from stream_miner.settings import Settings


def find_substitutes(
    counts: WindowCounts, items: Level, wanted: Flags, settings: Settings, min_count: int
) -> Int64s:
    """Antecedents, consequents and counts, with each pair both ways. The sides are rows of `items`."""
    baskets, rows = counts.baskets, np.flatnonzero(wanted)
    rows = rows[np.argsort(-items.counts[rows], kind="stable")]
    falling = items.counts[rows].astype(np.int64)
    # Only pairs that chance would bring together `min_count` times can be missed.
    partners = np.searchsorted(-falling, -min_count * baskets // falling, "right").clip(
        max=np.arange(len(rows))
    )
    starts = starts_of(partners)
    if starts[-1] > settings.max_candidates:
        raise OverBudgetError("max_candidates")
    one, other = rows.repeat(partners), rows[np.arange(starts[-1]) - starts[:-1].repeat(partners)]
    both = counts.of_pairs(items.last[one], items.last[other])
    integers = np.stack([np.full(len(both), baskets), both, items.counts[one], items.counts[other]])
    tests = max(1, math.comb(int(np.count_nonzero(counts.item_counts)), 2))
    found = np.flatnonzero(2 * both * baskets <= integers[2] * integers[3])
    risk = settings.significance or DEFAULT_SIGNIFICANCE
    found = found[log_chance_of_as_few(integers[:, found]) <= math.log(risk / tests)]
    return np.concatenate(
        [np.stack([one, other, both])[:, found], np.stack([other, one, both])[:, found]], axis=1
    )
