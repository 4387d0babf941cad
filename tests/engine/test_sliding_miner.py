"""SlidingMiner chooses its window as the daemon does, and its results stay as they were."""

import dataclasses
import random

import pandas
import pytest

from stream_miner import SlidingMiner, mine
from tests import oracle

ORDERS = {"id_field": "id", "items_field": "items", "cancel_if": "status=cancelled"}


def table(*rows, first_second=0):
    frame = pandas.DataFrame(rows, columns=["id", "items", "status", "version", "store"])
    seconds = range(first_second, first_second + len(rows))
    return frame.assign(timestamp=pandas.to_datetime([1_700_000_000 + each for each in seconds], unit="s"))


def order(number, status="paid", version=1):
    return f"order {number}", [f"item {number}", "bag"], status, version, "north"


@pytest.mark.parametrize("cuts", [[155], [150, 155], [50, 100, 150, 151, 155], range(5, 156, 5)])
def test_cancellations_bring_older_orders_back_however_the_pushes_are_cut(cuts):
    events = table(*map(order, range(150)), *(order(number, "cancelled") for number in range(145, 150)))
    miner, first = SlidingMiner(100, min_count=1, **ORDERS), 0
    for end in cuts:
        result, first = miner.push(events[first:end]), end
    expected = [order(number)[1] for number in range(45, 145)]
    assert (result.baskets, oracle.as_counts(result.itemsets)) == (100, oracle.itemsets(expected, 1))


def test_an_order_sent_again_does_not_undo_its_cancellation():
    miner = SlidingMiner(100, version_field="version", **ORDERS)
    events = [order(1), order(1, "cancelled", version=2), order(1)]
    assert [miner.push(table(event, first_second=at)).baskets for at, event in enumerate(events)] == [1, 0, 0]


@pytest.mark.parametrize("setting", [{"segment_field": "store"}, {"version_field": "version"}, {}])
def test_tables_and_lists_can_take_turns(setting):
    miner = SlidingMiner(3, min_count=1, **ORDERS, **setting)
    miner.push([["first"]])
    miner.push(table(order(1), order(2), order(3)))
    result = miner.push([["tea", "bag"]])
    assert oracle.as_counts(result.itemsets) == oracle.itemsets([order(2)[1], order(3)[1], ["tea", "bag"]], 1)
    segments = {name: each.baskets for name, each in result.segments.items()}
    assert segments == ({"north": 2} if "segment_field" in setting else {})


@pytest.mark.parametrize("counter", ["auto", "hash-tree"])
def test_a_kept_result_stays_as_it_was(counter):
    def counts_of(result):
        return [each.candidates.counts.tolist() for each in result.passes[1:]]

    chance, miner, kept = random.Random(0), SlidingMiner(400, min_count=4, counter=counter), []
    for size in [400, *[10] * 12]:
        result = miner.push(oracle.random_baskets(chance, size, 12, longest=6))
        kept.append((result, counts_of(result)))
    assert len(result.passes) > 3
    assert all(counts_of(result) == counts for result, counts in kept)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.baskets = 0


def test_a_kept_result_keeps_its_hint():
    baskets, miner = [["a", "b"]] * 2, SlidingMiner(10, min_count=5)
    result = miner.push(baskets)
    miner.push(baskets * 2)
    assert "min_count 2" in result.hint
    assert result.hint == mine(baskets, min_count=5).hint


def test_a_kept_result_keeps_its_display_names():
    def lines(number, name):
        return pandas.DataFrame({"id": number, "item": ["t", "j"], "label": [name, "Jam"]})

    miner = SlidingMiner(5, min_count=1, id_field="id", items_field="item", name_field="label")
    results = [miner.push(lines(1, "Tea")), miner.push(lines(2, "Green tea"))]
    assert [next(iter(result.rules)).names["t"] for result in results] == ["Tea", "Green tea"]
