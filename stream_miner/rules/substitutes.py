"""Pairs of frequent items that occur together far less than chance would have it."""

import math

import numpy as np

from stream_miner.counting.counter import Counter
from stream_miner.counting.levels import Level, OverBudgetError
from stream_miner.data.baskets import Int64s, starts_of
from stream_miner.rules.chance import DEFAULT_SIGNIFICANCE, log_chance_of_as_few
from stream_miner.settings.core import RuleSettings


def find_substitutes(counter: Counter, items: Level, settings: RuleSettings, min_count: int) -> Int64s:
    """Antecedents, consequents and counts, with each pair both ways. The sides are rows of `items`."""
    baskets, names, dimensions = counter.baskets, counter.names, settings.dimension_prefixes
    rows = np.flatnonzero([not names[item].startswith(dimensions) for item in items.last.tolist()])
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
    both = counter.count_pairs(items.last[one], items.last[other])
    integers = np.stack([np.full(len(both), baskets), both, items.counts[one], items.counts[other]])
    tests = max(1, math.comb(int(np.count_nonzero(counter.item_counts)), 2))
    found = np.flatnonzero(2 * both * baskets <= integers[2] * integers[3])
    risk = settings.significance or DEFAULT_SIGNIFICANCE
    found = found[log_chance_of_as_few(integers[:, found]) <= math.log(risk / tests)]
    return np.concatenate(
        [np.stack([one, other, both])[:, found], np.stack([other, one, both])[:, found]], axis=1
    )
