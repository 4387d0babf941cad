import random

import numpy as np
import pandas
import pytest
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

from stream_miner import InputError, jit, mine
from stream_miner.counting import bitmaps
from tests import oracle


@pytest.mark.parametrize("seed", range(40))
def test_brute_force_agrees(seed, monkeypatch):
    chance = random.Random(seed)
    if seed % 3 == 0:
        monkeypatch.setattr(bitmaps, "MOST_WORDS", 8)
        monkeypatch.setattr(jit, "_STEPS_WORTH_A_THREAD", 10)
    baskets = oracle.random_baskets(chance, chance.randint(1, 300), chance.choice([5, 20, 150]), longest=9)
    count, confidence = chance.randint(1, 6), chance.choice([0, 0.25, 0.5, 0.7, 1])
    limits = {"max_length": chance.choice([None, 1, 2, 4]), "max_consequent": chance.choice([None, 1, 2])}
    counter = chance.choice(["auto", "hash-tree"])
    result = mine(baskets, min_count=count, min_confidence=confidence, counter=counter, **limits)
    counts = oracle.itemsets(baskets, count, limits["max_length"])
    assert oracle.as_counts(result.itemsets) == counts
    assert oracle.as_integers(result.rules) == oracle.rules(baskets, count, confidence, **limits)
    assert len(result.rules) == len(oracle.as_integers(result.rules))
    extended = [(items[:at] + items[at + 1 :], n) for items, n in counts.items() for at in range(len(items))]
    assert set(oracle.as_counts(result.maximal)) == counts.keys() - {subset for subset, _ in extended}
    assert oracle.as_counts(result.closed).items() == counts.items() - set(extended)


@pytest.mark.parametrize("seed", range(3))
def test_long_itemsets_of_rare_items(seed):
    """Only the 64 commonest items have a bit in a word of flags; the rest take another way."""
    chance = random.Random(seed)
    habits = [chance.sample(range(160), 6) for _ in range(60)]
    baskets = [[str(i) for i in chance.choice(habits) if chance.random() < 0.9] for _ in range(600)]
    result = mine(baskets, min_count=3, min_confidence=0.6)
    assert oracle.as_integers(result.rules) == oracle.rules(baskets, 3, 0.6)


@pytest.mark.parametrize("seed", range(5))
def test_mlxtend_agrees_on_rules_and_measures(seed):
    baskets = oracle.random_baskets(random.Random(seed), 256, 12, longest=8)
    encoder = TransactionEncoder()
    frame = pandas.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
    # Powers of two keep mlxtend's floating-point thresholds exact.
    itemsets = fpgrowth(frame, min_support=1 / 32, use_colnames=True)
    theirs = association_rules(itemsets, min_threshold=0.5).set_index(["antecedents", "consequents"])
    result = mine(frame, min_support=1 / 32, min_confidence=0.5)
    ours = result.rules.to_pandas().set_index(["antecedents", "consequents"])
    assert len(ours) > 20
    assert set(ours.index) == set(theirs.index)
    expected = theirs.to_dict("index")
    for column in ours.columns.difference(["interest", "count"]):
        np.testing.assert_allclose(ours[column], [expected[key][column] for key in ours.index], atol=1e-12)
    supports = [
        dict(zip(each.itemsets, each.support, strict=True))
        for each in (result.itemsets.to_pandas(), itemsets)
    ]
    assert supports[0] == supports[1]


@pytest.mark.parametrize("seed", range(10))
def test_the_budget_refuses_exactly_what_exceeds_it(seed):
    baskets = oracle.random_baskets(random.Random(seed), 80, 12, longest=8)
    needed = sum(oracle.candidates(baskets, 3))
    assert len(mine(baskets, min_count=3, max_candidates=needed).itemsets) == len(oracle.itemsets(baskets, 3))
    with pytest.raises(InputError, match="max_candidates"):
        mine(baskets, min_count=3, max_candidates=needed - 1)
