"""Rules as columns. Objects and strings are made only when someone looks. Loads no kernel."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Int64s, starts_of
from stream_miner.rules.itemsets import Items, Itemsets, frozensets, names_of, ranks
from stream_miner.rules.measures import MEASURES, Floats, measure
from stream_miner.times import format_time, parse_time

if TYPE_CHECKING:
    import pandas

_ROWS_AT_A_TIME = 50_000
Direction = Literal["steady", "rising", "falling"]
# By a direction's number: 0, 1 or -1.
_DIRECTIONS: tuple[Direction, ...] = ("steady", "rising", "falling")


class Trend(msgspec.Struct, frozen=True, gc=False):
    """A rule in the latest span. `ratio` is its support there over that in the rest, if any."""

    baskets: int
    count: int
    ratio: float | None
    direction: Direction


class Rule(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Four integers and the measures that follow from them. At confidence 1 there is no conviction."""

    segment: str | None
    antecedent: Items
    consequent: Items
    baskets: int
    count: int
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float
    interest: float
    leverage: float
    conviction: float | None
    zhangs_metric: float
    jaccard: float
    certainty: float
    kulczynski: float
    since: str | None = None
    names: dict[str, str] | None = None
    trend: Trend | None = None


class Order(NamedTuple):
    """Which rules come first."""

    by: str = "lift"
    lowest_first: bool = False

    def weakness(self, integers: Int64s) -> Floats:
        return measure(self.by, integers) * (1 if self.lowest_first else -1)


@dataclass(frozen=True)
class NamedRules:
    """One segment's rules with their items spelled out, so that they can be kept without their itemsets.

    With the sides ("gin",) and ("tonic",), the antecedents 0, 1 and the consequents 1, 0 stand for the rules
    gin -> tonic and tonic -> gin.
    """

    sides: Sequence[Items]
    antecedents: Int64s
    consequents: Int64s
    # A column for each rule: baskets, count, antecedent count, consequent count.
    integers: Int64s
    segment: str | None = None
    order: Order = field(default_factory=Order)
    names: Mapping[str, str] = field(default_factory=dict)
    # A column for each rule: the latest span's baskets, its count in them, and its direction's number.
    trends: Int64s | None = None
    since_us: Int64s | None = None

    @classmethod
    def of(cls, rules: Sequence[Rule], segment: str | None = None) -> NamedRules:
        position: dict[Items, int] = {}
        antecedents = [position.setdefault(rule.antecedent, len(position)) for rule in rules]
        consequents = [position.setdefault(rule.consequent, len(position)) for rule in rules]
        integers = [(r.baskets, r.count, r.antecedent_count, r.consequent_count) for r in rules]
        trends = [
            (t.baskets, t.count, (0, 1, -1)[_DIRECTIONS.index(t.direction)]) for r in rules if (t := r.trend)
        ]
        since_us = {since: parse_time(since) for since in {rule.since for rule in rules} if since}
        since = [since_us[rule.since] for rule in rules if rule.since]
        return cls(
            list(position),
            np.array(antecedents, np.int64),
            np.array(consequents, np.int64),
            np.array(integers, np.int64).reshape(-1, 4).T,
            segment,
            names={item: name for rule in rules for item, name in (rule.names or {}).items()},
            trends=np.array(trends, np.int64).T if rules and len(trends) == len(rules) else None,
            since_us=np.array(since, np.int64) if len(since) == len(rules) else None,
        )

    def __len__(self) -> int:
        return len(self.antecedents)

    def __iter__(self) -> Iterator[Rule]:
        """The strongest first."""
        order = self.strongest_first()
        for first in range(0, len(order), _ROWS_AT_A_TIME):
            for fields in self.take(order[first : first + _ROWS_AT_A_TIME]).rows():
                yield Rule(self.segment, *fields)

    def take(self, rules: NDArray[Any]) -> NamedRules:
        return replace(
            self,
            antecedents=self.antecedents[rules],
            consequents=self.consequents[rules],
            integers=self.integers[:, rules],
            trends=None if self.trends is None else self.trends[:, rules],
            since_us=None if self.since_us is None else self.since_us[rules],
        )

    def going(self, directions: Iterable[str]) -> NamedRules:
        """Those whose trend is one of these: rising, falling or steady."""
        numbers = np.zeros(len(self), np.int64) if self.trends is None else self.trends[2]
        return self.take(
            np.isin(numbers % len(_DIRECTIONS), [_DIRECTIONS.index(each) for each in directions])
        )

    def strongest_first(self) -> Int64s:
        """By the measure, then count, then name: an order that depends on nothing but the rules."""
        if len(self) < 2:
            return np.arange(len(self))
        rank, weakness = ranks(self.sides), self.order.weakness(self.integers)
        return np.lexsort((rank[self.consequents], rank[self.antecedents], -self.integers[1], weakness))

    def keys(self) -> Iterator[tuple[Items, Items]]:
        side = self.sides.__getitem__
        return zip(map(side, self.antecedents.tolist()), map(side, self.consequents.tolist()), strict=True)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Each rule's fields from `antecedent` on, in the order of `Rule`."""
        side = self.sides.__getitem__
        return zip(
            map(side, self.antecedents.tolist()),
            map(side, self.consequents.tolist()),
            *self.integers.tolist(),
            *(_finite(measure(name, self.integers)) for name in MEASURES),
            self._since(),
            (names_of(left + right, self.names) or None for left, right in self.keys())
            if self.names
            else repeat(None),
            self._trends(),
            strict=False,
        )

    def _since(self) -> Iterable[str | None]:
        if self.since_us is None:
            return repeat(None)
        since_us = self.since_us.tolist()
        return map({time_us: format_time(time_us) for time_us in set(since_us)}.__getitem__, since_us)

    def _trends(self) -> Iterable[Trend | None]:
        if self.trends is None:
            return repeat(None)
        baskets, count, numbers = self.trends.tolist()
        return map(
            Trend,
            baskets,
            count,
            _finite(self._ratios(self.trends)),
            map(_DIRECTIONS.__getitem__, numbers),
            strict=True,
        )

    def _ratios(self, trends: Int64s) -> Floats:
        (baskets, count), (recent_baskets, recent_count) = self.integers[:2], trends[:2]
        now, before = recent_count * (baskets - recent_baskets), (count - recent_count) * recent_baskets
        ratios: Floats = np.divide(now, before, out=np.full(len(self), np.inf), where=before > 0)
        return ratios

    def to_pandas(self) -> pandas.DataFrame:
        """With mlxtend's column names, then interest, the count, and what the settings add."""
        import pandas

        sides = frozensets(self.sides)
        baskets, count, antecedent_count, consequent_count = self.integers
        measured = {name: measure(name, self.integers) for name in MEASURES}
        columns: dict[str, Any] = {
            "antecedents": sides[self.antecedents],
            "consequents": sides[self.consequents],
            "antecedent support": antecedent_count / baskets,
            "consequent support": consequent_count / baskets,
            **{name: measured.pop(name) for name in ("support", "confidence", "lift")},
            # The share of baskets with no missing value, and a basket has none.
            "representativity": np.ones(len(self)),
            **{name: values for name, values in measured.items() if name != "interest"},
            "interest": measured["interest"],
            "count": count,
        }
        if self.names:
            named = frozensets([tuple(self.names.get(item, item) for item in side) for side in self.sides])
            columns |= {
                "antecedent names": named[self.antecedents],
                "consequent names": named[self.consequents],
            }
        if self.trends is not None:
            directions = np.array(_DIRECTIONS, object)[self.trends[2]]
            columns |= {
                "trend count": self.trends[1],
                "trend ratio": self._ratios(self.trends),
                "trend": directions,
            }
        if self.since_us is not None:
            columns["since"] = pandas.to_datetime(self.since_us, unit="us", utc=True)
        return pandas.DataFrame(columns)


@dataclass(frozen=True)
class MinedRules:
    """Rules as mined. Each is three numbers in `itemsets`: its two sides and their union."""

    itemsets: Itemsets
    antecedents: Int64s
    consequents: Int64s
    # A pair of substitutes is not a frequent itemset, so it has its count here in place of a number.
    unions: Int64s
    order: Order
    are_substitutes: bool = False
    trends: Int64s | None = None

    def __len__(self) -> int:
        return len(self.unions)

    def __repr__(self) -> str:
        return f"<{len(self):,} rules of {self.itemsets.baskets:,} baskets>"

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.named())

    @cached_property
    def integers(self) -> Int64s:
        counts, baskets = self.itemsets.counts, np.full(len(self), self.itemsets.baskets)
        both = self.unions if self.are_substitutes else counts[self.unions]
        return np.stack([baskets, both, counts[self.antecedents], counts[self.consequents]])

    def take(self, rules: NDArray[Any]) -> MinedRules:
        sides = {"antecedents": self.antecedents[rules], "consequents": self.consequents[rules]}
        return replace(self, **sides, unions=self.unions[rules])

    def named(self) -> NamedRules:
        itemsets = self.itemsets
        is_side = np.zeros(len(itemsets), np.bool_)
        is_side[self.antecedents] = is_side[self.consequents] = True
        position, sides = starts_of(is_side), itemsets.spell(np.flatnonzero(is_side))
        shown = itemsets.display_names
        return NamedRules(
            sides,
            position[self.antecedents],
            position[self.consequents],
            self.integers,
            itemsets.segment,
            self.order,
            names_of(sorted(set(chain.from_iterable(sides))), shown) if shown else {},
            self.trends,
        )

    def to_pandas(self) -> pandas.DataFrame:
        return self.named().to_pandas()


def _finite(values: Floats) -> list[float | None]:
    listed: list[float | None] = values.tolist()
    return [None if value == math.inf else value for value in listed] if np.isinf(values).any() else listed
