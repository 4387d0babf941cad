"""A window as a small value, which says the same on every machine that holds some of its events."""

from collections.abc import Mapping
from typing import NamedTuple

from stream_miner.times import END_OF_TIME, NO_TIME


class Position(NamedTuple):
    """Where an event lies in the order of all events: by time, and then by place."""

    time_us: int
    # The event's partition and offset in one integer. No two events have the same.
    place: int = 0


BEGINNING = Position(NO_TIME)


class Extent(NamedTuple):
    """Which events form a window's baskets.

    The events from `floor` on, before `end_us` and below `offsets` are eligible. Among those with one id, the
    latest version wins, unless it cancels the order. The winners from `first` on form the baskets.

    A window by time needs only `floor` and `end_us`. A window by count has its `first` above its `floor`,
    because an event that is too old to be a basket can still cancel or replace a later one.
    """

    floor: Position = BEGINNING
    end_us: int = END_OF_TIME
    # By partition number. None sets no limit.
    offsets: tuple[int, ...] | None = None
    first: Position = BEGINNING

    @classmethod
    def between(cls, start_us: int, end_us: int) -> Extent:
        return cls(Position(start_us), end_us)

    def below(self, offsets: Mapping[int, int]) -> Extent:
        partitions = range(max(offsets, default=0) + 1)
        return self._replace(offsets=tuple(offsets.get(partition, 0) for partition in partitions))
