"""A threshold means the same whether it was typed or computed."""

import random
from decimal import Decimal

import pytest

from stream_miner import mine
from stream_miner.rules.measures import MEASURES
from stream_miner.settings import load
from stream_miner.settings.core import RuleSettings
from tests import oracle


def test_a_share_of_the_baskets_is_that_many_baskets():
    for baskets in (7, 25, 49, 1000, 999_999_937):
        for count in random.Random(baskets).choices(range(1, baskets + 1), k=50):
            assert RuleSettings.of(load({"min_support": count / baskets})).count_for(baskets) == count
    assert [
        RuleSettings.of(load({"min_support": text})).count_for(25) for text in ("0.28", "0.2800000000000001")
    ] == [7, 8]


@pytest.mark.parametrize("measure", MEASURES)
def test_a_rules_own_measure_as_the_threshold_keeps_it_and_drops_all_weaker_ones(measure):
    baskets = oracle.random_baskets(random.Random(0), 49, 5, longest=4)
    thresholds = {"min_count": 1, "min_confidence": 0, "max_length": 2}
    values = {
        (rule.antecedent, rule.consequent): getattr(rule, measure)
        for rule in mine(baskets, **thresholds).rules
    }
    for least in set(values.values()):
        ways = [{"where": f"{measure}>={Decimal(repr(least)):e}"}, {"where": f"{measure}>={least}"}]
        ways += [{f"min_{measure}": least}] * (measure in ("support", "confidence", "lift", "interest"))
        for way in ways:
            kept = oracle.as_integers(mine(baskets, **thresholds | way).rules)
            assert kept.keys() == {sides for sides, value in values.items() if value >= least}, way
