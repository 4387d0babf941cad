import random
from itertools import combinations, groupby

import numpy as np
import pytest

from stream_miner.counting.basket_log import PackedBaskets
from stream_miner.counting.hash_tree import HashTree
from stream_miner.counting.levels import Candidates


def count_with_tree(itemsets, baskets, leaf_size):
    rows = sorted(tuple(sorted(items, reverse=True)) for items in itemsets)
    groups = [(prefix, len(list(group))) for prefix, group in groupby(rows, lambda row: row[:-1])]
    candidates = Candidates(
        np.array([prefix for prefix, _ in groups], np.int32),
        np.cumsum([0, *(size for _, size in groups)]),
        np.array([row[-1] for row in rows], np.int32),
        np.zeros(len(rows), np.int32),
    )
    tree = HashTree(candidates, leaf_size)
    items = np.array([item for basket in baskets for item in sorted(basket)], np.int32)
    tree.add(PackedBaskets(np.cumsum([0, *map(len, baskets)]), items), max(items.max(), rows[-1][0]) + 1)
    return {tuple(sorted(row)): count for row, count in zip(rows, candidates.counts, strict=True)}, tree


# Multiples of 1,024 share a bucket in every node of these trees.
@pytest.mark.parametrize("spread", [1, 3, 1024])
@pytest.mark.parametrize("leaf_size", [1, 2, 100])
def test_a_basket_counts_each_candidate_it_holds_once(spread, leaf_size):
    def spaced(*items):
        return tuple(item * spread for item in items)

    held = [spaced(1, 3, 7), spaced(3, 9, 12), spaced(1, 7, 12)]
    others = [spaced(3, 7, 11), spaced(1, 7, 10), spaced(1, 4, 7), spaced(7, 10, 12), spaced(1, 10, 12)]
    counts, _ = count_with_tree(held + others, [spaced(1, 3, 7, 9, 12)], leaf_size)
    assert counts == dict.fromkeys(held, 1) | dict.fromkeys(others, 0)


@pytest.mark.parametrize("seed", range(20))
def test_any_tree_agrees_with_subset_tests(seed):
    chance = random.Random(seed)
    length, items = chance.randint(2, 5), [item * chance.choice([1, 256]) for item in range(14)]
    itemsets = chance.sample(list(combinations(sorted(items), length)), 80)
    baskets = [chance.sample(items, chance.randint(0, 12)) for _ in range(60)]
    counts, _ = count_with_tree(itemsets, baskets, chance.randint(1, 5))
    assert counts == {each: sum(set(each) <= set(basket) for basket in baskets) for each in itemsets}


def test_a_long_leaf_is_searched_for_a_short_basket():
    pairs = [(item, 500) for item in range(0, 400, 2)]
    counts, _ = count_with_tree(pairs, [(6, 7, 500), (6, 398, 500), (6, 8)], leaf_size=4)
    assert {pair: count for pair, count in counts.items() if count} == {(6, 500): 2, (398, 500): 1}


def test_only_full_leaves_split():
    triples = list(combinations(range(6), 3))
    assert count_with_tree(triples, [(0, 1, 2)], leaf_size=10)[1].shape == (0, 1, 1)
    # The root splits on 2, 3, 4 and 5, which have 1, 2, 3 and 4 prefixes; only the last is full.
    assert count_with_tree(triples, [(0, 1, 2)], leaf_size=3)[1].shape == (2, 9, 7)
