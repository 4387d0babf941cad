"""A window's counts in the form that outlives the miner. Loads no kernel."""

from collections.abc import Collection
from dataclasses import dataclass

from stream_miner.counting.levels import Candidates
from stream_miner.data.baskets import Int64s


@dataclass(frozen=True)
class Checkpoint:
    """Nothing depends on it: without one, a miner that takes over counts the window's batches again."""

    # By item number. An item that the window lacks has no name.
    names: list[str]
    item_counts: Int64s
    # The frequent pairs, then every candidate of each later pass.
    passes: list[Candidates]

    def count_of(self, items: Collection[str]) -> int | None:
        """The count of these distinct items together, if it was kept."""
        if not all(item in self.names for item in items):
            return 0
        numbers = [self.names.index(item) for item in items]
        if len(numbers) == 1:
            return int(self.item_counts[numbers[0]])
        return next((each.count_of(numbers) for each in self.passes if each.length == len(numbers)), None)
