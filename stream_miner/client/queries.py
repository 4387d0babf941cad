"""Questions about the live window that its published rules do not answer."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from stream_miner.counting.counter import Counter, count_together
from stream_miner.errors import InputError, StreamMinerError
from stream_miner.rules.records import Summary
from stream_miner.settings import Settings, load
from stream_miner.store.lookup import read_window
from stream_miner.store.store import Store

if TYPE_CHECKING:
    from stream_miner.engine.result import Result
    from stream_miner.engine.window_miner import WindowMiner


def no_window(settings: Settings) -> str:
    return f"Redis holds no window of {settings.name} yet; `stream-miner status` shows how far the daemon is"


def count_itemset(
    settings: Settings, items: Collection[str], segment: str | None
) -> tuple[Summary, int, int]:
    """The summary, the baskets and the count: from the saved counts, or else from the batches."""
    with Store(settings) as store:
        summary, counts = store.current.counts() or (None, None)
        if summary and counts and segment is None and (count := counts.count_of(items)) is not None:
            return summary, summary.baskets, count
        summary, _, counter = _read(store, settings, {}, segment, only=items)
    return summary, counter.baskets, count_together(counter, items)


def mine_window(
    settings: Settings, segment: str | None, changes: Mapping[str, object]
) -> tuple[Summary, Result]:
    """The window mined again as the miner did and at its count, but for the settings in `changes`."""
    with Store(settings) as store:
        snapshot = store.current.snapshot()
        part = snapshot and snapshot.segments.get(segment)
        if changes.keys().isdisjoint(("min_count", "min_support")):
            changes = {**changes, "min_count": part.summary.min_count if part else 1}
        summary, miner, counter = _read(store, settings, changes, segment)
    return summary, miner.mine_alone(counter, segment)


def _read(
    store: Store,
    settings: Settings,
    changes: Mapping[str, Any],
    segment: str | None,
    only: Collection[str] | None = None,
) -> tuple[Summary, WindowMiner, Counter]:
    from stream_miner.engine.window_miner import WindowMiner
    from stream_miner.inputs.catalogue_file import read_catalogue

    if (summary := store.current.summary()) is None:
        raise StreamMinerError(no_window(settings))
    # The catalogue may lie elsewhere on this machine than on the miner's.
    recipe: dict[str, Any] = store.current.recipe() | settings.as_given("catalogue")
    # What the miner leaves out stays out.
    excluded = [*recipe.get("exclude", ()), *changes.get("exclude", ())]
    as_mined = load({**recipe, **changes, "exclude": excluded})
    catalogue = read_catalogue(as_mined)
    if as_mined.max_basket:
        # A basket's size shows only with all its items.
        only = None
    if only is not None:
        only = {
            *only,
            *(item for item, above in catalogue.ancestors.items() if not set(above).isdisjoint(only)),
        }
    miner = WindowMiner.local(as_mined, catalogue)
    summary = read_window(store, summary, miner.counter, only)
    counter = miner.counter.whole if segment is None else miner.counter.count_segments([segment]).get(segment)
    if counter is None:
        raise InputError(f"the window has no basket of segment {segment!r}")
    return summary, miner, counter
