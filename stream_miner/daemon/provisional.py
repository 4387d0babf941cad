"""When a provisional update is worth its writes. Any change in the baskets rewrites every rule."""

import math
import time

from stream_miner.engine.standing import MinedUpdate
from stream_miner.settings import Settings
from stream_miner.times import SECOND_US

_LEAST_CHANGE = 0.01
_LONGEST_WAIT_S = 300
_RECORDS_A_SECOND = 200
# Finding out whether the window has doubled means a pass over it.
_BUSY_CHECK_EVERY_S = 1


class ProvisionalPace:
    def __init__(self, settings: Settings, has_closed: bool) -> None:
        """`has_closed` is true if an earlier miner has left rules, so that the first ones are not urgent."""
        slide_s = settings.slide.size / SECOND_US if settings.slide.timed else math.inf
        self._wait_s, self._has_closed = min(slide_s, _LONGEST_WAIT_S), has_closed
        self._published_at = self._allowed_at = -math.inf
        # A miner's first one does not wait, so that a backlog is published up to its last order.
        self._is_first = True
        self._checked_at = time.monotonic()

    def least_change(self, is_quiet: bool) -> float | None:
        """The share of the window's baskets that must have changed for an update now, or None for never."""
        now = time.monotonic()
        if now < self._allowed_at:
            return None
        if is_quiet:
            return 0 if self._is_first or now >= self._published_at + self._wait_s else _LEAST_CHANGE
        # A stream that never pauses gets its updates as windows close. Until the first one does, it gets
        # one whenever the baskets have doubled, so that a new deployment has rules within seconds.
        if self._has_closed or now < self._checked_at + _BUSY_CHECK_EVERY_S:
            return None
        self._checked_at = now
        return 1

    def note(self, update: MinedUpdate) -> None:
        self._published_at = time.monotonic()
        if update.summary.final:
            self._has_closed = True
        else:
            self._is_first = False
            self._allowed_at = self._published_at + (update.records + len(update.parts)) / _RECORDS_A_SECOND
