"""A batch in time order, run through the engine as if it came from a topic that then falls silent."""

from collections.abc import Iterator

import numpy as np

from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.engine import Engine
from stream_miner.engine.standing import MinedUpdate
from stream_miner.settings import Settings, load
from stream_miner.times import SECOND_US


def replay(
    events: Batch, settings: Settings, catalogue: Catalogue | None = None, at_a_time: int = 5_000
) -> Iterator[MinedUpdate]:
    engine = Engine(settings, [events.partition], catalogue=catalogue)
    for first in range(events.first_offset, events.next_offset, at_a_time):
        engine.add(events.between(first, first + at_a_time))
        if settings.skip_backlog:
            engine.skip_to_newest()
        else:
            yield from engine.closed_updates()
    engine.clock.finish()
    if settings.skip_backlog:
        engine.skip_to_newest()
    yield from engine.closed_updates()
    if update := engine.provisional_update():
        yield update


def warm_up() -> None:
    """Load or compile the kernels on a toy stream, so that the first real windows do not wait for them."""
    seconds = np.arange(30)
    baskets = Baskets.from_lists([*"aabc", second // 4] for second in seconds.tolist())
    events = Batch.numbered(baskets, seconds * SECOND_US, ids=seconds.clip(2).astype(np.uint64))
    for _ in replay(
        events, load({"window": "16s", "slide": "1s", "grace": "0s", "min_count": 1}), at_a_time=2
    ):
        pass
