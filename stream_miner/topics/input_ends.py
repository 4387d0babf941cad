"""Where the input's partitions end, and which of them an open transaction blocks."""

import math
import time
from collections.abc import Collection
from typing import NamedTuple

from stream_miner.topics.admin import Admin

# By default a broker allows no transaction to last longer, so one that does is hanging.
LONGEST_TRANSACTION_S = 900
# Finding an open transaction takes a second request. It can wait, since the clock goes by high watermarks.
_CHECK_FOR_TRANSACTIONS_EVERY_S = 0.5


class Ends(NamedTuple):
    # The high watermarks: everything that has been written lies below them.
    written: dict[int, int]
    # What can be read now. A partition's readable end stays at the first record of an open transaction.
    readable: dict[int, int]
    # By partition, for how long one transaction has been seen to block it.
    blocked_s: dict[int, float]

    @property
    def hanging(self) -> list[int]:
        return [partition for partition, age_s in self.blocked_s.items() if age_s > LONGEST_TRANSACTION_S]

    @property
    def awaited(self) -> dict[int, int]:
        """All that is worth waiting for: what has been written, unless a hanging transaction blocks it."""
        return self.written | {partition: self.readable[partition] for partition in self.hanging}


class InputEnds:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._blocked_since: dict[tuple[int, int], float] = {}
        self._checked_at = -math.inf

    def fetch(self, partitions: Collection[int]) -> Ends:
        written = self._admin.input_ends(partitions, committed=False)
        now = time.monotonic()
        if not self._blocked_since and now < self._checked_at + _CHECK_FOR_TRANSACTIONS_EVERY_S:
            return Ends(written, written, {})
        self._checked_at = now
        # Fetched second, a readable end is below the high watermark only behind a transaction.
        readable = {p: min(end, written[p]) for p, end in self._admin.input_ends(partitions).items()}
        blocked = [(partition, end) for partition, end in readable.items() if end < written[partition]]
        self._blocked_since = {place: self._blocked_since.get(place, now) for place in blocked}
        ages_s = {partition: now - since for (partition, _), since in self._blocked_since.items()}
        return Ends(written, readable, ages_s)
