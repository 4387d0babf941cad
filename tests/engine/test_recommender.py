import random
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import msgspec
import numpy as np
import pytest

from stream_miner import InputError, Recommender, mine
from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.data.details import Details
from stream_miner.engine.window_miner import mine_batch
from stream_miner.recommend import cart_index
from stream_miner.settings import load


def recommender_of(baskets, catalogue=None, segments=None, **settings):
    details = Details(segments=segments and Baskets.from_lists([each] for each in segments))
    batch = Batch.numbered(Baskets.from_lists(baskets), details=details)
    files = {"catalogue": "catalogue.csv"} if catalogue else {}
    result = mine_batch(batch, load({"min_count": 2} | files | settings), catalogue=catalogue)
    return Recommender(result.snapshot(), catalogue)


def items(found):
    return [each.item for each in found]


def test_an_item_that_several_rules_give_comes_once():
    assert items(recommender_of(["ABC"] * 3).recommend(["A", "B"])) == ["C"]


def test_an_excluded_item_gives_up_its_place():
    recommender = recommender_of(["AB"] * 5 + ["ABC"] * 4 + ["AC"])
    assert items(recommender.recommend(["A"], 1)) == ["B"]
    (found,) = recommender.recommend(["A"], 1, exclude=["B"])
    rule = found.rule
    assert (found.item, rule.antecedent, rule.consequent) == ("C", ("A",), ("C",))
    assert (rule.baskets, rule.count, rule.antecedent_count, found.score) == (10, 5, 10, 5 / 30)


def test_many_baskets_outrank_a_lucky_few():
    recommender = recommender_of(["AX"] * 3 + ["BY"] * 300 + ["B"] * 300)
    assert items(recommender.recommend(["A", "B"])) == ["Y", "X"]


def test_popular_items_come_last_with_no_rule_and_can_be_left_out():
    recommender = recommender_of(["AB"] * 2 + ["P"] * 90 + ["Q"] * 8)
    found = msgspec.to_builtins(recommender.recommend(["A"]))
    assert found[1:] == [
        {"item": "P", "score": 2 / 22, "rule": None},
        {"item": "Q", "score": 8 / 120, "rule": None},
    ]
    assert items(recommender.recommend(["A"], popular=False)) == ["B"]
    assert items(recommender.recommend(["never sold"], 3, exclude=["Q"])) == ["P", "A", "B"]
    assert recommender.recommend([], popular=False) == []


def test_no_baskets_give_nothing():
    assert recommender_of([]).recommend(["A"]) == []


def test_a_cart_is_read_as_a_basket_is():
    recommender = recommender_of([[10, "milk", "tea"]] * 2)
    for cart in ([10, " milk "], ("10", "milk", "milk", "", None), np.array(["10", "milk"])):
        assert items(recommender.recommend(cart)) == ["tea"]
    assert items(recommender.recommend("milk", exclude=10)) == ["tea"]
    with pytest.raises(InputError, match="text or an integer"):
        recommender.recommend([1.5])
    with pytest.raises(InputError, match="limit"):
        recommender.recommend(["milk"], 0)


@pytest.mark.parametrize("cart", [["a"], []])
def test_a_final_star_excludes_by_prefix(cart):
    recommender = recommender_of([["a", "gifs", "gift", "gift card", "gifu"]] * 2)
    assert set(items(recommender.recommend(cart, exclude=["gift*"]))) - {"a"} == {"gifs", "gifu"}


def test_a_segment_answers_with_its_own_rules_if_it_has_any():
    segments = ["north"] * 2 + ["7"] * 3 + ["tiny"]
    recommender = recommender_of(["AB"] * 2 + ["AC"] * 3 + ["AD"], segments=segments, segment_field="store")
    answers = {
        segment: [(each.item, each.rule and each.rule.segment) for each in found]
        for segment in ("north", 7, "tiny", "unknown", None)
        for found in [recommender.recommend(["A"], segment=segment)]
    }
    of_all = [("C", None), ("B", None), ("D", None)]
    assert answers == {
        "north": [("B", "north")],
        7: [("C", "7")],
        **dict.fromkeys(["tiny", "unknown", None], of_all),
    }


def test_categories_and_context_match_rules_but_are_never_offered():
    ancestors = dict.fromkeys(["lager", "stout", "new ale"], ("kind=beer",))
    catalogue = Catalogue({"nuts": "Salted nuts"}, ancestors, ("kind",))
    baskets = [["lager", "nuts"], ["stout", "nuts"], *[["channel=web", "bag"]] * 2]
    recommender = recommender_of(baskets, catalogue, level="kind", dimension_field="channel")
    (found,) = recommender.recommend(["new ale"], popular=False)
    assert (found.item, found.name, found.rule.antecedent) == ("nuts", "Salted nuts", ("kind=beer",))
    assert items(recommender.recommend(["channel=web"], popular=False)) == ["bag"]
    assert items(recommender.recommend(["nuts", "bag"])) == ["lager", "stout"]


def best_by_trying_every_rule(rules, cart, excluded, limit):
    offers = sorted(
        (-Fraction(rule.count, rule.antecedent_count + 20), item, *sides, rule)
        for rule in rules
        if set(rule.antecedent) <= cart
        for sides in [(len(rule.consequent), rule.consequent, len(rule.antecedent), rule.antecedent)]
        for item in set(rule.consequent) - cart - excluded
    )
    best = {}
    for score, item, *_, rule in offers:
        best.setdefault(item, (item, float(-score), rule))
    return list(best.values())[:limit]


@pytest.mark.parametrize("most_gathered", [0, 10**6], ids=["scanning", "gathering"])
@pytest.mark.parametrize("seed", range(6))
def test_any_rules_in_any_order_give_what_trying_each_gives(seed, most_gathered, monkeypatch):
    monkeypatch.setattr(cart_index, "_MOST_GATHERED", most_gathered)
    monkeypatch.setattr(cart_index, "_FIRST_STRETCH", 3)
    chance, shelf = random.Random(seed), [*"abcdefghij", "é", "a,b"]
    baskets = [chance.sample(shelf, chance.randint(1, 6)) for _ in range(40)]
    snapshot = mine(baskets, min_count=3).snapshot()
    # Shuffled, and thinned as a filter would thin them.
    known = snapshot.segments[None]
    rules = known.rules.take(np.array(chance.sample(range(len(known.rules)), len(known.rules) // (1 + seed))))
    recommender = Recommender(replace(snapshot, segments={None: replace(known, rules=rules)}))
    listed, answered = list(rules), 0
    for _ in range(60):
        cart, excluded = (set(chance.sample(shelf, chance.randint(0, most))) for most in (9, 2))
        limit = chance.randint(1, 8)
        found = recommender.recommend(cart, limit, exclude=excluded, popular=False)
        expected = best_by_trying_every_rule(listed, cart, excluded, limit)
        assert [(each.item, each.score, each.rule) for each in found] == expected
        answered += bool(found)
    assert answered > 30


def test_recommending_loads_no_kernel():
    code = "import sys; from stream_miner import Recommender, recommender; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
