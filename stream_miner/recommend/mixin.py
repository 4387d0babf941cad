"""Gives `recommend` to whatever holds one whole set of rules."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from stream_miner.data.catalogue import Catalogue
from stream_miner.recommend.recommender import Cart, Recommendation, Recommender
from stream_miner.rules.snapshot import Snapshot


class Recommending(ABC):
    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @property
    def catalogue(self) -> Catalogue | None:
        return None

    @cached_property
    def _recommender(self) -> Recommender:
        return Recommender(self.snapshot(), self.catalogue)

    def recommend(self, cart: Cart, limit: int = 5, **options: Any) -> list[Recommendation]:
        """The best items for a cart, best first. The options are `segment`, `exclude` and `popular`."""
        return self._recommender.recommend(cart, limit, **options)
