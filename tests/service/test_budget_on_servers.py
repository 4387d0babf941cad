"""The daemon under its budget and limits, and the commands that read its window again."""

import random

from tests import oracle
from tests.deployment import event


def test_pairs_come_first_and_readers_leave_out_what_the_miner_did(shop):
    baskets = oracle.random_baskets(random.Random(0), 150, 10, longest=7)
    shop.create(shop.input)
    shop.send([event(at, items) for at, items in enumerate(baskets)])
    limits = {"max_rules": 80, "max_basket": 5}
    shop.run_until_idle(window=120, slide=40, min_count=2, **limits)
    last = shop.audit(last=120, thresholds={"min_count": 2}, **limits)[-1]
    assert (last["min_pair_count"] < last["min_count"], last["too_large"] > 0) == (True, True)

    mined = [basket for basket in baskets[-120:] if len(set(basket)) <= 5]
    found = {tuple(row["items"]): row["count"] for row in shop.json("rules", "--find=itemsets")}
    assert found == oracle.itemsets(mined, last["min_count"])
    # So rare an itemset is not among the saved counts, and must be counted in the stored batches.
    items = set(max(baskets[-120:], key=lambda basket: len(set(basket))))
    (row,) = shop.json("count", *items)
    assert (len(items) > 5, row["baskets"], row["count"]) == (True, len(mined), 0)
