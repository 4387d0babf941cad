"""Textbook examples, and inputs on which other tools have gone wrong."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from stream_miner import InputError, mine
from tests.oracle import as_counts, as_integers, baskets_of

FIVE_SHOPPERS = [
    ["bread", "milk"],
    ["bread", "diaper", "beer", "eggs"],
    ["milk", "diaper", "beer", "coke"],
    ["bread", "milk", "diaper", "beer"],
    ["bread", "milk", "diaper", "coke"],
]


@pytest.fixture(params=["auto", "hash-tree"])
def mined(request):
    def run(baskets, **settings):
        baskets = baskets_of(baskets) if isinstance(baskets, str) else baskets
        settings = settings if "min_support" in settings else {"min_count": 1} | settings
        return mine(baskets, counter=request.param, **settings)

    return run


def by_arrow(result):
    return {f"{','.join(rule.antecedent)}>{','.join(rule.consequent)}": rule for rule in result.rules}


def confidences(result):
    return {arrow: Fraction(rule.count, rule.antecedent_count) for arrow, rule in by_arrow(result).items()}


def spelled(itemsets):
    return {"".join(items): count for items, count in as_counts(itemsets).items()}


def test_five_shoppers(mined):
    assert len(mined(FIVE_SHOPPERS, min_support=0.4, min_confidence=0.6).rules) == 27
    result = mined(FIVE_SHOPPERS, min_support=0.4, min_confidence=0.5)
    assert (len(result.itemsets), len(result.rules)) == (17, 40)
    expected = {
        "diaper,milk>beer": Fraction(2, 3),
        "beer,milk>diaper": 1,
        "beer,diaper>milk": Fraction(2, 3),
        "beer>diaper,milk": Fraction(2, 3),
        "diaper>beer,milk": Fraction(1, 2),
        "milk>beer,diaper": Fraction(1, 2),
    }
    assert expected.items() <= confidences(result).items()
    rule = by_arrow(result)["diaper,milk>beer"]
    measures = rule.support, rule.confidence, rule.lift, rule.interest, rule.leverage, rule.conviction
    assert measures == (2 / 5, 2 / 3, 10 / 9, 1 / 15, 1 / 25, 6 / 5)


def test_passes(mined):
    result = mined("134, 235, 1235, 25", min_count=2)
    singles = {"1": 2, "2": 3, "3": 3, "5": 3}
    assert spelled(result.itemsets) == singles | {"13": 2, "23": 2, "25": 3, "35": 2, "235": 2}
    assert result.passes[1].joined == 6
    assert result.passes[2].candidates.size == 1


def test_join_and_prune(mined):
    # The lone items put a to e in rising order of count, which is the order that the join goes by.
    result = mined("abc, abd, acd, ace, bcd, b*2, c*2, d*4, e*7")
    assert {items for items in spelled(result.itemsets) if len(items) == 3} == {
        "abc",
        "abd",
        "acd",
        "ace",
        "bcd",
    }
    fourth = result.passes[3]
    prefix = fourth.candidates.prefixes[np.flatnonzero(np.diff(fourth.candidates.starts))[0]]
    assert (fourth.joined, fourth.candidates.size) == (2, 1)
    assert [result.itemsets.names[item] for item in (*prefix, *fourth.candidates.last)] == list("abcd")


def test_interest(mined):
    result = mined("mcb, mpj, mb, cj, mpb, mcbj, cbj, bc", min_count=3)
    assert set(spelled(result.itemsets)) == {"m", "c", "b", "j", "bm", "bc", "cj"}
    rule = by_arrow(mined("mcb, mpj, mb, cj, mpb, mcbj, cbj, bc"))["b,m>c"]
    assert (rule.confidence, rule.interest) == (1 / 2, -1 / 8)


def test_rules_closed_and_maximal(mined):
    result = mined("mcb, mpj, mcbn, cj, mpb, mcbj, cbj, bc", min_count=3, min_confidence=0.75)
    fractions = {"b>c": "5/6", "c>b": "5/6", "m>b": "4/5", "j>c": "3/4", "b,m>c": "3/4", "c,m>b": "1"}
    assert confidences(result) == {arrow: Fraction(text) for arrow, text in fractions.items()}
    assert set(spelled(result.maximal)) == {"bcm", "cj"}
    assert len(result.itemsets) == 9
    assert set(spelled(result.itemsets)) - set(spelled(result.closed)) == {"cm"}


def test_thresholds_are_exact_fractions(mined):
    assert "AB" in spelled(mined("AB*7, C*18", min_support=0.28).itemsets)
    assert "A>B" in by_arrow(mined("AB*4, A, C", min_confidence=0.8))
    assert "A>B" in by_arrow(mined("AB*2, A", min_confidence=2 / 3))
    assert "A>B" not in by_arrow(mined("AB*2, A", min_confidence=0.6666666666666667))
    assert "A>B" not in by_arrow(mined("AB, A", min_confidence=0.5000000000000001))


def test_certain_rules_divide_by_no_zero(mined):
    assert by_arrow(mined("AB*2, C"))["A>B"].conviction is None
    rule = by_arrow(mined("AB*3"))["A>B"]
    assert (rule.confidence, rule.lift, rule.conviction) == (1, 1, None)


def test_what_counts_as_an_item(mined):
    assert as_integers(mined([["A", "B", "B"], ["A"]]).rules)[("A",), ("B",)] == (2, 1, 2, 1)
    result = mined([["A", None, ""], [" A ", "B"]])
    assert (result.baskets, spelled(result.itemsets)) == (2, {"A": 2, "B": 1, "AB": 1})
    assert spelled(mined([[1, "A"], ["1", "A"]]).itemsets) == {"1": 2, "A": 2, "1A": 2}
    assert mined([["A"], []]).baskets == 2


def test_repeats_in_a_very_long_basket_count_once(mined):
    result = mined([[*range(400), *range(400)], [7, 399]], min_count=2)
    assert as_counts(result.itemsets) == {("7",): 2, ("399",): 2, ("399", "7"): 2}


def test_nothing_is_frequent_at_count_zero(mined):
    assert spelled(mined("A, B", min_support=0).itemsets) == {"A": 1, "B": 1}
    assert len(mined("A, B", min_support=0.9).itemsets) == 0
    assert (len(mined([]).itemsets), len(mined([]).rules)) == (0, 0)


def test_every_split_of_one_basket(mined):
    result = mined("WXYZ", min_confidence=0)
    assert (len(result.itemsets), len(result.rules)) == (15, 50)


def test_closed_and_maximal(mined):
    assert spelled(mined("XYZ*2").closed) == {"XYZ": 2}
    assert spelled(mined("AB*2, A*3, B*3", min_count=2).maximal) == {"AB": 2}


def test_a_huge_basket_is_refused_with_a_count_that_fits():
    with pytest.raises(InputError, match=r"max_candidates.*count 2 fits"):
        mine([*baskets_of("AB*100"), list(range(40))], min_count=1)


def test_too_many_rules_are_refused_on_first_use():
    result = mine(baskets_of("AB*5, WXYZ*2"), min_count=1, max_rules=10)
    assert len(result.itemsets) == 18
    with pytest.raises(InputError, match=r"max_rules.*count 3 fits"):
        len(result.rules)


def test_memory_follows_the_pairs_seen(mined):
    baskets = [[2 * pair, 2 * pair + 1] for pair in range(50_000)] * 2
    mined("ABC")
    tracemalloc.start()
    result = mined(baskets, min_count=2, max_candidates=50_000)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.itemsets) == 100_000 + 50_000
    # A triangular array of these items would take 20 GB.
    assert peak_bytes < 100e6


@pytest.mark.parametrize(
    ("baskets", "settings", "cause"),
    [
        (["milk", "bread"], {}, "each basket must be a list"),
        ("baskets.csv", {}, "lists of items or a data frame"),
        ([[1.5]], {}, "text or an integer"),
        ([[["nested"]]], {}, "text or an integer"),
        ([], {"min_support": 10}, "min_count"),
        ([], {"min_suport": 0.1}, "did you mean min_support"),
    ],
)
def test_wrong_input_names_the_cause(baskets, settings, cause):
    with pytest.raises(InputError, match=cause):
        mine(baskets, **settings)
