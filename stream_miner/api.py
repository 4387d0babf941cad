"""Mining from Python, with no services."""

from typing import Any

import numpy as np

from stream_miner.engine.result import Result
from stream_miner.engine.window_miner import WindowMiner, mine_batch
from stream_miner.errors import InputError
from stream_miner.inputs.lists import ListReader
from stream_miner.mining.catalogue import Catalogue
from stream_miner.settings import Settings, load
from stream_miner.windows.batch import Batch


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
        self._miner = WindowMiner(self._settings, _catalogue(self._settings))
        self._lists, self._pushed = ListReader(self._settings), 0

    def push(self, baskets: Any) -> Result:
        """Add baskets, in any form that `mine` takes. They stay even if the budget refuses the window."""
        batch, miner = _as_batch(baskets, self._settings, self._lists), self._miner
        log = miner.baskets.whole.log
        numbering, first = log.numbering, self._pushed
        miner.add(Batch.numbered(batch.baskets, batch.times_us, batch.ids, first, batch.details))
        self._pushed += len(batch)
        rows = miner.held.last(
            self._settings.window.size, miner.held.winners(np.ones(len(miner.held), np.bool_))
        )
        miner.move_to(rows)
        miner.keep(rows)
        if log.numbering != numbering:
            # The log has forgotten the items that left, and the reader would bring them all back.
            self._lists = ListReader(self._settings)
        return miner.mine_or_refuse()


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
