"""A simulated grocer: shoppers with steady habits, and promotions that come and go."""

import logging
import random
from collections.abc import Collection, Iterator
from threading import Event
from typing import NamedTuple

import numpy as np

from stream_miner.data.baskets import Baskets
from stream_miner.inputs.events import Events
from stream_miner.real_time import real_time_us
from stream_miner.times import SECOND_US

log = logging.getLogger(__name__)

BASKETS_A_SECOND = 200
# Sent at once, so that the first window on screen is a full one.
HISTORY_US = 14 * SECOND_US
_PROMOTION_US = 12 * SECOND_US
_PROMOTION_SHARE = 0.3

_HABITS = {
    ("pasta", "tomato sauce"): 0.09,
    ("cereal", "milk"): 0.12,
    ("bread", "butter"): 0.1,
    ("diapers", "beer"): 0.06,
    ("tortilla chips", "salsa"): 0.06,
}
_SHELVES = (
    *("apples", "bananas", "carrots", "cheddar", "chicken", "coffee", "eggs", "honey", "lemons", "milk"),
    *("olive oil", "onions", "potatoes", "rice", "salmon", "soap", "spinach", "tea", "bread", "yogurt"),
)


class Promotion(NamedTuple):
    slogan: str
    items: tuple[str, ...]


_PROMOTIONS = (
    Promotion("strawberries and cream, half price", ("strawberries", "cream")),
    Promotion("barbecue weekend", ("charcoal", "sausages")),
    Promotion("film night", ("popcorn", "cola")),
    Promotion("wine and cheese evening", ("red wine", "brie")),
)


def shop_defaults(given: Collection[str]) -> dict[str, object]:
    """Thresholds between what chance gives and what a habit gives, so that the rules do not flicker."""
    windows = {} if "window" in given else {"window": "12s", "slide": "2s", "trend": "4s"}
    support = {} if "min_count" in given else {"min_support": 0.035}
    return {"grace": "0s", "skip_backlog": True, "min_confidence": 0.7, **windows, **support}


class Shop:
    def __init__(self, opens_us: int, seed: int = 0) -> None:
        self._opens_us = opens_us
        self._random = random.Random(seed)
        self._orders = 0

    def promotion_at(self, time_us: int) -> Promotion | None:
        if time_us < self._opens_us:
            return None
        return _PROMOTIONS[(time_us - self._opens_us) // _PROMOTION_US % len(_PROMOTIONS)]

    def checkouts(self, start_us: int, end_us: int) -> Events:
        step_us = SECOND_US // BASKETS_A_SECOND
        times_us = np.arange(-(-start_us // step_us) * step_us, end_us, step_us)
        baskets = [self._basket(time_us) for time_us in times_us.tolist()]
        first, self._orders = self._orders, self._orders + len(baskets)
        return Events(Baskets.from_lists(baskets), [f"o-{n}" for n in range(first, self._orders)], times_us)

    def _basket(self, time_us: int) -> list[str]:
        chance, promotion = self._random.random, self.promotion_at(time_us)
        basket = self._random.sample(_SHELVES, self._random.randint(1, 3))
        for items, share in (_HABITS | ({promotion.items: _PROMOTION_SHARE} if promotion else {})).items():
            if chance() < share:
                basket += [item for item in items if chance() < 0.92]
        return basket


def live_checkouts(stop: Event) -> Iterator[Events]:
    """A shop that opens now, and follows the wall clock."""
    now_us = real_time_us()
    shop, sent_until_us, announced = Shop(now_us), now_us - HISTORY_US, None
    while not stop.wait(0.05):
        now_us = real_time_us()
        yield shop.checkouts(sent_until_us, now_us)
        sent_until_us = now_us
        if (promotion := shop.promotion_at(now_us)) and promotion != announced:
            log.info("★ Now on promotion: %s", promotion.slogan)
            announced = promotion
