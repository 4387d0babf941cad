"""What goes with a cart, by the rules of one whole update. Loads no kernel."""

from collections.abc import Iterable

import msgspec
import numpy as np

from stream_miner.engine.cart_index import CartIndex
from stream_miner.engine.saved import Snapshot
from stream_miner.errors import InputError
from stream_miner.mining.baskets import name_items
from stream_miner.mining.catalogue import Catalogue
from stream_miner.mining.results import Rule


class Recommendation(msgspec.Struct, frozen=True, omit_defaults=True):
    item: str
    score: float
    # None for an item that is merely popular.
    rule: Rule | None
    name: str | None = None


class Recommender:
    def __init__(self, snapshot: Snapshot, catalogue: Catalogue | None = None) -> None:
        self.version = snapshot.summary.version
        self._snapshot, self._catalogue = snapshot, catalogue or Catalogue()
        self._indexes: dict[str | None, CartIndex] = {}

    def recommend(
        self,
        cart: Iterable[object],
        limit: int = 5,
        *,
        segment: str | None = None,
        exclude: Iterable[object] = (),
        popular: bool = True,
    ) -> list[Recommendation]:
        """The best items for a cart, each once. An unknown segment gets the answer for all baskets."""
        if limit < 1:
            raise InputError(f"limit must be at least 1, not {limit}")
        snapshot, held = self._snapshot, set(name_items(cart))
        barred = held.union(name_items(exclude))
        held.update(*(self._catalogue.ancestors.get(item, ()) for item in held))
        segment = segment if segment in snapshot.segments else None
        known = snapshot.segments[segment]
        if segment not in self._indexes:
            self._indexes[segment] = CartIndex(known.rules, snapshot.derived)
        found: dict[str, tuple[float, Rule | None]] = {
            item: (score, next(iter(known.rules.take(np.array([rule])))))
            for item, score, rule in self._indexes[segment].best(held, barred, limit)
        }
        for item, count in known.popular if popular else ():
            if len(found) < limit and item not in barred:
                found.setdefault(item, (count / known.summary.baskets, None))
        return [Recommendation(item, *why, snapshot.names.get(item)) for item, why in found.items()]
