"""Which items may stand together, and on which side of a rule."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_miner.counting.counter import Counter
from stream_miner.data.baskets import Flags, Int32s, Int64s
from stream_miner.data.catalogue import Catalogue
from stream_miner.settings.core import RuleSettings
from stream_miner.settings.values import Bound

_MILLIONTHS = 10**6
# An item's traits are a list of integers: whether each side allows it, whether each side requires it, its
# own number as a category, its value for each sum in millionths, and the numbers of its categories.
_ALLOWED, _REQUIRED, _CATEGORY, _FIRST_NUMBER = (0, 1), (2, 3), 4, 5
_LEFT, _RIGHT = 0, 1
_NO_CATEGORY, _NO_ANCESTOR = -1, -2


def matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """Whether an item is one of these. A final * matches anything."""
    parts = (re.escape(each.strip().removesuffix("*")) + ".*" * each.endswith("*") for each in patterns)
    return re.compile("|".join(parts), re.DOTALL).fullmatch


class _Sum(NamedTuple):
    side: int
    bound: Bound
    # Whether a side that breaks this bound still breaks it with any item added.
    prunes: bool


class Constraints:
    """What the settings and the catalogue say of items, by name."""

    def __init__(self, settings: RuleSettings, catalogue: Catalogue) -> None:
        self.catalogue, self.dimensions = catalogue, settings.dimension_prefixes
        self.derived = (*(f"{level}=" for level in catalogue.levels), *self.dimensions)
        allows = settings.antecedent_allows, settings.consequent_allows
        requires = settings.antecedent_requires, settings.consequent_requires
        self._tests = [matcher(patterns or ["*"]) for patterns in (*allows, *requires)]
        self.sums = [
            _Sum(
                side, bound, "<" in bound.sign and min(catalogue.numbers[bound.name].values(), default=0) >= 0
            )
            for side, bounds in enumerate((settings.antecedent_sum, settings.consequent_sum))
            for bound in bounds
        ]
        self.on_sides = bool(any(allows) or any(requires) or self.sums)
        categories = {category for each in catalogue.ancestors.values() for category in each}
        self._category_of = {name: code for code, name in enumerate(categories | set(catalogue.ancestors))}
        self.most_ancestors = max(map(len, catalogue.ancestors.values()), default=0)
        self.width = _FIRST_NUMBER + len(self.sums) + self.most_ancestors

    def traits_of(self, item: str) -> list[int]:
        traits = [*(bool(test(item)) for test in self._tests), self._category_of.get(item, _NO_CATEGORY)]
        for each in self.sums:
            number = self.catalogue.numbers[each.bound.name].get(item)
            traits.append(round((number or 0) * _MILLIONTHS))
            # A sum with an unknown part meets no bound. A dimension has no price to know.
            if number is None and not item.startswith(self.dimensions):
                traits[_ALLOWED[each.side]] = False
        traits += (self._category_of[category] for category in self.catalogue.ancestors.get(item, ()))
        return traits + [_NO_ANCESTOR] * (self.width - len(traits))


class Sides(NamedTuple):
    """A flag for each itemset of one level."""

    # It may be a rule's left side, or its right side.
    left: Flags
    right: Flags
    # It may be part of a right side.
    right_so_far: Flags
    # It holds an item that each side requires, so it may be the union of a rule's sides.
    promising: Flags


@dataclass(frozen=True)
class Traits:
    """The constraints by item number: `table[trait, item]`, filled for the frequent items."""

    constraints: Constraints
    table: Int64s

    @property
    def has_categories(self) -> bool:
        return self.constraints.most_ancestors > 0

    def usable(self, items: Int64s) -> Flags:
        """Whether each item can stand on some side."""
        alone = items.reshape(-1, 1)
        return self._so_far(_LEFT, alone) | self._so_far(_RIGHT, alone)

    def related(self, items: Int32s, others: Int32s) -> Flags:
        """Whether one of each pair is the other's ancestor."""
        related = np.zeros(len(items), np.bool_)
        categories, other_categories = self.table[_CATEGORY][items], self.table[_CATEGORY][others]
        for ancestors in self.table[_FIRST_NUMBER + len(self.constraints.sums) :]:
            related |= (ancestors[items] == other_categories) | (ancestors[others] == categories)
        return related

    def sides(self, rows: Int32s) -> Sides:
        so_far = [self._so_far(side, rows) for side in (_LEFT, _RIGHT)]
        required = [self._total(_REQUIRED[side], rows) > 0 for side in (_LEFT, _RIGHT)]
        left, right = (
            np.logical_and.reduce([so_far[side], required[side], *self._sums_met(side, rows, pruning=False)])
            for side in (_LEFT, _RIGHT)
        )
        return Sides(left, right, so_far[_RIGHT], required[_LEFT] & required[_RIGHT])

    def _so_far(self, side: int, rows: Int32s | Int64s) -> Flags:
        allowed = self._total(_ALLOWED[side], rows) == rows.shape[1]
        met: Flags = np.logical_and.reduce([allowed, *self._sums_met(side, rows, pruning=True)])
        return met

    def _sums_met(self, side: int, rows: Int32s | Int64s, pruning: bool) -> Iterator[Flags]:
        for trait, each in enumerate(self.constraints.sums, _FIRST_NUMBER):
            if (each.side, each.prunes) == (side, pruning):
                yield each.bound.compare(self._total(trait, rows), round(each.bound.limit * _MILLIONTHS))

    def _total(self, trait: int, rows: Int32s | Int64s) -> Int64s:
        # This goes column by column, because numpy is slow along a short axis.
        return sum((self.table[trait].take(column) for column in rows.T), np.zeros(len(rows), np.int64))


class TraitCache:
    """Looks each item up once, when it first becomes frequent, until the items are numbered afresh."""

    def __init__(self, constraints: Constraints) -> None:
        self._constraints = constraints
        self._names: Sequence[str] | None = None
        self._known: Flags = np.empty(0, np.bool_)

    def of(self, counter: Counter, min_count: int) -> Traits | None:
        """The traits of the items that reach this count, or None if nothing constrains items."""
        constraints, names = self._constraints, counter.names
        if not constraints.on_sides and not constraints.most_ancestors:
            return None
        frequent = counter.item_counts >= min_count
        if names is not self._names or len(frequent) > len(self._known):
            self._names, self._known = names, np.zeros(2 * len(frequent), np.bool_)
            self._table = np.zeros((constraints.width, len(self._known)), np.int64)
        for item in np.flatnonzero(frequent > self._known[: len(frequent)]).tolist():
            self._table[:, item], self._known[item] = constraints.traits_of(names[item]), True
        return Traits(constraints, self._table)
