"""Every kind of rule and every part of an order's life, on random streams, against brute force."""

import random
from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

import msgspec
import numpy as np
import pytest

from stream_miner.data.baskets import Baskets
from stream_miner.data.catalogue import Catalogue
from stream_miner.data.details import Details
from tests import kinds_oracle, oracle
from tests.engine.stream import SECOND, Stream

ANCESTORS = {f"i{n}": (f"shelf={n // 2}", f"aisle={n // 4}") for n in range(8)}
ANCESTORS |= {f"shelf={n}": (f"aisle={n // 2}",) for n in range(4)}
PRICES = {f"i{n}": Fraction(n * 37 % 11 + 1, 10) for n in range(1, 30)}

FEATURES = [
    {"exclude": ["i1", "aisle=*"]},
    {"antecedent_requires": ["i2", "i3", "shelf=*"]},
    {"antecedent_allows": ["i0", "i1", "i2", "i4"], "consequent_allows": ["i2", "i3", "i5", "aisle=*"]},
    {"consequent_requires": ["i1*", "i4"]},
    {"antecedent_sum": ["price<=0.9"], "consequent_sum": ["price>0.3", "price<1.2"]},
    {"min_lift": 1.25},
    {"min_interest": 0.1, "where": ["jaccard<0.5"]},
    {"significance": 0.9},
    {"prune_redundant": True},
    {"top": 7, "by": "confidence"},
    {"top": 4},
    {"max_consequent": 1},
    {"max_rules": 12},
    {"counter": "hash-tree"},
    {"max_rules": 40},
    {"max_basket": 4},
    {"max_segments": 2},
]


class Event(NamedTuple):
    time: int
    partition: int
    offset: int
    order: str
    items: list[str]
    version: int
    cancelled: bool
    line: int
    segment: str


def random_settings(chance, seed):
    by_time = {"window": "60s", "slide": chance.choice(["4s", "20s"])}
    by_count = {"window": 60, "slide": chance.choice([5, 20])}
    settings = {"min_count": 2, "min_confidence": 0.3, "max_length": 3 + seed % 2}
    settings |= chance.choice([by_time, by_time, by_count])
    settings |= chance.choice(
        [{}, {"trend": "16s"}, {"trend": 15}, {"substitutes": True, "significance": 0.9}]
    )
    for feature in (FEATURES[seed % len(FEATURES)], chance.choice(FEATURES)):
        settings |= feature
    return settings | ({"max_rules": 30} if seed % 5 == 0 else {})


class Shop:
    def __init__(self, seed, shards=None, **settings):
        chance = self.chance = random.Random(seed)
        self.given = random_settings(chance, seed) | settings
        self.ancestors = ANCESTORS if seed % 3 == 0 else {}
        self.has = {part for part in ("versions", "cancelled", "lines", "segments") if chance.random() < 0.5}
        self.has |= {"segments"} if "max_segments" in self.given else set()
        cancel_if = {"cancel_if": "x=y"} if "cancelled" in self.has else {}
        catalogue = Catalogue({}, self.ancestors, ("shelf", "aisle"), {"price": PRICES})
        self.stream = Stream(chance.randint(1, 2), catalogue, shards, **self.given, **cancel_if)
        self.stream.on_update = self.check
        self.events, self.since, self.now, self.rules_seen = [], {}, 1000, 0

    def send(self, shift):
        chance, partition, first = self.chance, self.chance.choice(self.stream.partitions), len(self.events)
        offset = sum(event.partition == partition for event in self.events)
        for items in oracle.random_baskets(chance, chance.randint(4, 12), 7, longest=4, shift=shift):
            self.now += chance.choice([0, 1, 1]) / 2
            items = [*items, *chance.choice([["i0", "i2"], ["i3", "i4"]])]
            order = self.now - chance.choice([0, 0, 0, 1, 2, 8])
            # As with real sources, the versions of an order share its time.
            time = order if "versions" in self.has else self.now
            details = chance.randint(0, 3), chance.random() < 0.15, chance.randint(1, 3)
            segment = chance.choice(["", "north", "north", "south", f"stall {shift}"])
            self.events.append(Event(time * SECOND, partition, offset, str(order), items, *details, segment))
            offset += 1
        new = self.events[first:]
        columns = {
            "versions": np.array([event.version for event in new]),
            "cancelled": np.array([event.cancelled for event in new]),
            "lines": np.array([event.line for event in new], np.uint64),
            "segments": Baskets.from_lists([event.segment] for event in new),
        }
        details = Details(**{part: columns[part] for part in self.has})
        self.stream.send(
            *[(e.time / SECOND, e.items, e.order) for e in new], partition=partition, details=details
        )

    def winners(self, summary):
        """Oldest first."""
        start = summary.start_us if self.stream.settings.window.timed else 0
        end = summary.end_us if start else 2**62
        best = {}
        for event in sorted(
            self.events, key=lambda e: (e.version if "versions" in self.has else e.time, *e[1:3])
        ):
            if start <= event.time < end and event.offset < summary.partition_offsets[event.partition]:
                best[event.order, event.line * ("lines" in self.has)] = event
        winners = sorted(
            event for event in best.values() if not (event.cancelled and "cancelled" in self.has)
        )
        return winners if start else last(winners, self.given["window"])

    def check(self, summary):
        winners, trend = self.winners(summary), self.given.get("trend")
        lately = (
            last(winners, trend) if trend == 15 else [e for e in winners if e.time >= summary.end_us - 16e6]
        )
        orders = defaultdict(list)
        for event in winners:
            orders[event.order].append(event)
        baskets, recent = defaultdict(list, {None: []}), defaultdict(list)
        too_large = 0
        for lines in orders.values():
            bought = kinds_oracle.shaped([i for line in lines for i in line.items], self.given, {})
            if len(bought) > self.given.get("max_basket", 99):
                too_large += 1
                continue
            basket = kinds_oracle.shaped(
                [i for line in lines for i in line.items], self.given, self.ancestors
            )
            for segment in {None, lines[0].segment or None if "segments" in self.has else None}:
                baskets[segment].append(basket)
                recent[segment] += [basket] * (lines[0] in lately)
        left_out = kinds_oracle.segments_left_out(baskets, self.given)
        assert (summary.too_large, summary.segments_left_out) == (too_large, len(left_out))
        baskets = {name: each for name, each in baskets.items() if name not in left_out}
        stated = {
            name: each.baskets for name, each in self.stream.segments.items() if each.baskets or not name
        }
        assert stated == {name: len(each) for name, each in baskets.items()}
        assert {key.segment for key in self.stream.rules} <= set(baskets)
        for segment in baskets:
            self.check_segment(segment, baskets[segment], recent[segment])
        self.since = {key: self.since.get(key, summary.window_end) for key in self.stream.rules}
        assert {key: rule.since for key, rule in self.stream.rules.items()} == self.since

    def check_segment(self, segment, baskets, recent):
        given, summary = self.given, self.stream.segments[segment]
        at_least_count = kinds_oracle.constrained(baskets, 2, given, self.ancestors, PRICES)

        def rules_at(pair_count, count):
            if given.get("substitutes"):
                return kinds_oracle.constrained(baskets, pair_count, given, self.ancestors, PRICES)
            return oracle.published(at_least_count, pair_count, count)

        counts = oracle.counts_within_budget(
            2,
            lambda count: [oracle.pairs_and_longer(rules_at(count, count))],
            [given.get("max_rules", 10**6)],
            pairs_only=given.get("substitutes"),
        )
        assert (summary.min_pair_count, summary.min_count) == counts
        rules = kinds_oracle.chosen(rules_at(*counts), baskets, given)
        held = [rule for rule in self.stream.rules.values() if rule.segment == segment]
        assert oracle.as_integers(held) == rules
        self.rules_seen += len(rules)
        if "trend" in given:
            trends = {
                (rule.antecedent, rule.consequent): msgspec.structs.astuple(rule.trend) for rule in held
            }
            assert trends == kinds_oracle.trends(rules, recent, given.get("significance", 0.05))


def last(events, orders):
    """The longest run of last events that has no more than this many orders."""
    seen = set()
    for place in reversed(range(len(events))):
        seen.add(events[place].order)
        if len(seen) > orders:
            return events[place + 1 :]
    return events


def run(seed):
    shop = Shop(seed)
    for step in range(70):
        shop.send(shift=step // 25)
        if shop.chance.random() < 0.1:
            shop.stream.quiet()
        if shop.stream.summaries and shop.chance.random() < 0.05:
            shop.stream.restart()
    shop.stream.finish()
    assert len(shop.stream.summaries) > 3
    return shop.rules_seen


@pytest.mark.parametrize("first_seed", range(0, 56, 4))
def test_every_update_is_exact(first_seed):
    assert sum(map(run, range(first_seed, first_seed + 4))) > 100
