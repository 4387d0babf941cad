"""Notices event times that have no zone and are read in the wrong one."""

import logging
import math
import time
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from stream_miner.inputs.events import EventCodec
from stream_miner.settings import Settings
from stream_miner.times import DAY_US, HOUR_US, MILLISECOND_US, MINUTE_US, NO_TIME

log = logging.getLogger(__name__)

# Any two zones are a whole number of quarter hours apart.
_QUARTER_US = HOUR_US // 4
# An event takes a moment to reach Kafka, and a till's clock is never quite right.
_SLACK_US = 2 * MINUTE_US
_CHECK_EVERY_S = 1


class ZoneCheck:
    def __init__(self, settings: Settings, codec: EventCodec) -> None:
        self._settings, self._codec = settings, codec
        self._next_check_at = 0.0

    def check(self, records: Sequence[Any]) -> None:
        """Warn once if the last event's time is as far from its record's as one zone is from another."""
        if not records or time.monotonic() < self._next_check_at:
            return
        self._next_check_at = time.monotonic() + _CHECK_EVERY_S
        time_us = _time_us(self._codec, records[-1])
        ahead_us = time_us - records[-1].timestamp * MILLISECOND_US
        zones_us = round(ahead_us / _QUARTER_US) * _QUARTER_US
        if not _QUARTER_US < abs(zones_us) < DAY_US or abs(ahead_us - zones_us) > _SLACK_US:
            return
        # Only a time without a zone changes with the setting.
        zone = self._settings.time_zone or "UTC"
        other_zone = "Asia/Kathmandu" if zone == "UTC" else "UTC"
        if _time_us(EventCodec(replace(self._settings, time_zone=other_zone)), records[-1]) != time_us:
            self._next_check_at = math.inf
            log.warning(
                "event times have no zone and, read as %s, are %g hours %s their Kafka records: "
                "set time_zone to the shop's zone, and run `stream-miner reset`",
                zone,
                abs(zones_us) / HOUR_US,
                "ahead of" if zones_us > 0 else "behind",
            )


def _time_us(codec: EventCodec, record: Any) -> int:
    return int(codec.sift([record.value]).events.times_us.max(initial=NO_TIME))
