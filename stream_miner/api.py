"""Mining from Python, with no services."""

from typing import Any

import numpy as np

from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.result import Result
from stream_miner.engine.segment_miner import Request
from stream_miner.engine.window_miner import WindowMiner, mine_batch
from stream_miner.errors import InputError
from stream_miner.inputs.lists import ListReader
from stream_miner.settings import Settings, load
from stream_miner.settings.core import WindowSettings
from stream_miner.times import NO_TIME
from stream_miner.windows.by_count import last_baskets
from stream_miner.windows.extent import BEGINNING, Extent


def mine(baskets: Any, **settings: object) -> Result:
    """Mine lists of items, a 0/1 matrix or a data frame. Keywords are settings: `min_support=0.01`."""
    loaded = load(settings)
    return mine_batch(_as_batch(baskets, loaded, ListReader(loaded)), loaded, catalogue=_catalogue(loaded))


class SlidingMiner:
    """Mines the last `window` baskets each time more are pushed, counting only what enters and leaves."""

    def __init__(self, window: int, **settings: object) -> None:
        self._settings = load({"window": window, **settings})
        if self._settings.window.timed:
            raise InputError(f"SlidingMiner's window is a number of baskets, not a duration such as {window}")
        self._miner = WindowMiner.local(self._settings, _catalogue(self._settings))
        self._window, self._floor = WindowSettings.of(self._settings), BEGINNING
        self._lists, self._pushed, self._newest_us = ListReader(self._settings), 0, NO_TIME

    def push(self, baskets: Any) -> Result:
        """Add baskets, in any form that `mine` takes. They stay even if the budget refuses the window."""
        batch, counter = _as_batch(baskets, self._settings, self._lists), self._miner.counter
        times_us, item_names = batch.times_us, counter.whole.names
        if batch.newest_us == NO_TIME and not self._settings.time_dimension:
            # Baskets with no time come after all that were pushed before them.
            times_us = np.full(len(batch), self._newest_us)
        counter.add(Batch.numbered(batch.baskets, times_us, batch.ids, self._pushed, batch.details))
        self._pushed, self._newest_us = self._pushed + len(batch), max(self._newest_us, batch.newest_us)
        window, self._floor = last_baskets(counter.events, Extent(self._floor), self._window)
        self._miner.move_to(window)
        counter.drop_before(Extent(self._floor))
        if counter.whole.names is not item_names:
            # The counter has forgotten the items that left, and the reader would bring them all back.
            self._lists = ListReader(self._settings)
        return self._miner.mine(Request(with_rules=False, refuse=True))


def _catalogue(settings: Settings) -> Catalogue | None:
    if not settings.catalogue:
        return None
    from stream_miner.inputs.catalogue_file import read_catalogue

    return read_catalogue(settings)


def _as_batch(baskets: Any, settings: Settings, lists: ListReader) -> Batch:
    if hasattr(baskets, "__arrow_c_stream__") and hasattr(baskets, "columns"):
        from stream_miner.inputs.frames import read_table

        return read_table(baskets, settings).as_batch()
    return Batch.numbered(lists.read(baskets))
