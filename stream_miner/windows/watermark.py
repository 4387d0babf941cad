"""How far a sequence of event times has come, with outliers left out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_miner.data.baskets import Int64s
from stream_miner.times import NO_TIME

# Events are judged by the median of this many in a row, so two outliers among them move nothing.
RUN = 5
_NO_EVENTS = np.full(RUN - 1, NO_TIME)


def vouched_us(times_us: Int64s) -> int:
    """The time that three of the last five events have reached, or that all have if there are fewer."""
    return int(np.sort(times_us[-RUN:])[-(RUN // 2 + 1) :][0]) if len(times_us) else NO_TIME


class Watermark:
    """With `leap_us` 10, the times 1, 2, 900, 3, 4, 8 give `median_us` 4 and `newest_us` 8.

    900 is an outlier, because it is more than `leap_us` ahead of the median. Neither value ever goes back.
    """

    def __init__(self, leap_us: int) -> None:
        self.median_us = self.newest_us = NO_TIME
        self._leap_us, self._last_us = leap_us, _NO_EVENTS

    def observe(self, times_us: Int64s) -> None:
        times_us = np.concatenate([self._last_us, times_us])
        # Among times that are in order, the last median is the highest.
        in_order = bool((times_us[1:] >= times_us[:-1]).all())
        runs = sliding_window_view(times_us[-RUN:] if in_order else times_us, RUN)
        self.median_us = max(self.median_us, int(np.sort(runs)[:, RUN // 2].max()))
        self.newest_us = self.newest_near(self.median_us, times_us)
        self._last_us = times_us[1 - RUN :].copy()

    def newest_near(self, trusted_us: int, times_us: Int64s) -> int:
        """What `newest_us` would be with these events, if `trusted_us` were the median."""
        return int(times_us.max(initial=self.newest_us, where=times_us <= trusted_us + self._leap_us))

    def break_run(self) -> None:
        """The next event does not follow the last one, so they must not vouch for each other."""
        self._last_us = _NO_EVENTS
