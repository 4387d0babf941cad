"""The engine gives the same updates whichever Counter it runs on."""

from collections import Counter

import pytest

from stream_miner.counting import bitmaps, pair_table
from stream_miner.rules.records import rule_records
from tests.engine.test_random_kinds import Shop

SEEDS = range(100, 112)


def updates_of(seed, shards=None, **settings):
    """All that a random shop publishes, and which of the engine's features that took."""
    shop, updates, seen = Shop(seed, shards, **settings), [], set()

    def note(summary, changes):
        records = [
            rule
            for kind in ("added", "updated")
            for rule in rule_records(getattr(changes, kind), kind, summary)
        ]
        updates.append((summary, {rule.key: rule for rule in records}, changes.removed))
        features = {
            "segment": summary.segment and records,
            "category": any("shelf=" in rule.antecedent[0] for rule in records),
            "trend": any(rule.trend for rule in records),
            "raised budget": summary.min_count_raised,
            "triple": any(len(rule.antecedent) > 1 for rule in records),
            "by time" if summary.closed_until else "by count": True,
        }
        seen.update(name for name, used in features.items() if used)

    shop.stream.on_update, shop.stream.on_part = lambda summary: None, note
    for step in range(30):
        shop.send(shift=step // 12)
        if step % 7 == 6:
            shop.stream.quiet()
    shop.stream.finish()
    return updates, seen | shop.has


@pytest.fixture(scope="module")
def expected():
    """From one local Counter, which test_random_kinds.py holds against brute force."""
    runs = {seed: updates_of(seed) for seed in SEEDS}
    seen = Counter(feature for _, features in runs.values() for feature in features)
    assert {feature for feature, times in seen.items() if times > 1} >= {
        *("segment", "category", "trend", "raised budget", "triple", "by time", "by count"),
        *("versions", "cancelled", "lines"),
    }
    return {seed: updates for seed, (updates, _) in runs.items()}


@pytest.mark.parametrize("shards", [1, 2, 5])
def test_the_sum_of_shards_gives_identical_updates(shards, expected):
    for seed in SEEDS:
        assert updates_of(seed, shards)[0] == expected[seed], seed


@pytest.mark.parametrize("shards", [None, 2])
def test_the_hash_tree_alone_gives_identical_updates(shards, expected, monkeypatch):
    monkeypatch.delattr(bitmaps.PairBitmaps, "count")
    monkeypatch.delattr(pair_table.PairTable, "track")
    for seed in SEEDS:
        assert updates_of(seed, shards, counter="hash-tree")[0] == expected[seed], seed
