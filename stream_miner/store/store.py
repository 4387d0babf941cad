"""Everything that one miner keeps in Redis, under its name."""

import logging
from enum import Enum
from typing import Any, Self

from stream_miner.errors import InputError
from stream_miner.settings import Settings
from stream_miner.settings.inputs import FIELDS
from stream_miner.settings.presets import as_first_released
from stream_miner.store.batches import StoredBatches
from stream_miner.store.connection import connect, redis_errors
from stream_miner.store.current import Current
from stream_miner.store.packing import pack, unpack

log = logging.getLogger(__name__)


class Republish(Enum):
    """What the next miner is asked to publish again. It is kept in Redis, and so outlives a crash."""

    # Every window, from the input's first basket.
    ALL = b"1"
    # The same, once the first of those windows is out.
    REST = b"rest"
    # The present window, whichever window was published last.
    PRESENT = b"present"


class Store:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = connect(settings.redis)
        self.current = Current(self._client, self._key("current"), settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def _key(self, name: str) -> str:
        return f"{self._settings.name}:{name}"

    def batches(self, partition: int) -> StoredBatches:
        return StoredBatches(self._client, self._key(f"batches:{partition}"))

    @redis_errors()
    def claim(self, input_topic_id: str) -> None:
        """Note the settings that shape stored batches, and refuse to mix them with others."""
        settings = self._settings
        ours, earlier = _shaping_batches(settings), _shaping_batches(as_first_released(settings))
        packed = pack(ours | {"input_topic_id": input_topic_id})
        # Read first: a full Redis refuses even a write that would change nothing.
        key = self._key("settings")
        stored = unpack(self._client.get(key) or self._client.set(key, packed, nx=True, get=True) or packed)
        for name, value in ours.items():
            if not any(_agree(name, stored.get(name, ""), known) for known in (value, earlier[name])):
                raise InputError(
                    f"Redis holds {settings.name}'s baskets for {name} {stored.get(name) or 'unset'}, "
                    f"not {value or 'unset'}: run `stream-miner reset` to rebuild them from Kafka, "
                    "or use another name"
                )
        if stored["input_topic_id"] != input_topic_id:
            log.warning(
                "topic %s was deleted and made again: its earlier baskets are dropped", settings.input_topic
            )
            self.reset()
            self.claim(input_topic_id)

    @redis_errors()
    def is_claimed(self) -> bool:
        return bool(self._client.exists(self._key("settings")))

    @redis_errors()
    def reset(self, republish: Republish | None = None) -> int:
        """Forget everything, and give the number of keys. A running daemon notices, and rebuilds."""
        keys = set(self._client.scan_iter(self._key("*"), count=1000))
        if republish:
            self.set_republish(republish)
            keys.discard(self._key("republish").encode())
        if keys:
            self._client.unlink(*keys)
        return len(keys)

    @redis_errors()
    def republish(self) -> Republish | None:
        asked = self._client.get(self._key("republish"))
        return Republish(asked) if asked else None

    @redis_errors()
    def set_republish(self, republish: Republish | None) -> None:
        if republish:
            self._client.set(self._key("republish"), republish.value)
        else:
            self._client.delete(self._key("republish"))


def _shaping_batches(settings: Settings) -> dict[str, Any]:
    names = ("input_topic", "input_format", "window", *FIELDS)
    shaping = {name: getattr(settings, name) or "" for name in names}
    return {name: ", ".join(value) if type(value) is tuple else str(value) for name, value in shaping.items()}


def _agree(name: str, stored: str, ours: str) -> bool:
    """The order of conditions makes no difference to the baskets."""
    return stored == ours or (name.endswith("_if") and set(stored.split(", ")) == set(ours.split(", ")))
