"""Exact association rules over a live stream of baskets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_miner.errors import InputError, StreamMinerError

if TYPE_CHECKING:
    from stream_miner.api import SlidingMiner, mine
    from stream_miner.client.current_rules import recommender
    from stream_miner.client.subscriber import Update, subscribe
    from stream_miner.engine.result import Result
    from stream_miner.recommend.recommender import Recommendation, Recommender

__all__ = [
    "InputError",
    "Recommendation",
    "Recommender",
    "Result",
    "SlidingMiner",
    "StreamMinerError",
    "Update",
    "mine",
    "recommender",
    "subscribe",
]

# Loaded on first use: a subscriber has no need of numba, nor `--help` of numpy.
_HOMES = {
    "Recommendation": "recommend.recommender",
    "Recommender": "recommend.recommender",
    "Result": "engine.result",
    "SlidingMiner": "api",
    "Update": "client.subscriber",
    "mine": "api",
    "recommender": "client.current_rules",
    "subscribe": "client.subscriber",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
