"""The counts in Redis are a checkpoint: a restart uses them, and can do without them."""

import pytest

from stream_miner.store.packing import pack_counts, unpack_counts
from tests.deployment import event

SETTINGS = {"window": 100, "slide": 20, "min_count": 2}


@pytest.mark.parametrize(("fault", "count"), [("a wrong count", 11), ("another window's counts", 12)])
def test_a_restart_takes_the_counts_in_redis_instead_of_counting_again(shop, fault, count):
    shop.create(shop.input)
    baskets = [["a", "b", "c"]] * 12 + [["a", "b"], ["a", "c"], ["b", "c"], ["d"]] * 2
    shop.send([event(at, items) for at, items in enumerate(baskets)])
    shop.run_until_idle(**SETTINGS)

    def counts_of_the_triple():
        rules = shop.json("rules")
        return {rule["count"] for rule in rules if len(rule["antecedent"] + rule["consequent"]) == 3}

    assert counts_of_the_triple() == {12}
    # No basket gives the count 11, so it can reach the rules only from Redis.
    checkpoint = unpack_counts(shop.redis.hget(f"{shop.name}:current", "counts:0"))
    checkpoint.passes[1].counts[:] = 11
    if fault == "another window's counts":
        checkpoint.item_counts[0] += 1
    shop.redis.hset(f"{shop.name}:current", "counts:0", pack_counts(checkpoint))
    shop.run_until_idle(**SETTINGS)
    assert counts_of_the_triple() == {count}
