"""What goes with a cart, by the rules of one whole update. Loads no kernel."""

from collections.abc import Iterable

import msgspec
import numpy as np

from stream_miner.data.baskets import name_items
from stream_miner.data.catalogue import Catalogue
from stream_miner.errors import InputError
from stream_miner.recommend.cart_index import CartIndex, score_of
from stream_miner.rules.rule_sets import Rule
from stream_miner.rules.snapshot import SegmentRules, Snapshot

Cart = Iterable[str | int]


class Recommendation(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    item: str
    score: float
    # None for an item that is merely popular.
    rule: Rule | None
    # The display name, if there is one.
    name: str | None = None


class Recommender:
    """Answers any number of carts, from any thread. A segment is indexed when it is first asked for."""

    def __init__(self, snapshot: Snapshot, catalogue: Catalogue | None = None) -> None:
        self.version = snapshot.summary.version
        self._snapshot, self._catalogue = snapshot, catalogue or Catalogue()
        self._segments: dict[str | None, _Segment] = {}

    def __repr__(self) -> str:
        return f"<Recommender of version {self.version}>"

    def recommend(
        self,
        cart: Cart,
        limit: int = 5,
        *,
        segment: str | int | None = None,
        exclude: Cart = (),
        popular: bool = True,
    ) -> list[Recommendation]:
        """The best items for a cart, best first: each once, and none from the cart or from `exclude`.

        Popular items fill the places that rules leave. In `exclude`, a final * matches anything.
        """
        if limit < 1:
            raise InputError(f"limit must be at least 1, not {limit}")
        held, excluded = _names(cart), _names(exclude)
        prefixes = tuple([item[:-1] for item in excluded if item.endswith("*")])
        if ancestors := self._catalogue.ancestors:
            held.update(*filter(None, map(ancestors.get, held)))
        source = self._segment(self.segment_for(segment))
        best = source.index.best(held, excluded, prefixes, limit)
        rules = source.rules_at([position for _, _, position in best])
        found = {
            item: self._offer(item, score, rule) for (item, score, _), rule in zip(best, rules, strict=True)
        }
        # A popular item never scores above one that comes before it.
        ceiling = best[-1][1] if best else 1.0
        for item, score in source.popular if popular else ():
            if len(found) >= limit:
                break
            if not (item in held or item in found or item in excluded or item.startswith(prefixes)):
                found[item] = self._offer(item, min(score, ceiling), None)
        return list(found.values())

    def segment_for(self, segment: str | int | None) -> str | None:
        """Whose rules answer for a segment: its own, or those of all baskets (None) if it has none."""
        (name,) = name_items([segment])
        known = self._snapshot.segments.get(name)
        return name if known and len(known.rules) else None

    def _segment(self, name: str | None) -> _Segment:
        if name not in self._segments:
            self._segments[name] = _Segment(name, self._snapshot.segments[name], self._snapshot.derived)
        return self._segments[name]

    def _offer(self, item: str, score: float, rule: Rule | None) -> Recommendation:
        name = self._snapshot.names.get(item) or self._catalogue.names.get(item)
        return Recommendation(item, score, rule, name)


class _Segment:
    def __init__(self, name: str | None, known: SegmentRules, derived: tuple[str, ...]) -> None:
        self._name, self._rules = name, known.rules
        self.index = CartIndex(known.rules, derived)
        # A popular item is scored as a rule with nothing on its left.
        counts = {item: count for item, count in known.popular if not item.startswith(derived)}
        scores = score_of(np.array([*counts.values()], np.int64), known.summary.baskets)
        self.popular: list[tuple[str, float]] = list(zip(counts, scores.tolist(), strict=True))
        self._made: dict[int, Rule] = {}

    def rules_at(self, positions: list[int]) -> list[Rule]:
        """Making a rule's object costs about as much as finding it, so each is made once."""
        if missing := [position for position in positions if position not in self._made]:
            rows = self._rules.take(np.array(missing)).rows()
            self._made.update(zip(missing, (Rule(self._name, *row) for row in rows), strict=True))
        return [self._made[position] for position in positions]


def _names(items: Cart) -> set[str]:
    return set(name_items([items] if isinstance(items, str | int) else items))
