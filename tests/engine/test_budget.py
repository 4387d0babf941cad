"""The budget serves pairs first, and `max_basket` and `max_segments` bound what is mined."""

import json
import random

import numpy as np
import pytest

from stream_miner import mine
from stream_miner.counting.counter import count_together
from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch
from stream_miner.data.details import Details
from stream_miner.engine.segment_miner import Request
from stream_miner.engine.window_miner import WindowMiner, mine_batch
from stream_miner.rules.records import ENCODERS, Summary, decode
from stream_miner.settings import STREAM_DEFAULTS, load
from stream_miner.windows.extent import Extent
from tests import oracle
from tests.engine.stream import Stream

ORDINARY = oracle.random_baskets(random.Random(0), 3000, 60, longest=5)
DAEMON = {**STREAM_DEFAULTS, "min_support": 0.001, "min_count": 5}


def bulk(items, orders=30):
    return [[f"bulk{number}" for number in range(items)]] * orders


def published(baskets, **settings):
    stream = Stream(**DAEMON | settings)
    stream.send(*[(1, basket) for basket in baskets])
    stream.finish()
    return stream, stream.summaries[-1], oracle.as_integers(stream.rules.values())


def test_bulk_orders_leave_every_ordinary_pair_rule():
    baskets = ORDINARY + bulk(40)
    _, summary, rules = published(baskets)
    assert (summary.min_pair_count, summary.min_count, summary.min_count_raised) == (5, 31, True)
    assert rules == oracle.rules(baskets, 5, 0.1, 2) | oracle.rules(baskets, 31, 0.1, 4)
    assert rules.keys() > oracle.rules(ORDINARY, 5, 0.1, 2).keys()
    assert ("at count 31 (pairs at 5)" in str(summary), summary.hint) == (True, None)


def test_orders_that_fill_the_share_of_pairs_get_a_hint_that_works():
    baskets = ORDINARY + bulk(120)
    _, summary, _ = published(baskets)
    assert (summary.min_pair_count, summary.min_count) == (31, 31)
    assert summary.hint.startswith("30 basket(s) of 120 items or more")
    assert "max_basket" in summary.hint
    _, summary, rules = published(baskets, max_basket=119)
    assert (summary.baskets, summary.too_large, summary.hint) == (3000, 30, None)
    assert rules == oracle.rules(ORDINARY, 5, 0.1, 4)


def test_pairs_may_exceed_their_share_while_everything_fits():
    stream = Stream(window=20, slide=10, max_rules=10)
    stream.send(*[(1, basket) for basket in oracle.baskets_of("WXYZ, ab*9")])
    stream.send(*[(2, basket) for basket in oracle.baskets_of("ab*6, cd, ef, gh, ij*11")])
    stream.finish()
    raised, *_, fitting = stream.summaries
    assert (raised.min_pair_count, raised.rules) == (2, 2)
    assert (fitting.min_pair_count, fitting.min_count, fitting.rules) == (1, 1, 10)


def test_with_no_longer_rules_to_serve_pairs_get_the_whole_budget():
    baskets = oracle.baskets_of("ab*2, cd*2, ef*2, gh*2, ij*2, kl")
    _, summary, _ = published(baskets, min_count=1, max_rules=10, max_length=2)
    assert (summary.min_pair_count, summary.min_count, summary.rules) == (2, 2, 10)


def test_itemsets_are_those_of_the_higher_count():
    baskets = oracle.random_baskets(random.Random(1), 300, 12, longest=7)
    settings = load({"min_count": 2, "max_rules": 150})
    result = mine_batch(Batch.numbered(Baskets.from_lists(baskets)), settings, Request())
    assert result.min_pair_count < result.min_count
    counts = oracle.itemsets(baskets, result.min_count)
    above = {items: [counts[other] for other in counts if set(other) > set(items)] for items in counts}
    assert oracle.as_counts(result.itemsets) == counts
    assert oracle.as_counts(result.closed) == {
        i: count for i, count in counts.items() if count not in above[i]
    }
    assert oracle.as_counts(result.maximal) == {i: count for i, count in counts.items() if not above[i]}


@pytest.mark.parametrize("counter", ["auto", "hash-tree"])
def test_infrequent_pairs_cost_no_budget(counter):
    # Forty frequent items form 780 pairs, of which one is frequent.
    baskets = [list(range(40)), *([item] for item in range(40)), [0, 1]]
    assert len(mine(baskets, min_count=2, max_candidates=1, counter=counter).rules) == 2


def test_a_summary_from_before_there_were_two_counts_is_resumed():
    stream, summary, _ = published(ORDINARY)
    fields = json.loads(ENCODERS["json"](summary))
    for name in ("min_pair_count", "too_large", "segments_left_out"):
        del fields[name]
    stream.summaries[-1] = earlier = decode(json.dumps(fields).encode(), Summary)
    assert earlier.min_pair_count == 5
    assert stream.restart().summary is earlier


def test_the_size_of_a_basket_is_that_of_its_distinct_purchases():
    baskets = [["a", "a", "b", "bag", "till=1"], ["a", "b", "c"], ["a"]]
    result = mine(baskets, min_count=1, max_basket=2, exclude="bag", dimension_field="till")
    assert (result.baskets, result.too_large) == (2, 1)
    assert oracle.as_counts(result.itemsets) == oracle.itemsets([["a", "b", "till=1"], ["a"]], 1)


def test_a_segment_that_is_left_out_can_still_be_counted():
    details = Details(segments=Baskets.from_lists("baab"))
    batch = Batch.numbered(Baskets.from_lists(["xy", "xz", "xz", "x"]), details=details)
    miner = WindowMiner.local(load({"min_count": 1, "max_segments": 1}))
    miner.counter.add(batch)
    miner.move_to(Extent())
    assert list(miner.mine(Request()).segments) == ["a"]
    counter = miner.counter.count_segments(["b"])["b"]
    assert [count_together(counter, items) for items in ("x", "xy", "z")] == [2, 1, 0]


def test_a_hundred_thousand_segments_of_one_basket_are_not_mined(caplog):
    size, stream = 100_000, Stream(**DAEMON)
    names = [*map(str, range(size)), "shop"]
    segments = Baskets.from_codes(np.arange(size + 6), np.arange(size + 5).clip(max=size), names)
    stream.send(*[(1, "ab")] * (size + 5), details=Details(segments=segments))
    stream.finish()
    stream.send((2, "ab"), details=Details(segments=Baskets.from_lists([["another"]])))
    stream.finish()
    assert {name: each.rules for name, each in stream.segments.items()} == {None: 2, "shop": 2}
    assert [summary.segments_left_out for summary in stream.summaries] == [size, size + 1]
    assert caplog.text.count("max_segments is 10,000") == 1
