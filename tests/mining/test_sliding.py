import gc
import random

import pytest

from stream_miner import InputError, SlidingMiner, jit, mine
from stream_miner.counting import auto_counter, pair_table
from stream_miner.counting import tid_lists as holders
from stream_miner.counting.hash_tree import HashTree
from tests import oracle


@pytest.mark.parametrize("seed", range(24))
def test_carried_counts_equal_counting_afresh(seed, monkeypatch):
    """Under drift, bursts, new items, and pushes from none to more than a window."""
    chance = random.Random(seed)
    if seed % 4 == 0:
        monkeypatch.setattr(auto_counter, "MOST_CARRIED_PAIRS", chance.choice([60, 200, 500]))
        monkeypatch.setattr(pair_table, "_PAIRS_AT_A_TIME", 16)
    if seed % 3 == 0:
        monkeypatch.setattr(holders, "MOST_INDEXED", 500)
    window, items = chance.choice([40, 150, 400]), chance.choice([8, 25, 120])
    threshold = chance.choice([{"min_count": 2}, {"min_count": 5}, {"min_support": 0.02}])
    miner = SlidingMiner(
        window, min_confidence=0.4, counter=chance.choice(["auto", "auto", "hash-tree"]), **threshold
    )
    pushed, shift = [], 0
    for step in range(45):
        shift += chance.random() < 0.2
        more = oracle.random_baskets(
            chance, chance.choice([0, 1, 3, 10, 10, 25, window + 5][: 6 + step % 2]), items, 7, shift
        )
        if chance.random() < 0.15:
            more += [[f"burst{step}", f"burst{step - 1}", "i0", "i1"]] * 6
        pushed += more
        result = miner.push(more)
        baskets = pushed[-window:]
        count = oracle.least_count(len(baskets), **threshold)
        assert oracle.as_counts(result.itemsets) == oracle.itemsets(baskets, count)
        if step % 9 == 0:
            assert oracle.as_integers(result.rules) == oracle.rules(baskets, count, 0.4)


@pytest.mark.parametrize("seed", range(8))
def test_pairs_that_overflow_a_byte_or_lie_past_the_triangle(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(pair_table, "_MOST_BYTES", [2**20, 12][seed % 2])
    monkeypatch.setattr(jit, "_STEPS_WORTH_A_THREAD", 10)
    min_count = [4, 200, 256, 300][seed // 2]
    miner = SlidingMiner(3000, min_count=min_count, max_length=3)
    pushed, pair_counts = [], []
    for step in range(25):
        more = oracle.random_baskets(chance, 400 if step else 2000, 12 if seed > 1 else 90, 9, step // 6)
        pushed += more
        expected = oracle.itemsets(pushed[-3000:], min_count, 3)
        assert oracle.as_counts(miner.push(more).itemsets) == expected
        pair_counts += [count for items, count in expected.items() if len(items) == 2]
    assert max(pair_counts) > 256
    assert min(pair_counts) < min_count + 10


@pytest.mark.parametrize("most_bytes", [2**20, 12])
def test_a_slide_is_refused_exactly_when_it_exceeds_the_budget(most_bytes, monkeypatch):
    monkeypatch.setattr(pair_table, "_MOST_BYTES", most_bytes)
    # 256 leaves a pair's byte at zero.
    baskets = oracle.random_baskets(random.Random(0), 700, 14, longest=9) + [["x", "y"]] * 256
    needed = sum(oracle.candidates(baskets, 3))
    fitting, short = (SlidingMiner(1000, min_count=3, max_candidates=most) for most in (needed, needed - 1))
    rare = oracle.itemsets(baskets[:700], 3)
    last = next(basket for basket in baskets if sum(oracle.candidates(_without(baskets, basket), 3)) < needed)
    for miner in (fitting, short):
        miner.push(_without(baskets, last))
    assert oracle.as_counts(fitting.push([last]).itemsets).keys() > rare.keys()
    with pytest.raises(InputError, match="max_candidates"):
        short.push([last])


def _without(baskets, basket):
    return [each for each in baskets if each is not basket]


def test_a_slide_counts_only_new_candidates_over_the_window():
    chance = random.Random(0)
    miner = SlidingMiner(5000, min_count=10)
    miner.push(oracle.random_baskets(chance, 5000, 60, longest=10))
    third = miner.push(oracle.random_baskets(chance, 50, 60, longest=10)).passes[2]
    assert 0 < third.uncounted < third.candidates.size / 10


def test_the_counts_of_earlier_slides_are_freed_without_the_collector():
    chance, miner = random.Random(0), SlidingMiner(3000, min_count=5)
    miner.push(oracle.random_baskets(chance, 3000, 60))
    gc.collect()
    gc.disable()
    try:
        for _ in range(20):
            passes = miner.push(oracle.random_baskets(chance, 300, 60)).passes
        trees = sum(type(each) is HashTree for each in gc.get_objects())
    finally:
        gc.enable()
    assert trees <= 2 * len(passes)


def test_an_earlier_result_is_not_changed_by_later_pushes():
    chance = random.Random(1)
    first = oracle.random_baskets(chance, 200, 10)
    miner = SlidingMiner(200, min_count=4)
    result = miner.push(first)
    for step in range(40):
        miner.push([[f"new{step}-{n}" for n in range(number, number + 4)] for number in range(0, 160, 4)])
    assert oracle.as_integers(result.rules) == oracle.as_integers(mine(first, min_count=4).rules)


def test_items_that_have_left_are_forgotten():
    miner = SlidingMiner(100, min_count=2)
    for step in range(300):
        result = miner.push([[f"{step}-{n}", f"{step}-{n + 1}"] for n in range(50)])
    assert len(result.itemsets.names) < 2000


def test_a_refused_window_does_not_spoil_later_ones():
    miner = SlidingMiner(10, min_count=1, max_candidates=100)
    miner.push([["a", "b"]] * 10)
    with pytest.raises(InputError, match="count 2 fits"):
        miner.push([list("abcdefghijklmnop")])
    assert oracle.as_counts(miner.push([["a", "c"]] * 10).itemsets) == {
        ("a",): 10,
        ("c",): 10,
        ("a", "c"): 10,
    }
