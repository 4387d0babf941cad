"""The seam between the engine and wherever the baskets are kept.

The engine hands over batches, names a window with a small value, and gets a `Counter` for all baskets and one
for each segment. `LocalCounter` keeps the baskets in this process. Another may add up the counts of shards.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.counting.counter import Counter
from stream_miner.data.baskets import Int64s
from stream_miner.data.batch import Batch
from stream_miner.windows.extent import Extent
from stream_miner.windows.held import HeldEvents


class WindowSizes(NamedTuple):
    # How many baskets `max_basket` has left out.
    too_large: int
    # Segment `segments[i]` has `baskets[i]` of the other baskets, which may be none.
    segments: Sequence[str]
    baskets: Int64s


class WindowCounter(Protocol):
    @property
    def events(self) -> HeldEvents:
        """The times and ids of all events, from which the engine chooses its windows."""

    @property
    def whole(self) -> Counter:
        """The Counter of all the window's baskets."""

    @property
    def display_names(self) -> Mapping[str, str]:
        """The names that events have given their items."""

    def add(self, batch: Batch) -> None: ...

    def move_to(self, window: Extent, span: Extent | None) -> WindowSizes:
        """Count this window from now on. `span` is the part of it that `trend` compares with the rest."""

    def count_segments(self, segments: Collection[str]) -> Mapping[str, Counter]:
        """The Counter of each of these segments that has a basket. All others are no longer counted."""

    def drop_before(self, extent: Extent) -> None:
        """No later window has an event that is before this extent's floor and below its offsets."""

    def restore(self, checkpoint: Checkpoint) -> None:
        """Take over the counts that were saved for this window, if they can be used."""
