"""Turns the items that were bought into those that are mined: drops some, and adds categories and times."""

import numpy as np

from stream_miner.data.baskets import Baskets, Flags, Int64s
from stream_miner.data.catalogue import Catalogue
from stream_miner.errors import InputError
from stream_miner.rules.constraints import matcher
from stream_miner.settings.core import CountingSettings
from stream_miner.times import HOUR_US, NO_TIME, to_datetime

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Every time zone differs from UTC by whole quarters of an hour, so a quarter has one hour and one weekday.
_QUARTER_US = HOUR_US // 4


class ItemShaper:
    def __init__(self, settings: CountingSettings, catalogue: Catalogue) -> None:
        self._ancestors, self._time_dimensions = catalogue.ancestors, settings.time_dimension
        self._is_excluded = matcher(settings.exclude) if settings.exclude else None
        self._zone, self._dimensions = settings.zone, settings.dimension_prefixes

    def larger_than(self, most: int, baskets: Baskets) -> Flags:
        """Which baskets have more than this many distinct items, not counting dimensions and exclusions."""
        larger: Flags = np.diff(baskets.starts) > most
        if larger.any():
            long = self._without_excluded(baskets.take(np.flatnonzero(larger)))
            bought = np.array([not name.startswith(self._dimensions) for name in long.names], np.bool_)
            rows = np.arange(len(long)).repeat(np.diff(long.starts))
            distinct = np.unique((rows << 32 | long.items)[bought[long.items]])
            larger[larger] = np.bincount(distinct >> 32, minlength=len(long)) > most
        return larger

    def shape(self, baskets: Baskets, times_us: Int64s) -> Baskets:
        if self._time_dimensions:
            if (times_us == NO_TIME).any():
                raise InputError("time_dimension needs a time for every basket: set time_field")
            quarters, codes = np.unique(times_us // _QUARTER_US, return_inverse=True)
            baskets = baskets.beside(Baskets.from_lists(map(self._time_items, quarters.tolist())).take(codes))
        baskets = self._without_excluded(baskets)
        if self._ancestors:
            baskets = _with_used_names(baskets)
            by_name = Baskets.from_lists((item, *self._ancestors.get(item, ())) for item in baskets.names)
            baskets = self._without_excluded(by_name).take(baskets.items).joined(baskets.starts)
        return baskets

    def _without_excluded(self, baskets: Baskets) -> Baskets:
        if self._is_excluded is None:
            return baskets
        baskets = _with_used_names(baskets)
        excluded = np.fromiter(map(bool, map(self._is_excluded, baskets.names)), np.bool_)
        items = np.where(excluded[baskets.items], -1, baskets.items)
        return Baskets.without_blanks(baskets.starts, items, baskets.names)

    def _time_items(self, quarter: int) -> list[str]:
        moment = to_datetime(quarter * _QUARTER_US).astimezone(self._zone)
        values = {"hour": f"{moment.hour:02}", "weekday": _WEEKDAYS[moment.weekday()]}
        return [f"{name}={values[name]}" for name in self._time_dimensions]


def _with_used_names(baskets: Baskets) -> Baskets:
    """Drop the names that no basket uses if they are many, since the caller does some work for each name."""
    return baskets.take(np.arange(len(baskets))) if len(baskets.names) > len(baskets.items) else baskets
