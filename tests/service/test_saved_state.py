"""State that a release stored must open in every later one. Add a file for each format, and change none."""

import base64
import json
from pathlib import Path

import pytest

from stream_miner.settings import load
from stream_miner.store.store import Store
from tests import audit, oracle

BASKETS = ["abc", "abc", "abd", "cd", "é", ""]


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).with_name("saved").glob("*.json")), ids=lambda file: file.stem
)
def test_redis_state_of_an_earlier_release_opens(shop, file):
    for key, value in json.loads(file.read_text()).items():
        if isinstance(value, dict):
            shop.redis.hset(
                f"{shop.name}:{key}", mapping={name: base64.b64decode(each) for name, each in value.items()}
            )
        else:
            shop.redis.set(f"{shop.name}:{key}", base64.b64decode(value))
    assert audit.integers(shop.json("rules")) == oracle.rules(BASKETS, 2, 0.1)
    for items in ("a", "ab", "abc", "ad", "abd", "é"):
        assert shop.json("count", *items)[0]["count"] == sum(set(items) <= set(basket) for basket in BASKETS)
    with Store(load(shop.settings | {"input_topic": "saved-baskets"})) as store:
        keys = shop.redis_keys()
        store.claim(store.current.summary().input_topic_id)
        assert (store.batches(0).drop_if_damaged(), shop.redis_keys()) == (False, keys)
