"""A slide at which the demo gets through a file in minutes."""

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.settings import Settings, Span
from stream_miner.times import DAY_US, HOUR_US

_MOST_SLIDES = 500


def slide_for(times_us: Int64s, settings: Settings) -> Span:
    """The shortest round one, from the default up to the window, at which few slides hold a basket."""
    if not settings.window.timed:
        return settings.slide
    for size_us in (settings.slide.size, HOUR_US, DAY_US, 7 * DAY_US):
        if size_us < settings.window.size and len(np.unique(times_us // size_us)) <= _MOST_SLIDES:
            return Span(size_us)
    return settings.window
