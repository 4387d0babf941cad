"""arules/answers.R made the expected values. arules gives a rule one consequent."""

import json
from pathlib import Path

import numpy as np
import pytest

from stream_miner import mine
from stream_miner.rules.chance import log_chance_of_as_many

ANSWERS = json.loads((Path(__file__).parent / "arules" / "answers.json").read_text())


def mined(**settings):
    baskets = map(list, ANSWERS["baskets"])
    return mine(baskets, min_support=1 / 32, min_confidence=0.25, max_consequent=1, **settings)


def by_name(rules):
    return {f"{' '.join(rule.antecedent)} > {' '.join(rule.consequent)}": rule for rule in rules}


def counts(rules):
    return {name: rule.count for name, rule in by_name(rules).items()}


@pytest.mark.parametrize(
    ("answer", "settings"),
    [
        ("rules", {}),
        ("not_redundant", {"prune_redundant": True}),
        ("appearance", {"antecedent_allows": ["a", "d", "e"], "consequent_allows": ["c", "g"]}),
        ("excluded", {"exclude": "e"}),
        ("requires", {"antecedent_requires": ["d", "h"]}),
        ("min_lift", {"min_lift": 1.75}),
        ("top", {"top": 5, "by": "confidence"}),
    ],
)
def test_rules(answer, settings):
    assert counts(mined(**settings).rules) == ANSWERS[answer]
    assert 0 < len(ANSWERS[answer]) < len(ANSWERS["rules"]) + (not settings)


def test_rules_across_levels(tmp_path):
    path = tmp_path / "catalogue.csv"
    path.write_text("item,shelf\n" + "".join(f"{item},{1 + n // 2}\n" for n, item in enumerate("abcdefgh")))
    assert counts(mined(catalogue=path, level="shelf").rules) == ANSWERS["levels"]


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_itemsets(kind):
    assert {" ".join(each.items): each.count for each in getattr(mined(), kind)} == ANSWERS[kind]


def test_measures_and_fishers_test():
    found = by_name(mined().rules)
    rules, expected = [found[name] for name in ANSWERS["rules"]], dict(ANSWERS["measures"])
    integers = np.array([(r.baskets, r.count, r.antecedent_count, r.consequent_count) for r in rules]).T
    chances = np.exp(log_chance_of_as_many(integers))
    theirs, beyond_expected = np.array(expected.pop("fishersExactTest")), np.array(expected["lift"]) > 1
    np.testing.assert_allclose(chances[beyond_expected], theirs[beyond_expected], rtol=1e-9)
    # The others cannot be significant, so their chance is not worked out.
    assert (chances[~beyond_expected] == 1).all()
    assert (theirs[~beyond_expected] >= 0.5).all()
    for name, values in expected.items():
        ours = [getattr(rule, {"addedValue": "interest"}.get(name, name)) for rule in rules]
        np.testing.assert_allclose(ours, values, rtol=1e-12)
