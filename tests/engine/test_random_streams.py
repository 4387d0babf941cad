import random
from itertools import pairwise

import pytest

from tests import oracle
from tests.engine.stream import SECOND, Stream


def random_settings(chance):
    by_time = {
        "window": "40s",
        "slide": chance.choice(["2s", "7s", "40s"]),
        "grace": chance.choice(["0s", "3s"]),
    }
    by_count = {"window": chance.choice([30, 90]), "slide": chance.choice([4, 11, 30])}
    return {
        **chance.choice([by_time, by_time, by_count]),
        **chance.choice([{"min_count": 2}, {"min_support": 0.04}]),
        **chance.choice([{}, {"max_rules": 60}, {"max_rules": 25}, {"max_rules": 5}, {"max_candidates": 30}]),
        **chance.choice([{}, {}, {"max_basket": 4}]),
        "min_confidence": 0.5,
        "max_length": 4,
        "skip_backlog": chance.random() < 0.2,
        "counter": chance.choice(["auto", "auto", "hash-tree"]),
    }


def check(stream, summary):
    settings = stream.settings
    last = None if settings.window.timed else settings.window.size
    window = oracle.window(stream.events, summary.partition_offsets, summary.start_us, summary.end_us, last)
    baskets = [basket for basket in window if len(set(basket)) <= (settings.max_basket or 99)]
    assert (summary.baskets, summary.too_large) == (len(baskets), len(window) - len(baskets))

    def costs(count):
        return oracle.pairs_and_longer(oracle.rules(baskets, count, 0.5, 4)), oracle.candidates(
            baskets, count, 4
        )

    least = oracle.least_count(len(baskets), settings.min_support, settings.min_count)
    counts = oracle.counts_within_budget(least, costs, [settings.max_rules, settings.max_candidates])
    assert (summary.min_pair_count, summary.min_count) == counts
    expected = oracle.published(oracle.rules(baskets, least, 0.5, 4), *counts)
    assert oracle.as_integers(stream.rules.values()) == expected


@pytest.mark.parametrize("seed", range(60))
def test_every_update_is_exact(seed):
    """With drift, late events, outliers, replaced baskets, silences and restarts."""
    chance = random.Random(seed)
    stream = Stream(partitions=chance.randint(1, 3), **random_settings(chance))
    stream.on_update = lambda summary: check(stream, summary)
    now = 1000
    for step in range(60):
        events = []
        for basket in oracle.random_baskets(chance, chance.randint(1, 12), 9, shift=step // 10):
            now += chance.choice([0, 0.5, 1]) + 100 * (chance.random() < 0.003)
            offset = chance.choices([0, -chance.randint(0, 60), 10**6], [90, 9, 0.5])[0]
            events.append(
                (now + offset, basket, chance.choice(["", f"order-{int(now) // 2 - chance.randint(0, 9)}"]))
            )
        stream.send(*events, partition=chance.choice(stream.partitions), behind=chance.random() < 0.5)
        if chance.random() < 0.15:
            stream.pause(chance.choice([0.5, 3]))
        if stream.summaries and chance.random() < 0.08:
            stream.restart(with_counts=chance.random() < 0.7)
    stream.send(*[(now, "")] * 3)
    stream.finish()
    assert len(stream.summaries) > 3
    assert [summary.version for summary in stream.summaries] == list(range(1, len(stream.summaries) + 1))
    if stream.settings.window.timed:
        ends = [summary.end_us for summary in stream.summaries if summary.final]
        assert all(earlier < later for earlier, later in pairwise(ends))
        assert stream.summaries[-1].end_us > now * SECOND


@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_windows_that_differ_are_published(seed):
    chance = random.Random(seed)
    slide, window = chance.choice([(3, 3), (3, 10), (1, 20)])
    times = sorted(chance.uniform(0, 300) for _ in range(30))
    stream = Stream(window=f"{window}s", slide=f"{slide}s")
    for time in times:
        stream.send((time, "ab"))
    stream.wait(60)
    held = [
        (end, [t for t in times if end - window <= t < end]) for end in range(0, int(times[-1]) + 1, slide)
    ]
    expected = [(end, len(now)) for (_, before), (end, now) in pairwise(held) if now != before]
    assert [(summary.end_us // SECOND, summary.baskets) for summary in stream.summaries] == expected
