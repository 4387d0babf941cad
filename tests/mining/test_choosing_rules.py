import re

import numpy as np
import pandas
import pytest
from scipy.stats import hypergeom

from stream_miner import InputError, SlidingMiner, mine
from stream_miner.rules.chance import log_chance_of_as_few, log_chance_of_as_many
from tests import oracle
from tests.oracle import baskets_of


def names(rules):
    return {f"{''.join(rule.antecedent)}>{''.join(rule.consequent)}" for rule in rules}


def independent_baskets(random, size, items=20):
    marks = random.random((size, items)) < np.linspace(0.05, 0.4, items)
    return [np.flatnonzero(row).tolist() for row in marks]


def test_a_simpler_rule_that_is_as_confident_prunes():
    baskets = baskets_of("ABC*2, AC*2, B*2")
    every, pruned = (names(mine(baskets, min_count=1, prune_redundant=on).rules) for on in (False, True))
    assert ("AB>C" in every, "AB>C" in pruned, "A>C" in pruned) == (True, False, True)


def test_independent_baskets_give_no_significant_rule_and_a_planted_one_is_found():
    random = np.random.default_rng(0)
    miner = SlidingMiner(window=500, min_count=5, min_confidence=0, significance=0.05)
    with_rules = sum(len(miner.push(independent_baskets(random, 500)).rules) > 0 for _ in range(200))
    assert with_rules <= 10
    assert len(mine(independent_baskets(random, 500), min_count=5, min_confidence=0).rules) > 1000
    planted = [
        [*basket, *"XY"[: 2 * (row % 25 == 0)]] for row, basket in enumerate(independent_baskets(random, 500))
    ]
    assert {"X>Y", "Y>X"} <= names(miner.push(planted).rules)


def test_fishers_test_on_large_windows():
    tables = np.array([[10**7, 130, 30_000, 30_000], [10**6, 251_000, 500_000, 500_000], [50, 3, 3, 3]]).T
    n, both, a, c = tables
    np.testing.assert_allclose(
        log_chance_of_as_many(tables), np.log(hypergeom.sf(both - 1, n, a, c)), atol=1e-6
    )
    tables[1] = both = np.array([50, 249_000, 0])
    tables[2:, 2] = 20
    np.testing.assert_allclose(log_chance_of_as_few(tables), np.log(hypergeom.cdf(both, n, a, c)), atol=1e-6)


def test_substitutes_avoid_each_other():
    baskets = baskets_of("AC*30, A*20, BC*30, B*20, AB")
    found = oracle.as_integers(mine(baskets, substitutes=True).rules)
    assert found == {(("A",), ("B",)): (101, 1, 51, 51), (("B",), ("A",)): (101, 1, 51, 51)}


def test_bounds_are_exact():
    # The lift is 11/10, which floating point makes slightly more.
    baskets = baskets_of("AB*10, C")
    assert len(mine(baskets, min_lift=1.1).rules) == 2
    assert len(mine(baskets, where="lift>1.1").rules) == 0
    assert len(mine(baskets, where="lift>=1.10000000000000001").rules) == 0


def test_sums_of_prices(tmp_path):
    (path := tmp_path / "prices.csv").write_text("sku,price\ncable,0.10\nplug,0.20\ntv,1200\n")
    baskets = [["cable", "plug", "tv", "unpriced"]] * 5
    found = mine(baskets, catalogue=path, antecedent_sum="price<=0.3", consequent_sum="price>1200.1")
    assert names(found.rules) == {"cable>plugtv"}
    found = mine(baskets, catalogue=path, antecedent_sum="price>=0.3", consequent_allows="tv")
    assert names(found.rules) == {"cableplug>tv"}


def test_fields_hour_and_weekday_become_items_in_the_shops_zone():
    frame = pandas.DataFrame(
        {"items": [["beer"]], "timestamp": ["2027-01-01T23:30:00Z"], "channel": ["web"], "total": [50.0]}
    )
    fields = {"dimension_field": "channel", "range_field": "total=50:100", "time_zone": "Asia/Kolkata"}
    (found,) = mine(frame, min_count=1, time_dimension=["hour", "weekday"], **fields).maximal
    assert found.items == ("beer", "channel=web", "hour=05", "total=[50,100)", "weekday=Sat")
    with pytest.raises(InputError, match="time_field"):
        mine([["beer"]], time_dimension="hour")


def test_segments_of_a_data_frame():
    baskets, stores = baskets_of("AB*2, AC*2, AB"), ["north", "north", "south", "south", None]
    result = mine(pandas.DataFrame({"items": baskets, "store": stores}), min_count=2, segment_field="store")
    assert oracle.as_integers(result.rules) == oracle.rules(baskets, 2, 0.1)
    assert {name: names(each.rules) for name, each in result.segments.items()} == {
        "north": {"A>B", "B>A"},
        "south": {"A>C", "C>A"},
    }
    assert (
        list(result.rules_by_segment().segment.fillna("all")) == ["all"] * 4 + ["north"] * 2 + ["south"] * 2
    )
    assert [each.item for each in result.recommend(["A"], 1, segment="south")] == ["C"]


def test_a_trend_by_count():
    result = mine(baskets_of("AB*60, CD*2, EF*38, CD*30, EF*20"), trend=50)
    trends = {rule.antecedent[0]: (rule.trend.direction, rule.trend.ratio) for rule in result.rules}
    assert [trends[item] for item in "ACE"] == [("falling", 0), ("rising", 30), ("steady", 20 / 19)]


@pytest.mark.parametrize(
    ("settings", "advice", "setting"),
    [
        ({"min_count": 50}, r"no item is in more than 15 .*min_count (6),", "min_count"),
        ({"min_count": 9}, r"no two items.*min_count (6),", "min_count"),
        ({"min_confidence": 0.9}, r"min_confidence (0.666) ", "min_confidence"),
        ({"min_lift": 3}, r"lift>=(1.33) ", "min_lift"),
    ],
)
def test_an_empty_result_names_a_threshold_that_gives_rules(settings, advice, setting):
    baskets = baskets_of("AB*6, A*9, B*3, C*12")
    empty = mine(baskets, **settings)
    result = mine(baskets, **settings | {setting: re.search(advice, empty.hint)[1]})
    assert (len(empty.rules), len(result.rules) > 0, result.hint) == (0, True, None)


def test_an_empty_result_names_the_filter_that_emptied_it():
    baskets = baskets_of("AB*6, C*5, A")
    assert "constraints" in mine(baskets, antecedent_requires="Z").hint
    risk = re.search(r"significance (\S+) gives", mine(baskets, significance=0.001).hint)[1]
    assert len(mine(baskets, significance=risk).rules) == 2
